//! Small files whose footers ask for far more time or memory than their size deserves.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, RecordBatch};
use bytes::Bytes;
use orckit_orc::{Codec, OrcFile, WriterOptions};
use prost::Message;

#[allow(dead_code, reason = "the tests forge only some of the messages")]
#[path = "../../src/proto.rs"]
mod proto;

fn structure(fields: impl IntoIterator<Item = (String, u32)>) -> proto::Type {
    let (field_names, subtypes) = fields.into_iter().unzip();
    proto::Type { kind: Some(12), field_names, subtypes, ..Default::default() }
}

/// One stripe of `rows` rows and no streams, in row groups of one row.
fn file(types: Vec<proto::Type>, rows: u64) -> Bytes {
    let columns = vec![proto::ColumnEncoding::default(); types.len()];
    let stripe = proto::StripeFooter { columns, ..Default::default() }.encode_to_vec();
    let stripes = vec![proto::StripeInformation {
        footer_length: Some(stripe.len() as u64),
        number_of_rows: Some(rows),
        ..Default::default()
    }];
    let footer = proto::Footer { types, stripes, row_index_stride: Some(1), ..Default::default() };
    join([stripe, footer.encode_to_vec()].concat(), postscript(footer.encoded_len()))
}

fn postscript(footer_len: usize) -> proto::PostScript {
    let footer_length = Some(footer_len as u64);
    proto::PostScript { footer_length, magic: Some("ORC".into()), ..Default::default() }
}

fn join(before: Vec<u8>, postscript: proto::PostScript) -> Bytes {
    [before, postscript.encode_to_vec(), vec![postscript.encoded_len() as u8]].concat().into()
}

/// Taking them one by one would last many minutes.
#[test]
fn verify_does_not_visit_row_groups_that_no_index_has() {
    let types = vec![structure([("a".into(), 1)]), structure([])];
    let verification = OrcFile::open(file(types, 1 << 28)).unwrap().verify().unwrap();
    assert_eq!((verification.rows, verification.problems), (1 << 28, vec![]));
}

#[test]
fn a_schema_that_would_flatten_to_gigabytes_is_refused() {
    let schema = |depth: u32, outer_name: usize, inner_name: usize| {
        let outer = (1..=depth).map(|id| structure([("x".repeat(outer_name), id)]));
        let inner = structure((1..=4000).map(|n| ("y".repeat(inner_name), depth + n)));
        outer.chain([inner]).chain(vec![structure([]); 4000]).collect()
    };
    assert!(OrcFile::open(file(schema(2, 100, 100), 0)).is_ok());
    for types in [schema(1, 300_000, 1), schema(150, 1, 1000)] {
        let error = OrcFile::open(file(types, 0)).unwrap_err().to_string();
        assert!(error.contains("the schema's paths and types"), "{error}");
    }
}

#[test]
fn a_tiny_file_cannot_hold_millions_of_empty_statistics() {
    let body = zstd::bulk::compress(&[0x3a, 0].repeat(128 << 10), 1).unwrap();
    let footer = [&(2 * body.len()).to_le_bytes()[..3], &body].concat().repeat(50);
    let postscript = proto::PostScript { compression: Some(5), ..postscript(footer.len()) };
    let error = OrcFile::open(join(footer, postscript)).unwrap_err().to_string();
    assert!(error.contains("metadata passes the limit"), "{error}");
}

#[test]
fn a_tiny_file_may_hold_a_large_empty_bloom_filter() {
    let nulls: ArrayRef = Arc::new(Int32Array::new_null(3));
    let batch = RecordBatch::try_from_iter([("a", nulls)]).unwrap();
    let options = WriterOptions {
        codec: Codec::Zstd,
        row_index_stride: 4_000_000,
        bloom_columns: vec!["a".into()],
        ..WriterOptions::default()
    };
    let file = OrcFile::open(crate::support::write(&batch, options)).unwrap();
    assert_eq!(file.verify().unwrap().bloom_filters, 1);
}

#[test]
fn a_brotli_chunk_cannot_ask_for_a_window_of_a_gigabyte() {
    let footer = vec![4, 0, 0, 0x11, 0xde];
    let postscript = proto::PostScript { compression: Some(6), ..postscript(footer.len()) };
    let error = OrcFile::open(join(footer, postscript)).unwrap_err().to_string();
    assert!(error.contains("not valid brotli data"), "{error}");
}
