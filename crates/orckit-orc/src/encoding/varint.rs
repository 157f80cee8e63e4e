//! Base-128 varints and the zigzag mapping of signed integers.

use orckit_core::simd::vectorized;

#[inline(always)]
pub fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline(always)]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

#[inline(always)]
pub fn write(value: impl Into<u128>, out: &mut Vec<u8>) {
    let mut value = value.into();
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Why a varint or a run could not be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// The bytes end inside it.
    Incomplete,
    /// It breaks the format.
    Invalid(&'static str),
}

/// Reads the varint at `bytes[*at..]`, and moves `at` past it.
#[inline(always)]
pub fn read(bytes: &[u8], at: &mut usize) -> Result<u64, Stop> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.get(*at).ok_or(Stop::Incomplete)?;
        *at += 1;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(Stop::Invalid("a varint is longer than 64 bits"))
}

/// The seven low bits of each byte, end to end.
#[inline(always)]
fn join_septets(x: u64) -> u64 {
    let x = (x & 0x007f_007f_007f_007f) | (x & 0x7f00_7f00_7f00_7f00) >> 1;
    let x = (x & 0x0000_3fff_0000_3fff) | (x & 0x3fff_0000_3fff_0000) >> 2;
    (x & 0x0fff_ffff) | (x & 0x0fff_ffff_0000_0000) >> 4
}

/// The 56 low bits, seven in each byte.
#[inline(always)]
fn spread_septets(x: u64) -> u64 {
    let x = (x & 0x0fff_ffff) | (x & 0x00ff_ffff_f000_0000) << 4;
    let x = (x & 0x0000_3fff_0000_3fff) | (x & 0x0fff_c000_0fff_c000) << 2;
    (x & 0x007f_007f_007f_007f) | (x & 0x3f80_3f80_3f80_3f80) << 1
}

/// The decimal at the start of `bytes`, and its length.
#[inline(always)]
pub fn read_wide(bytes: &[u8]) -> Result<(i128, usize), Stop> {
    let signed = |value: u128| (value >> 1) as i128 ^ -((value & 1) as i128);
    let word = bytes.first_chunk().map_or(u128::MAX, |word| u128::from_le_bytes(*word));
    let ends = !word & WIDE_CONTINUATIONS;
    if ends != 0 {
        let own = word & (ends ^ (ends - 1));
        let [low, high] = [own as u64, (own >> 64) as u64].map(join_septets).map(u128::from);
        return Ok((signed(high << 56 | low), ends.trailing_zeros() as usize / 8 + 1));
    }
    let mut value = 0u128;
    for index in 0..19 {
        let byte = *bytes.get(index).ok_or(Stop::Incomplete)?;
        if index == 18 && byte > 3 {
            break;
        }
        value |= u128::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Ok((signed(value), index + 1));
        }
    }
    Err(Stop::Invalid("a decimal is longer than 128 bits"))
}

const CONTINUATIONS: u64 = 0x8080_8080_8080_8080;
const WIDE_CONTINUATIONS: u128 = u128::MAX / 255 * 0x80;

#[inline(always)]
fn write_wide(value: i128, out: &mut Vec<u8>) {
    let value = ((value << 1) ^ (value >> 127)) as u128;
    if value >> 112 != 0 {
        return write(value, out);
    }
    let [low, high] = [value as u64, (value >> 56) as u64].map(spread_septets).map(u128::from);
    let (word, start) = (high << 64 | low, out.len());
    let spare_bits = (word | 1).leading_zeros() & 120;
    out.extend_from_slice(&(word | WIDE_CONTINUATIONS >> 8 >> spare_bits).to_le_bytes());
    out.truncate(start + 16 - spare_bits as usize / 8);
}

/// Appends the decimals `values` as signed varints.
pub fn write_all<T: Copy + Into<i128>>(values: &[T], out: &mut Vec<u8>) {
    const BLOCK: usize = 256;
    let (mut words, mut lens) = ([0u64; BLOCK], [0u64; BLOCK]);
    let mut bytes = [0u8; BLOCK * 8 + 8];
    for block in values.chunks(BLOCK) {
        let all_short = vectorized(
            #[inline(always)]
            || {
                let mut too_long = 0;
                for ((&value, word), len) in block.iter().zip(&mut words).zip(&mut lens) {
                    let wide: i128 = value.into();
                    let x = zigzag(wide as i64);
                    too_long |= x >> 56 | u64::from(i128::from(wide as i64) != wide);
                    let x = spread_septets(x);
                    let spare_bits = u64::from((x | 1).leading_zeros()) & 56;
                    *word = x | CONTINUATIONS >> 8 >> spare_bits;
                    *len = 8 - spare_bits / 8;
                }
                too_long == 0
            },
        );
        if all_short {
            let mut end = 0;
            for (word, &len) in words.iter().zip(&lens).take(block.len()) {
                bytes[end % (BLOCK * 8)..][..8].copy_from_slice(&word.to_le_bytes());
                end += len as usize;
            }
            out.extend_from_slice(&bytes[..end]);
        } else {
            block.iter().for_each(|&value| write_wide(value.into(), out));
        }
    }
}

/// Reads signed varints of up to eight bytes into `out`, stopping at a longer one or near the end
/// of `bytes`. Returns how many bytes and values it took.
pub fn read_short(bytes: &[u8], out: &mut [i64]) -> (usize, usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = super::avx512::Avx512::get() {
        let (at, count) = avx512.read_varints(bytes, out);
        let (more_bytes, more) = read_short_portable(&bytes[at..], &mut out[count..]);
        return (at + more_bytes, count + more);
    }
    read_short_portable(bytes, out)
}

pub(super) fn read_short_portable(bytes: &[u8], out: &mut [i64]) -> (usize, usize) {
    let mut at = 0;
    for (count, value) in out.iter_mut().enumerate() {
        let word = bytes[at..].first_chunk().map_or(CONTINUATIONS, |b| u64::from_le_bytes(*b));
        let ends = !word & CONTINUATIONS;
        if ends == 0 {
            return (at, count);
        }
        *value = unzigzag(join_septets(word & (ends ^ (ends - 1))));
        at += ends.trailing_zeros() as usize / 8 + 1;
    }
    (at, out.len())
}

/// Passes over up to `count` varints. Returns how many bytes and whole varints it took.
pub fn skip(bytes: &[u8], count: usize) -> (usize, usize) {
    let (mut at, mut passed) = (0, 0);
    for word in bytes.as_chunks::<8>().0 {
        let ends = ((!u64::from_le_bytes(*word) & CONTINUATIONS) >> 7).wrapping_mul(u64::MAX / 255);
        if passed + (ends >> 56) as usize >= count {
            break;
        }
        (at, passed) = (at + 8, passed + (ends >> 56) as usize);
    }
    while passed < count && at < bytes.len() {
        (at, passed) = (at + 1, passed + usize::from(bytes[at] < 0x80));
    }
    (at, passed)
}
