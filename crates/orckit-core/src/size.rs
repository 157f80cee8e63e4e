//! How much memory rows take.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;

/// The bytes that the rows of `batch` take, leaving out spare room and what slicing cut off.
pub fn batch_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|column| array_bytes(column)).sum()
}

fn array_bytes(array: &dyn Array) -> usize {
    let of_views = |views: &[u128]| views.iter().map(|&view| 16 + view as u32 as usize).sum();
    let of_items = |offsets: &[i32], items: &dyn Array| {
        let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        size_of_val(offsets) + array_bytes(&items.slice(start, end - start))
    };
    match array.data_type() {
        DataType::Utf8View => of_views(array.as_string_view().views()),
        DataType::BinaryView => of_views(array.as_binary_view().views()),
        DataType::List(_) => {
            of_items(array.as_list::<i32>().offsets(), array.as_list::<i32>().values())
        }
        DataType::Map(..) => of_items(array.as_map().offsets(), array.as_map().entries()),
        DataType::Struct(_) => array.as_struct().columns().iter().map(|c| array_bytes(c)).sum(),
        other => match other.primitive_width() {
            Some(width) => width * array.len(),
            None => (array.to_data().get_slice_memory_size())
                .unwrap_or_else(|_| array.get_buffer_memory_size()),
        },
    }
}
