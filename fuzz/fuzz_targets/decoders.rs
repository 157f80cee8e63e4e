//! Any bytes as one stream, which must decode as a plain reference does, however it is cut into
//! chunks and batches and whichever rows are skipped.

#![no_main]

use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use bytes::Bytes;
use libfuzzer_sys::fuzz_target;
use orckit_fuzz::choices::Choices;
use orckit_fuzz::runs::Runs;
use orckit_fuzz::streams::{BLOCK_SIZE, DECODERS, Decoder};
use orckit_fuzz::table::Value;
use orckit_fuzz::{arrays, orc};
use orckit_orc::{Codec, Encoding, Layout, ReaderBuilder};

const MOST_ROWS: usize = 3000;

fuzz_target!(init: orckit_fuzz::use_one_thread(), |input: &[u8]| {
    let (mut choices, stream) = Choices::split(input, 4);
    match choices.pick(&DECODERS) {
        Decoder::Chunks(codec) => check_chunks(codec, stream, &mut choices),
        decoder => check_runs(decoder, stream, &mut choices),
    }
});

fn open(decoder: Decoder, stream: &[u8], rows: usize, chunk_len: usize) -> ReaderBuilder {
    let file = Bytes::from(decoder.file(stream, rows, chunk_len));
    ReaderBuilder::try_new(file).unwrap().with_layout(Layout::FAST)
}

fn check_runs(decoder: Decoder, stream: &[u8], choices: &mut Choices) {
    let mut runs = Runs::new(stream);
    let values = std::iter::from_fn(|| next_run(decoder, &mut runs)).flatten();
    let values: Vec<_> = values.take(MOST_ROWS).map(Value::Number).collect();
    let chunk_len = choices.pick(&[BLOCK_SIZE, BLOCK_SIZE, 1, 7, 100]);
    let batch_size = 1 + values.len() / choices.pick(&[1, 2, 9]);
    let share = choices.pick(&[256, 256, 128, 3]);
    let noise = &mut Choices::noise(values.len() as u64);
    let wanted: Vec<bool> = values.iter().map(|_| noise.below(256) < share).collect();

    let answers = Mutex::new(wanted.clone().into_iter());
    let filter = move |batch: &RecordBatch| {
        Ok(answers.lock().unwrap().by_ref().take(batch.num_rows()).collect::<Vec<_>>().into())
    };
    let builder = open(decoder, stream, values.len(), chunk_len).with_batch_size(batch_size);
    let batches = orc::read(builder.with_row_filter(Vec::new(), Arc::new(filter))).unwrap();
    let kept = values.iter().zip(wanted).filter(|(_, wanted)| *wanted);
    let kept: Vec<_> = kept.map(|(value, _)| value.clone()).collect();
    arrays::assert_same(&arrays::column_of(&batches, 0), &kept, decoder);

    if values.len() < MOST_ROWS {
        let one_more = orc::read(open(decoder, stream, values.len() + 1, chunk_len));
        assert!(one_more.is_err(), "{decoder:?} finds a value after the last whole run");
    }
}

fn next_run(decoder: Decoder, runs: &mut Runs) -> Option<Vec<i128>> {
    let mut integers = |encoding, signed| match encoding {
        Encoding::Direct => runs.version_1(signed),
        _ => runs.version_2(signed),
    };
    Some(match decoder {
        Decoder::Signed(encoding) => {
            integers(encoding, true)?.into_iter().map(i128::from).collect()
        }
        Decoder::Unsigned(encoding) => integers(encoding, false)?.into_iter().map(time).collect(),
        Decoder::Bytes => runs.bytes()?.iter().map(|&byte| (byte as i8).into()).collect(),
        Decoder::Booleans => {
            let bits = |byte: u64| (0..8).rev().map(move |bit| i128::from(byte >> bit & 1));
            runs.bytes()?.into_iter().flat_map(bits).collect()
        }
        _ => vec![runs.decimal()?],
    })
}

/// Only a timestamp's nanoseconds let every unsigned value through. Its seconds are ORC's epoch.
fn time(word: i64) -> i128 {
    let zeros = if word & 7 == 0 { 0 } else { (word & 7) as u32 + 1 };
    1_420_070_400_000_000_000 + i128::from((word >> 3).wrapping_mul(10i64.pow(zeros)))
}

/// Only zlib has a second decoder at hand. The other codecs must stay within their buffers.
fn check_chunks(codec: Codec, body: &[u8], choices: &mut Choices) {
    let stream = match choices.below(4) {
        3 => body.to_vec(),
        _ => orckit_fuzz::streams::chunk(body, false),
    };
    let mut inflated = vec![0; BLOCK_SIZE];
    let len = (codec == Codec::Zlib && stream.len() > body.len())
        .then(|| libdeflater::Decompressor::new().deflate_decompress(body, &mut inflated).ok())
        .flatten();
    let rows = len.unwrap_or(1 + choices.below(256));
    let Ok(batches) = orc::read(open(Decoder::Chunks(codec), &stream, rows, 0)) else { return };
    let found = arrays::column_of(&batches, 0);
    if let Some(len) = len {
        let bytes: Vec<_> = inflated[..len].iter().map(|&byte| Value::Bytes(vec![byte])).collect();
        arrays::assert_same(&found, &bytes, codec);
    }
}
