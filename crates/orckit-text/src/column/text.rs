//! Columns of strings and of bytes.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, BinaryViewArray, StringArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use orckit_core::Type;
use orckit_core::simd::vectorized;
use orckit_core::views::views_between;

use super::{Column, Nulls, Oddity, Remark, Rule, Setting, Validity, set_bits};
use crate::split::{GROUP, Group, PADDING, Rows};
use crate::{Result, value};

pub(super) struct TextColumn {
    ty: Type,
    nulls: Nulls,
    lenient: bool,
    views: bool,
    expected_rows: usize,
    bytes: Vec<u8>,
    offsets: Vec<i32>,
    validity: Validity,
}

impl TextColumn {
    pub fn new(rule: &Rule, setting: Setting) -> Self {
        let mut offsets = Vec::with_capacity(setting.expected_rows + GROUP + 1);
        offsets.push(0);
        Self {
            ty: rule.ty.clone(),
            nulls: setting.nulls.clone(),
            lenient: setting.hive.is_some(),
            views: setting.layout.string_views,
            expected_rows: setting.expected_rows,
            bytes: Vec::new(),
            offsets,
            validity: Validity::with_capacity(setting.expected_rows),
        }
    }

    /// A cell that cannot just be copied: `None` if it does not fit, else its value and whether
    /// that was cut.
    fn convert<'a>(&self, text: &'a [u8]) -> Option<(Cow<'a, [u8]>, bool)> {
        let (Type::Varchar(limit) | Type::Char(limit)) = self.ty else {
            let decoded = match self.lenient {
                true => BASE64_STANDARD.decode(text).ok(),
                false => text.strip_prefix(br"\x").and_then(value::from_hex),
            };
            return Some((decoded.map_or(text.into(), Cow::Owned), false));
        };
        let mut characters = (0..text.len()).filter(|&at| text[at] & 0xc0 != 0x80);
        let (mut kept, excess) =
            text.split_at(characters.nth(limit as usize).unwrap_or(text.len()));
        let is_char = matches!(self.ty, Type::Char(_));
        let cut = excess.iter().any(|&byte| byte != b' ' || !is_char);
        while let (true, [rest @ .., b' ']) = (is_char, kept) {
            kept = rest;
        }
        (self.lenient || !cut).then_some((kept.into(), cut))
    }

    #[inline(never)]
    fn append_converted(
        &mut self,
        group: &Group,
        valid: &mut u64,
        first_row: usize,
        remarks: &mut Vec<Remark>,
    ) {
        for i in 0..group.count() {
            let mut remark = |kind| remarks.push(Remark { row: first_row + i, kind });
            match self.convert(&group.text(i)) {
                Some((bytes, cut)) => {
                    self.bytes.extend_from_slice(&bytes);
                    if cut {
                        remark(Oddity::Truncated);
                    }
                }
                None => {
                    *valid &= !(1 << i);
                    remark(Oddity::Misfit);
                }
            }
            self.offsets.push(self.bytes.len() as i32);
        }
    }

    #[inline(always)]
    fn append_group(&mut self, group: &mut Group, first_row: usize, remarks: &mut Vec<Remark>) {
        let markers = self.nulls.markers(group);
        set_bits(markers).for_each(|i| group.clear(i));
        let empty = if self.nulls.empty_text {
            group.select(|len, _| len == 0) & !group.literal()
        } else {
            0
        };
        let mut valid = group.live() & !markers & !empty;
        if let Type::Char(_) = self.ty {
            group.trim_trailing_spaces();
        }
        let copyable = match self.ty {
            Type::Varchar(limit) | Type::Char(limit) => group.select(|len, _| len > limit) == 0,
            Type::Binary => false,
            _ => true,
        };
        if copyable {
            let mut ends = [0; GROUP];
            group.copy_to(&mut self.bytes, &mut ends);
            self.offsets.extend_from_slice(&ends);
            self.offsets.truncate(self.offsets.len() - GROUP + group.count());
        } else {
            self.append_converted(group, &mut valid, first_row, remarks);
        }
        self.validity.append(valid, group.count());
    }
}

impl Column for TextColumn {
    fn append(&mut self, rows: &Rows, field: usize, remarks: &mut Vec<Remark>) {
        let first_piece = self.validity.len == 0;
        vectorized(
            #[inline(always)]
            || {
                rows.for_groups(
                    field,
                    #[inline(always)]
                    |group, first_row| self.append_group(group, first_row, remarks),
                );
            },
        );
        if first_piece && rows.len() >= GROUP / 2 {
            let expected = (self.bytes.len() * self.expected_rows / rows.len()).min(4 << 20);
            self.bytes.reserve_exact(
                (expected + expected / 16 + PADDING).saturating_sub(self.bytes.len()),
            );
        }
    }

    fn finish(self: Box<Self>) -> Result<ArrayRef> {
        let nulls = self.validity.finish();
        assert!(i32::try_from(self.bytes.len()).is_ok(), "blocks are far shorter than 2 GiB");
        let binary = self.ty == Type::Binary;
        // SAFETY: the offsets start at 0, and each is the length that `bytes` had grown to. Unless
        // binary, the bytes between them are cells of `Rows`, which are valid UTF-8, cut only
        // between characters.
        Ok(unsafe {
            if self.views {
                let views = views_between(&self.bytes, &self.offsets).into();
                let array =
                    BinaryViewArray::new_unchecked(views, vec![Buffer::from(self.bytes)], nulls);
                if binary { Arc::new(array) } else { Arc::new(array.to_string_view_unchecked()) }
            } else {
                let (offsets, bytes) =
                    (OffsetBuffer::new_unchecked(self.offsets.into()), self.bytes.into());
                match binary {
                    true => Arc::new(BinaryArray::new_unchecked(offsets, bytes, nulls)),
                    false => Arc::new(StringArray::new_unchecked(offsets, bytes, nulls)),
                }
            }
        })
    }
}
