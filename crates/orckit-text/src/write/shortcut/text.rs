//! Strings that can be copied as they are.

use std::ops::Range;

use super::{lanes, mask_of};
use crate::column::set_bits;
use crate::split::GROUP;
use crate::write::tile::{Spans, Tile};
use crate::write::values::Texts;

/// The strings that need no escaping. The empty string is never one.
#[derive(Clone, Copy)]
pub(in crate::write) struct PlainText {
    /// They hold none of these bytes, and none below `lowest`.
    pub special: [u8; 4],
    pub lowest: u8,
    /// They start with none of these.
    pub special_first: [u8; 3],
}

impl PlainText {
    #[inline(always)]
    fn is_special(self, byte: u8) -> bool {
        let [a, b, c, d] = self.special;
        (byte == a) | (byte == b) | (byte == c) | (byte == d) | (byte < self.lowest)
    }

    #[inline(always)]
    fn may_start(self, byte: u8) -> bool {
        let [a, b, c] = self.special_first;
        (byte != a) & (byte != b) & (byte != c)
    }

    #[inline(always)]
    pub(super) fn copy(
        &self,
        texts: &Texts,
        rows: Range<usize>,
        valid: u64,
        quotes: u32,
        tile: &mut Tile,
        spans: &mut Spans,
    ) -> u64 {
        let lens = match texts {
            Texts::Views(array) => lanes(&array.views()[rows.clone()], |view| view as u32),
            Texts::Contiguous(array) => {
                let offsets = &array.value_offsets()[rows.start..=rows.end];
                let (starts, ends) =
                    (lanes(&offsets[..rows.len()], |at| at), lanes(&offsets[1..], |at| at));
                std::array::from_fn(|i| (ends[i] - starts[i]) as u32)
            }
        };
        let short = valid & mask_of(|i| (1..=12).contains(&lens[i]));
        let medium = valid & mask_of(|i| (13..=64).contains(&lens[i]));
        let mut copier = Copier { plain: *self, lens: &lens, quotes, tile, spans };
        let long = valid & mask_of(|i| lens[i] > 64);
        let from = |i: usize| texts.onward(rows.start + i).1;
        copier.copy::<16, 18>(short, from)
            | copier.copy::<64, 66>(medium, from)
            | copier.copy_long(long, |i| texts.get(rows.start + i).as_bytes())
    }
}

/// Whether `test` holds for any of a window's first `len` bytes. Looking at the whole window spares
/// the loop an unpredictable end.
#[inline(always)]
pub(in crate::write) fn any_among_first<const N: usize>(
    window: &[u8; N],
    len: usize,
    test: impl Fn(u8) -> bool,
) -> bool {
    let mut found = 0u8;
    for (at, &byte) in window.iter().enumerate() {
        found |= u8::from(test(byte) & ((at as u8) < len as u8));
    }
    found != 0
}

struct Copier<'a> {
    plain: PlainText,
    lens: &'a [u32; GROUP],
    quotes: u32,
    tile: &'a mut Tile,
    spans: &'a mut Spans,
}

impl Copier<'_> {
    /// Copies the chosen cells, of at most `N` bytes, to slots with room for quotes. `from` gives
    /// a cell and whatever follows it.
    #[inline(always)]
    fn copy<'t, const N: usize, const SLOT: usize>(
        &mut self,
        cells: u64,
        from: impl Fn(usize) -> &'t [u8],
    ) -> u64 {
        if cells == 0 {
            return 0;
        }
        let (rule, (start, slots), mut plain) = (self.plain, self.tile.slots::<SLOT>(), 0);
        for i in set_bits(cells) {
            let Some(window) = from(i).first_chunk::<N>() else { continue };
            let len = (self.lens[i] as usize).min(N);
            let special = any_among_first(window, len, |byte| rule.is_special(byte));
            plain |= u64::from(!special & rule.may_start(window[0])) << i;
            slots[i][1..=N].copy_from_slice(window);
            (slots[i][0], slots[i][1 + len]) = (b'"', b'"');
            self.spans.starts[i] = start + (i * SLOT) as u32 + 1 - self.quotes;
            self.spans.lens[i] = len as u32 + 2 * self.quotes;
        }
        plain
    }

    /// Copies the chosen cells, of more than 64 bytes each.
    #[inline(always)]
    fn copy_long<'t>(&mut self, cells: u64, cell: impl Fn(usize) -> &'t [u8]) -> u64 {
        let (rule, quote, mut plain) = (self.plain, (self.quotes > 0).then_some(b'"'), 0);
        for i in set_bits(cells) {
            let (text, mut special) = (cell(i), false);
            for window in text.as_chunks::<64>().0.iter().chain(text.last_chunk()) {
                special |= window.iter().fold(false, |any, &byte| any | rule.is_special(byte));
            }
            if !special && rule.may_start(text[0]) {
                let span = self.tile.add(|out| {
                    out.extend(quote);
                    out.extend_from_slice(text);
                    out.extend(quote);
                });
                (self.spans.starts[i], self.spans.lens[i]) = (span.start, span.len);
                plain |= 1 << i;
            }
        }
        plain
    }
}
