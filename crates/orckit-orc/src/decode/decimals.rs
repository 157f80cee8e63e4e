//! Decodes decimals: a varint and a scale for each value.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::types::{Decimal64Type, Decimal128Type};
use arrow_schema::DataType;
use orckit_core::simd::vectorized;
use orckit_core::{Scalar, Type};

use super::input::Input;
use super::runs::{IntReader, MOST_RESERVED};
use super::slots::Slots;
use super::stripe::OpenStripe;
use crate::encoding::varint::{self, Stop};
use crate::error::{Locate, misfit};
use crate::{OrcFile, Result, StreamKind, schema};

pub struct DecimalDecoder {
    pub digits: Input,
    pub scales: IntReader,
    pub scale: u8,
}

/// Unscaled values, in 64 bits until one needs more.
pub enum Digits {
    Narrow(Vec<i64>),
    Wide(Vec<i128>),
}

impl Digits {
    fn wide(self) -> Vec<i128> {
        match self {
            Self::Narrow(values) => values.into_iter().map(i128::from).collect(),
            Self::Wide(values) => values,
        }
    }

    pub fn into_array(self, slots: Slots, data_type: &DataType) -> Result<ArrayRef> {
        let narrow = match (self, data_type) {
            (digits, DataType::Decimal128(..)) => {
                return Ok(slots.array::<Decimal128Type>(digits.wide(), data_type));
            }
            (Self::Narrow(values), _) => Ok(values),
            (Self::Wide(values), _) => values.into_iter().map(i64::try_from).collect(),
        };
        let narrow = narrow.map_err(|_| misfit("a value has more digits than its type allows"))?;
        Ok(slots.array::<Decimal64Type>(narrow, data_type))
    }
}

impl DecimalDecoder {
    pub fn read(&mut self, slots: &Slots) -> Result<Digits> {
        let digits = match self.read_digits(slots.stored)? {
            Digits::Narrow(values) => Digits::Narrow(slots.kept(values)),
            Digits::Wide(values) => Digits::Wide(slots.kept(values)),
        };
        // The zeros that each value lacks: Java drops a fraction's trailing zeros.
        let scale = i64::from(self.scale);
        let lacking =
            self.scales.read(slots.stored, move |own| (scale - own.clamp(-80, 120)) as i8)?;
        let any = lacking.iter().fold(0, |any, zeros| any | zeros);
        if any == 0 {
            return Ok(digits);
        }
        let lacking = slots.kept(lacking);
        match digits {
            Digits::Narrow(mut values) if any > 0 && fits_after(&values, &lacking) => {
                append_zeros(&mut values, &lacking);
                Ok(Digits::Narrow(values))
            }
            digits => {
                let values = digits.wide().into_iter().zip(lacking);
                values
                    .map(|(value, zeros)| self.rescale(value, zeros))
                    .collect::<Result<_>>()
                    .map(Digits::Wide)
            }
        }
    }

    /// Appends zeros or, as Java does, rounds away digits that the column's type does not have.
    fn rescale(&self, value: i128, zeros: i8) -> Result<i128> {
        match 10i128.checked_pow(zeros.unsigned_abs().into()) {
            Some(power) if zeros < 0 => Ok(value / power + value % power / (power / 2)),
            None if zeros < 0 || value == 0 => Ok(0),
            power => power.and_then(|power| value.checked_mul(power)).ok_or_else(|| {
                let scale = self.scale.saturating_sub(zeros.unsigned_abs());
                let value = Scalar::Decimal { unscaled: value, scale };
                misfit(format!(
                    "{value} does not fit 38 digits with {} after the point",
                    self.scale
                ))
            }),
        }
    }

    fn read_digits(&mut self, count: usize) -> Result<Digits> {
        let mut narrow = Vec::new();
        let mut done = 0;
        while done < count {
            narrow.resize(count.min(done + MOST_RESERVED).max(narrow.len()), 0);
            let (bytes, values) = varint::read_short(self.digits.available(), &mut narrow[done..]);
            self.digits.consume(bytes);
            done += values;
            if done < narrow.len() {
                let value = self.read_one()?;
                let Ok(value) = i64::try_from(value) else {
                    narrow.truncate(done);
                    let mut wide = Digits::Narrow(narrow).wide();
                    wide.push(value);
                    return self.read_wide(wide, count).map(Digits::Wide);
                };
                narrow[done] = value;
                done += 1;
            }
        }
        Ok(Digits::Narrow(narrow))
    }

    /// Lengthens `values` to `count`.
    fn read_wide(&mut self, mut values: Vec<i128>, count: usize) -> Result<Vec<i128>> {
        values.reserve((count - values.len()).min(MOST_RESERVED));
        loop {
            let (bytes, mut at) = (self.digits.available(), 0);
            while values.len() < count
                && let Ok((value, len)) = varint::read_wide(&bytes[at..])
            {
                values.push(value);
                at += len;
            }
            self.digits.consume(at);
            if values.len() == count {
                return Ok(values);
            }
            values.push(self.read_one()?);
        }
    }

    #[inline]
    fn read_one(&mut self) -> Result<i128> {
        loop {
            match varint::read_wide(self.digits.available()) {
                Ok((value, bytes)) => {
                    self.digits.consume(bytes);
                    return Ok(value);
                }
                Err(Stop::Incomplete) => self.digits.load_more()?,
                Err(Stop::Invalid(problem)) => return Err(self.digits.error(problem)),
            }
        }
    }

    pub fn skip(&mut self, mut count: usize) -> Result<()> {
        self.scales.skip(count);
        loop {
            let (bytes, values) = varint::skip(self.digits.available(), count);
            self.digits.consume(bytes);
            count -= values;
            if count == 0 {
                return Ok(());
            }
            self.digits.load_more()?;
        }
    }
}

/// Whether every value surely fits 64 bits with its `zeros` appended.
fn fits_after(values: &[i64], zeros: &[i8]) -> bool {
    vectorized(
        #[inline(always)]
        move || {
            // A decimal digit takes less than 3.5 bits.
            let pairs = values.iter().zip(zeros);
            pairs.fold(true, |fits, (value, &zeros)| {
                fits & (2 * value.unsigned_abs().leading_zeros() as i32 > 7 * i32::from(zeros) + 4)
            })
        },
    )
}

fn append_zeros(values: &mut [i64], zeros: &[i8]) {
    let powers: [i64; 32] = std::array::from_fn(|zeros| 10i64.wrapping_pow(zeros as u32));
    for (value, &zeros) in values.iter_mut().zip(zeros) {
        *value *= powers[zeros as usize % 32];
    }
}

/// Hive 0.11's decimals declare no scale. Gives each such column the largest that its values have,
/// if that is over the usual ten, so that none is rounded.
pub fn widen_unbounded_decimals(file: OrcFile) -> Result<OrcFile> {
    let mut types = std::borrow::Cow::from(&file.tail().footer.types);
    for column in file
        .columns()
        .iter()
        .filter(|c| schema::is_unbounded_decimal(&file.tail().footer.types[c.id]))
    {
        let Type::Decimal { scale, .. } = column.ty else { continue };
        let mut largest = i64::from(scale);
        for index in (0..file.stripes().len()).filter(|&index| file.stripes()[index].rows > 0) {
            let stripe = Arc::new(OpenStripe::new(&file, index, Arc::default())?);
            let mut scales = super::int_reader(&stripe, column.id, StreamKind::Secondary, true);
            let read = scales
                .each_to_end(&mut |block| largest = block.iter().fold(largest, |a, &b| a.max(b)));
            read.in_column(&column.path).in_stripe(index)?;
        }
        let ty = &mut types.to_mut()[column.id];
        (ty.precision, ty.scale) = (Some(38), Some(largest.min(38) as u32));
    }
    match types {
        std::borrow::Cow::Owned(types) => Ok(file.with_root(schema::from_proto(&types)?)),
        std::borrow::Cow::Borrowed(_) => Ok(file),
    }
}
