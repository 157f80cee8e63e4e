//! Reading a Parquet file's footer. The library recurses through its schema with no bound, so the
//! depth is measured first, from the Thrift encoding.

use std::sync::Arc;

use orckit_core::MAX_DEPTH;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};

use crate::Cursor;
use crate::error::{Error, Result};

/// The metadata of a Parquet file. Call it within [`guarded`](crate::guarded).
pub fn read_parquet_footer(file: &Cursor) -> Result<ArrowReaderMetadata> {
    let cut_short =
        || Error::invalid("it has no Parquet footer, so it was cut short or is not Parquet");
    let end = file.len().checked_sub(FOOTER_SIZE as u64).ok_or_else(cut_short)?;
    let tail =
        FooterTail::try_from(&*file.get_bytes(end, FOOTER_SIZE)?).map_err(|_| cut_short())?;
    if tail.is_encrypted_footer() {
        return Err(Error::invalid("its Parquet footer is encrypted"));
    }
    let start = end.checked_sub(tail.metadata_length() as u64).ok_or_else(cut_short)?;
    let footer = file.get_bytes(start, tail.metadata_length())?;
    if Thrift(&footer).nests_too_deeply() == Some(true) {
        return Err(Error::invalid(format!("types nest more than {MAX_DEPTH} deep")));
    }
    let metadata = ParquetMetaDataReader::decode_metadata(&footer)?;
    Ok(ArrowReaderMetadata::try_new(Arc::new(metadata), ArrowReaderOptions::new())?)
}

/// What is left of a message in Thrift's compact protocol. `None` means that it does not parse,
/// which the library will explain.
struct Thrift<'a>(&'a [u8]);

const SCHEMA_FIELD: i64 = 2;
const CHILD_COUNT_FIELD: i64 = 5;

/// A schema element's own structs nest only a few levels.
const MOST_STRUCT_LEVELS: u8 = 16;

impl Thrift<'_> {
    /// The schema is a list of elements in pre-order, each with the number of its children.
    fn nests_too_deeply(&mut self) -> Option<bool> {
        let mut id = 0;
        loop {
            let kind = self.field(&mut id)??;
            if id == SCHEMA_FIELD {
                break;
            }
            self.skip(kind, MOST_STRUCT_LEVELS)?;
        }
        let mut children_to_come: Vec<i64> = Vec::new();
        for _ in 0..self.list_length()? {
            if children_to_come.len() > MAX_DEPTH {
                return Some(true);
            }
            children_to_come.last_mut().into_iter().for_each(|siblings| *siblings -= 1);
            children_to_come.push(self.child_count()?);
            while children_to_come.pop_if(|count| *count <= 0).is_some() {}
        }
        Some(false)
    }

    fn child_count(&mut self) -> Option<i64> {
        let (mut id, mut count) = (0, 0);
        while let Some(kind) = self.field(&mut id)? {
            match id {
                CHILD_COUNT_FIELD => count = self.signed()?,
                _ => self.skip(kind, MOST_STRUCT_LEVELS)?,
            }
        }
        Some(count)
    }

    /// Moves `id` on to a struct's next field and gives that field's kind, if there is one.
    fn field(&mut self, id: &mut i64) -> Option<Option<u8>> {
        match *self.0.split_off_first()? {
            0 => Some(None),
            header => {
                let step = i64::from(header >> 4);
                *id = if step == 0 { self.signed()? } else { id.checked_add(step)? };
                Some(Some(header & 15))
            }
        }
    }

    /// Passes over a value of the kinds that come before the schema or in it.
    fn skip(&mut self, kind: u8, levels: u8) -> Option<()> {
        match kind {
            // Booleans, bytes, integers, strings and structs.
            1 | 2 => Some(()),
            3 => self.0.split_off_first().map(drop),
            4..=6 => self.unsigned().map(drop),
            8 => {
                let length = self.unsigned()?.try_into().ok()?;
                self.0.split_off(..length).map(drop)
            }
            12 => {
                let mut id = 0;
                while let Some(kind) = self.field(&mut id)? {
                    self.skip(kind, levels.checked_sub(1)?)?;
                }
                Some(())
            }
            _ => None,
        }
    }

    fn list_length(&mut self) -> Option<u64> {
        match self.0.split_off_first()? >> 4 {
            15 => self.unsigned(),
            short => Some(short.into()),
        }
    }

    fn signed(&mut self) -> Option<i64> {
        self.unsigned().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn unsigned(&mut self) -> Option<u64> {
        let last = self.0.iter().take(10).position(|byte| byte & 128 == 0)?;
        let bytes = self.0.split_off(..=last)?;
        Some(bytes.iter().rfold(0, |value, byte| value << 7 | u64::from(byte & 127)))
    }
}
