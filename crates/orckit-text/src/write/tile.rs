//! Puts cells together as lines, 64 rows at a time.
//!
//! Each column first formats its cells into a shared [`Tile`], and one loop then copies them out
//! in the order of rows. That keeps the choice of formatter, and the test for null, out of the
//! loop over cells.

use arrow_buffer::NullBuffer;
use orckit_core::simd::vectorized;

use super::Render;
use super::shortcut::Shortcuts;
use super::values::Kind;
use crate::column::set_bits;
use crate::split::GROUP;

/// The most bytes that one step of a copy moves.
const STEP: usize = 64;

/// One column of the lines.
pub(super) struct Field<'a> {
    /// What precedes each cell: a delimiter, or a name.
    pub before: Vec<u8>,
    pub nulls: Option<NullBuffer>,
    pub kind: Kind,
    /// Formats any cell that is not null.
    pub render: Render<'a>,
}

/// What all columns of the lines share.
pub(super) struct LineStyle<'a> {
    pub null: &'a [u8],
    pub end: &'a [u8],
    pub shortcuts: Shortcuts,
}

/// Where the cells of one column lie in the tile.
#[derive(Clone)]
pub(super) struct Spans {
    pub starts: [u32; GROUP],
    pub lens: [u32; GROUP],
    before: Span,
    longest: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: u32,
    pub len: u32,
}

/// The formatted cells of up to 64 rows.
#[derive(Default)]
pub(super) struct Tile(Vec<u8>);

impl Tile {
    /// Room for a cell of each row, and where the first lies.
    #[inline(always)]
    pub fn slots<const N: usize>(&mut self) -> (u32, &mut [[u8; N]; GROUP]) {
        let start = self.0.len();
        self.0.resize(start + N * GROUP, 0);
        let slots = self.0[start..].as_chunks_mut().0.first_chunk_mut().expect("there is room");
        (start as u32, slots)
    }

    #[inline(always)]
    pub fn add(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        let start = self.0.len();
        write(&mut self.0);
        Span { start: start as u32, len: (self.0.len() - start) as u32 }
    }
}

/// Appends `rows` lines.
pub(super) fn write_lines(fields: &[Field], style: &LineStyle, rows: usize, out: &mut Vec<u8>) {
    let mut tile = Tile::default();
    let mut constant = |text: &[u8]| tile.add(|out| out.extend_from_slice(text));
    let (null, end) = (constant(style.null), constant(style.end));
    let mut columns: Vec<Spans> = fields
        .iter()
        .map(|field| Spans {
            starts: [0; GROUP],
            lens: [0; GROUP],
            before: constant(&field.before),
            longest: 0,
        })
        .collect();
    let constants = tile.0.len();
    vectorized(
        #[inline(always)]
        || {
            for first in (0..rows).step_by(GROUP) {
                let count = GROUP.min(rows - first);
                tile.0.truncate(constants);
                for (field, spans) in fields.iter().zip(&mut columns) {
                    fill(field, style, first..first + count, null, &mut tile, spans);
                }
                tile.0.extend([0; STEP]);
                interleave(&tile.0, &mut columns, end, count, out);
            }
        },
    );
}

#[inline(always)]
fn fill(
    field: &Field,
    style: &LineStyle,
    rows: std::ops::Range<usize>,
    null: Span,
    tile: &mut Tile,
    spans: &mut Spans,
) {
    let valid = match &field.nulls {
        Some(nulls) => {
            let bits = arrow_buffer::bit_chunk_iterator::BitChunks::new(
                nulls.validity(),
                nulls.offset() + rows.start,
                rows.len(),
            );
            bits.iter().next().unwrap_or_else(|| bits.remainder_bits())
        }
        None => u64::MAX >> (GROUP - rows.len()),
    };
    // A shortcut formats every lane, which a few values do not pay for.
    let done = if valid.count_ones() < 6 {
        0
    } else {
        style.shortcuts.format(&field.kind, rows.clone(), valid, tile, spans)
    };
    for i in set_bits(valid & !done) {
        let span = tile.add(|out| (field.render)(rows.start + i, out));
        (spans.starts[i], spans.lens[i]) = (span.start, span.len);
    }
    if valid != u64::MAX {
        for i in 0..GROUP {
            let is_valid = (valid >> i) & 1 == 1;
            spans.starts[i] = if is_valid { spans.starts[i] } else { null.start };
            spans.lens[i] = if is_valid { spans.lens[i] } else { null.len };
        }
    }
}

#[inline(always)]
fn interleave(tile: &[u8], columns: &mut [Spans], end: Span, rows: usize, out: &mut Vec<u8>) {
    let limit = u32::try_from(tile.len() - STEP).expect("64 rows are shorter than 4 GiB");
    let within = |start: u32, len: u32| (start <= limit) & (len <= limit.wrapping_sub(start));
    let (mut total, mut all_within) = (GROUP * end.len as usize, within(end.start, end.len));
    for spans in columns.iter_mut() {
        spans.longest = spans.lens.iter().fold(0, |longest, &len| len.max(longest));
        total += spans.lens.iter().map(|&len| (len + spans.before.len) as usize).sum::<usize>();
        all_within &= within(spans.before.start, spans.before.len);
        all_within &= (0..GROUP).fold(true, |all, i| all & within(spans.starts[i], spans.lens[i]));
    }
    assert!(all_within);
    out.reserve(total + STEP);
    let (source, target, mut len) = (tile.as_ptr(), out.as_mut_ptr(), out.len());
    // Copies whole steps; what goes past the span's end is overwritten by the next.
    let mut copy = |span: Span, longest: u32| {
        // SAFETY: the span was checked to end `STEP` bytes before the tile does, `longest` is at
        // least its length, and `out` has room for all spans and one more step.
        unsafe {
            let (from, to) = (source.add(span.start as usize), target.add(len));
            if longest <= 16 {
                from.copy_to_nonoverlapping(to, 16);
            } else {
                from.copy_to_nonoverlapping(to, STEP);
                let mut done = STEP;
                while done < span.len as usize {
                    from.add(done).copy_to_nonoverlapping(to.add(done), STEP);
                    done += STEP;
                }
            }
        }
        len += span.len as usize;
    };
    for row in 0..rows.min(GROUP) {
        for spans in &*columns {
            copy(spans.before, spans.before.len);
            copy(Span { start: spans.starts[row], len: spans.lens[row] }, spans.longest);
        }
        copy(end, end.len);
    }
    // SAFETY: every byte up to `len` has just been written.
    unsafe { out.set_len(len) };
}
