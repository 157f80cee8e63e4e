use arrow_buffer::BooleanBuffer;
use fastrand::Rng;

use super::bits::Portable;
use super::int_decode::{IntDecoder, SLACK};
use super::int_encode::{IntEncoder, Packing, Scratch};
use super::{byte_rle, mask, varint};

/// Stretches of every kind that an encoder treats apart.
fn integers(rng: &mut Rng) -> Vec<i64> {
    let mut values = Vec::new();
    for _ in 0..rng.usize(1..6) {
        let base = rng.i64(..) >> rng.u32(0..64);
        let noise = rng.u32(0..64);
        let kind = rng.u8(0..7);
        let step = rng.i64(..) >> rng.u32(0..64);
        let outliers = rng.usize(2..400);
        let mut last = base;
        for _ in 0..rng.usize(1..if rng.clone().bool() { 12 } else { 900 }) {
            let small = (rng.u64(..) >> 1 >> noise) as i64;
            last = match kind {
                0 => base,
                1 => last.wrapping_add(step),
                2 => last.wrapping_add(small * i64::from(rng.bool())),
                3 => last.wrapping_sub(small),
                4 => base.wrapping_add(small),
                5 if rng.usize(..outliers) == 0 => base.wrapping_add(small),
                5 => base.wrapping_add(rng.i64(0..20)),
                _ => [i64::MIN, i64::MAX, 0, -1][rng.usize(..4)],
            };
            values.push(last);
        }
    }
    values
}

fn decode(bytes: &[u8], count: usize, decoder: IntDecoder) -> Vec<i64> {
    let (mut fast, mut portable) = (vec![0; count + SLACK], vec![0; count + SLACK]);
    assert_eq!(decoder.decode(bytes, count, &mut fast), Ok((bytes.len(), count)));
    assert_eq!(
        decoder.decode_with(Portable, bytes, count, &mut portable),
        Ok((bytes.len(), count))
    );
    assert_eq!(fast[..count], portable[..count]);
    fast[..count].to_vec()
}

#[test]
fn integers_survive_every_form() {
    let mut forms = [0; 4];
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let values = integers(&mut rng);
        let packing = if rng.bool() { Packing::Tight } else { Packing::Aligned };
        let signed = rng.bool();
        let mut bytes = Vec::new();
        IntEncoder { signed, packing }.encode(&values, &mut Scratch::default(), &mut bytes);
        forms[usize::from(bytes[0] >> 6)] += 1;
        let decoder = IntDecoder { signed, version_2: true };
        assert_eq!(decode(&bytes, values.len(), decoder), values, "seed {seed}");
        assert_eq!(decoder.skip(&bytes, values.len()), (bytes.len(), values.len()));
    }
    assert!(forms.iter().all(|&count| count > 10), "{forms:?}");
}

#[test]
fn the_examples_of_the_specification_decode() {
    let v2 = IntDecoder { signed: false, version_2: true };
    assert_eq!(decode(&[0x0a, 0x27, 0x10], 5, v2), [10_000; 5]);
    let direct = [0x5e, 0x03, 0x5c, 0xa1, 0xab, 0x1e, 0xde, 0xad, 0xbe, 0xef];
    assert_eq!(decode(&direct, 4, v2), [23713, 43806, 57005, 48879]);
    let delta = [0xc6, 0x09, 0x02, 0x02, 0x22, 0x42, 0x42, 0x46];
    assert_eq!(decode(&delta, 10, v2), [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]);
    let patched = [
        0x8e, 0x13, 0x2b, 0x21, 0x07, 0xd0, 0x1e, 0x00, 0x14, 0x70, 0x28, 0x32, 0x3c, 0x46, 0x50,
        0x5a, 0x64, 0x6e, 0x78, 0x82, 0x8c, 0x96, 0xa0, 0xaa, 0xb4, 0xbe, 0xfc, 0xe8,
    ];
    assert_eq!(decode(&patched, 20, v2)[..6], [2030, 2000, 2020, 1_000_000, 2040, 2050]);
    let v1 = IntDecoder { signed: false, version_2: false };
    assert_eq!(decode(&[0x61, 0xff, 0x64], 100, v1), (1..=100).rev().collect::<Vec<_>>());
    assert_eq!(decode(&[0xfb, 0x02, 0x03, 0x06, 0x07, 0x0b], 5, v1), [2, 3, 6, 7, 11]);
}

#[test]
fn random_bytes_never_panic_a_decoder() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..3000 {
        let bytes: Vec<u8> = (0..rng.usize(..400)).map(|_| rng.u8(..)).collect();
        let decoder = IntDecoder { signed: rng.bool(), version_2: rng.bool() };
        let fast = decoder.decode(&bytes, 600, &mut [0; 600 + SLACK]);
        assert_eq!(fast, decoder.decode_with(Portable, &bytes, 600, &mut [0; 600 + SLACK]));
        assert!(byte_rle::decode(&bytes, 600, &mut Vec::new()) <= bytes.len());
    }
}

#[test]
fn bytes_survive() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let values: Vec<u8> = integers(&mut rng).iter().map(|&value| value as u8).collect();
        let (mut bytes, mut back) = (Vec::new(), Vec::new());
        byte_rle::encode(&values, rng.usize(3..=8), &mut bytes);
        assert_eq!(byte_rle::decode(&bytes, values.len(), &mut back), bytes.len());
        assert_eq!(back, values, "seed {seed}");
    }
}

#[test]
fn varints_in_bulk_are_those_written_one_by_one() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let shift = rng.u32(0..64);
        let values: Vec<i64> =
            (0..rng.usize(..700)).map(|_| rng.i64(..) >> rng.u32(shift..64)).collect();
        let (mut bulk, mut plain) = (Vec::new(), Vec::new());
        varint::write_all(&values, &mut bulk);
        values.iter().for_each(|&value| varint::write(varint::zigzag(value), &mut plain));
        assert_eq!(bulk, plain, "seed {seed}");
        assert_eq!(varint::skip(&bulk, values.len()), (bulk.len(), values.len()));

        bulk.extend([0x80; 8]);
        let short = values.iter().take_while(|&&value| varint::zigzag(value) < 1 << 56).count();
        let (mut fast, mut portable) = (vec![0; values.len()], vec![0; values.len()]);
        let taken = varint::read_short(&bulk, &mut fast);
        assert_eq!(taken, varint::read_short_portable(&bulk, &mut portable));
        assert_eq!(
            (taken.1, &fast[..short], &portable[..short]),
            (short, &values[..short], &values[..short])
        );
    }
}

#[test]
fn wide_varints_are_those_written_a_byte_at_a_time() {
    let mut rng = Rng::with_seed(7);
    let values: Vec<i128> = (0..20_000).map(|_| rng.i128(..) >> rng.u32(..128)).collect();
    let (mut bulk, mut plain) = (Vec::new(), Vec::new());
    varint::write_all(&values, &mut bulk);
    values.iter().for_each(|&x| varint::write(((x << 1) ^ (x >> 127)) as u128, &mut plain));
    assert!(bulk == plain);
    let mut rest = bulk.as_slice();
    for value in values {
        let (read, len) = varint::read_wide(rest).unwrap();
        assert_eq!(read, value);
        rest = &rest[len..];
    }
    assert!(rest.is_empty());
}

#[test]
fn masks_move_values_as_a_plain_loop_does() {
    fn check<T: arrow_buffer::ArrowNativeType>(rng: &mut Rng) {
        let (len, offset, density) = (rng.usize(..300), rng.usize(..70), rng.u8(0..=10));
        let bits = BooleanBuffer::collect_bool(offset + len, |_| rng.u8(..10) < density)
            .slice(offset, len);
        let values: Vec<T> = (0..len).map(|index| T::usize_as(index % 100 + 1)).collect();
        let kept: Vec<T> = bits.set_indices().map(|index| values[index]).collect();
        assert_eq!(
            (mask::compact(&values, &bits), mask::compact_portable(&values, &bits)),
            (kept.clone(), kept.clone())
        );
        let slots: Vec<T> =
            values.iter().zip(&bits).map(|(&v, set)| if set { v } else { T::default() }).collect();
        assert_eq!(
            (mask::spread(&kept, &bits), mask::spread_portable(&kept, &bits)),
            (slots.clone(), slots)
        );
    }
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        check::<i8>(&mut rng);
        check::<i16>(&mut rng);
        check::<i32>(&mut rng);
        check::<i64>(&mut rng);
        check::<i128>(&mut rng);
    }
}
