//! Arrow's string views to and from strings that lie end to end, faster than Arrow's casts.

use arrow_array::{Array, StringArray, StringViewArray};
use arrow_buffer::{Buffer, OffsetBuffer};

/// For each length up to 12, the bits of a view that hold the string.
static INLINE_BITS: [u128; 14] = {
    let mut masks = [0; 14];
    let mut len = 0;
    while len <= 12 {
        masks[len] = ((1 << (8 * len)) - 1) << 32;
        len += 1;
    }
    // A longer string has only its first four bytes there.
    masks[13] = masks[4];
    masks
};

/// The view of `len` bytes at `start` of `data`, which is to be the array's first buffer.
#[inline(always)]
pub fn view_of(data: &[u8], start: u32, len: u32) -> u128 {
    let from = &data[start as usize..];
    let head = from.first_chunk().map_or_else(
        || from.iter().rfold(0, |head, &byte| head << 8 | u128::from(byte)),
        |head| u128::from_le_bytes(*head),
    );
    let offset = u128::from(std::hint::select_unpredictable(len > 12, start, 0)) << 96;
    head << 32 & INLINE_BITS[len.min(13) as usize] | offset | u128::from(len)
}

/// The views of the values between `offsets` of `data`.
pub fn views_between(data: &[u8], offsets: &[i32]) -> Vec<u128> {
    let spans = offsets.iter().zip(&offsets[1..]);
    spans.map(move |(&start, &end)| view_of(data, start as u32, (end - start) as u32)).collect()
}

/// The same strings as views into the same buffer.
pub fn to_views(strings: &StringArray) -> StringViewArray {
    let views = views_between(strings.value_data(), strings.value_offsets());
    let (buffers, nulls) = (vec![strings.values().clone()], strings.nulls().cloned());
    // SAFETY: there is a view for each slot of `strings`, of exactly that slot's valid UTF-8.
    unsafe { StringViewArray::new_unchecked(views.into(), buffers, nulls) }
}

/// The offsets and the bytes of the values of `views`, end to end; `None` past 2 GiB.
pub fn join_views(views: &[u128], buffers: &[Buffer]) -> Option<(Vec<i32>, Vec<u8>)> {
    let total: usize = views.iter().map(|&view| view as u32 as usize).sum();
    i32::try_from(total).ok()?;
    // Copying a fixed size is faster than copying just enough; the next value overwrites the rest.
    const PIECE: usize = 64;
    let (mut data, mut offsets) = (vec![0; total + PIECE], vec![0; views.len() + 1]);
    let mut end = 0;
    for (&view, offset) in views.iter().zip(&mut offsets[1..]) {
        let (len, room) = (view as u32 as usize, &mut data[end..]);
        if len <= 12 {
            room[..16].copy_from_slice(&(view >> 32).to_le_bytes());
        } else {
            let from = &buffers[(view >> 64) as u32 as usize][(view >> 96) as usize..];
            match from.first_chunk::<PIECE>() {
                Some(piece) if len <= PIECE => room[..PIECE].copy_from_slice(piece),
                _ => room[..len].copy_from_slice(&from[..len]),
            }
        }
        end += len;
        *offset = end as i32;
    }
    data.truncate(total);
    Some((offsets, data))
}

/// A copy of the strings that holds nothing else; `None` past 2 GiB.
pub fn from_views(strings: &StringViewArray) -> Option<StringArray> {
    let (offsets, data) = join_views(strings.views(), strings.data_buffers())?;
    StringArray::try_new(OffsetBuffer::new(offsets.into()), data.into(), strings.nulls().cloned())
        .ok()
}
