//! The parser of each fixed-width type.

use std::marker::PhantomData;
use std::sync::Arc;

use arrow_array::types::{
    Date32Type, Decimal64Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type,
    Int32Type, Int64Type,
};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use orckit_core::{Type, timestamp};

use super::primitive::{Parser, column, each_lane};
use super::{Column, Rule, Setting};
use crate::split::{GROUP, Group, Window};
use crate::value::number::{POW10, non_finite};
use crate::value::quick::{self, Plain, ShortDecimals};
use crate::value::{self, lenient};
use crate::{Error, Result};

pub(super) fn primitive_column(rule: &Rule, setting: Setting) -> Box<dyn Column> {
    let (rule, data_type) = (rule.clone(), rule.ty.data_type(setting.layout));
    match rule.ty {
        Type::Boolean => column(Booleans, setting),
        Type::TinyInt => column(Integers::<Int8Type>(rule, PhantomData), setting),
        Type::SmallInt => column(Integers::<Int16Type>(rule, PhantomData), setting),
        Type::Int => column(Integers::<Int32Type>(rule, PhantomData), setting),
        Type::BigInt => column(Integers::<Int64Type>(rule, PhantomData), setting),
        Type::Float => column(Floats(rule), setting),
        Type::Double => column(Doubles(rule), setting),
        Type::Decimal { precision, scale } if matches!(data_type, DataType::Decimal64(..)) => {
            column(
                Decimals::<Decimal64Type> { rule, precision, scale, array: PhantomData },
                setting,
            )
        }
        Type::Decimal { precision, scale } => column(
            Decimals::<Decimal128Type> { rule, precision, scale, array: PhantomData },
            setting,
        ),
        Type::Date => column(Dates(rule), setting),
        _ => {
            let orc_limits = setting.orc_limits || rule.is_guess();
            column(Timestamps { rule, data_type, orc_limits }, setting)
        }
    }
}

fn array_of<T: ArrowPrimitiveType>(
    values: Vec<T::Native>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls)))
}

struct Booleans;

impl Parser for Booleans {
    type Value = bool;

    #[inline(always)]
    fn group(&self, group: &Group, values: &mut [bool; GROUP]) -> u64 {
        let spells = |i: usize, word: &[u8; 8], len: u32| {
            let lower = group.words()[i] | 0x2020_2020_2020_2020;
            (group.lens()[i] == len)
                & (lower & (u64::MAX >> (64 - 8 * len)) == u64::from_le_bytes(*word))
        };
        each_lane(values, |i| {
            let value = spells(i, b"true\0\0\0\0", 4);
            (value, value | spells(i, b"false\0\0\0", 5))
        })
    }

    fn quick(&self, _: &Window, _: usize) -> Option<bool> {
        None
    }

    fn strict(&self, text: &[u8]) -> Option<bool> {
        value::boolean(text)
    }

    fn lenient(&self, text: &[u8]) -> Option<(bool, bool)> {
        Some((lenient::boolean(text)?, false))
    }

    fn array(&self, values: Vec<bool>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        Ok(Arc::new(BooleanArray::new(
            BooleanBuffer::collect_bool(values.len(), |i| values[i]),
            nulls,
        )))
    }
}

struct Integers<T>(Rule, PhantomData<T>);

impl<T: ArrowPrimitiveType<Native: TryFrom<i64>>> Parser for Integers<T> {
    type Value = T::Native;

    #[inline(always)]
    fn group(&self, group: &Group, values: &mut [T::Native; GROUP]) -> u64 {
        each_lane(values, |i| {
            let (value, valid) = quick::short_integer(group.words()[i], group.lens()[i]);
            let value = T::Native::try_from(value).ok();
            (value.unwrap_or_default(), valid & value.is_some())
        })
    }

    #[inline(always)]
    fn quick(&self, window: &Window, len: usize) -> Option<T::Native> {
        let number = Plain::parse(window, len, b'.').filter(|number| !number.has_mark)?;
        let magnitude = i64::try_from(number.whole).ok()?;
        if number.negative { -magnitude } else { magnitude }.try_into().ok()
    }

    fn strict(&self, text: &[u8]) -> Option<T::Native> {
        i64::try_from(self.0.exact(text, 0)?).ok()?.try_into().ok()
    }

    fn lenient(&self, text: &[u8]) -> Option<(T::Native, bool)> {
        let (value, cut) = lenient::cut_integer(text)?;
        Some((value.try_into().ok()?, cut))
    }

    fn array(&self, values: Vec<T::Native>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        array_of::<T>(values, nulls)
    }
}

struct Decimals<T> {
    rule: Rule,
    precision: u8,
    scale: u8,
    array: PhantomData<T>,
}

impl<T: arrow_array::types::DecimalType<Native: From<i64> + TryFrom<i128>>> Decimals<T> {
    #[inline(always)]
    fn within_precision(&self, value: i128) -> Option<T::Native> {
        (value.unsigned_abs() < POW10[usize::from(self.precision)])
            .then(|| value.try_into().ok())?
    }
}

impl<T: arrow_array::types::DecimalType<Native: From<i64> + TryFrom<i128>>> Parser for Decimals<T> {
    type Value = T::Native;

    #[inline(always)]
    fn group(&self, group: &Group, values: &mut [T::Native; GROUP]) -> u64 {
        let Some(short) = ShortDecimals::new(self.rule.mark.byte(), self.scale) else { return 0 };
        let limit = POW10[usize::from(self.precision.min(18))] as u64;
        each_lane(
            values,
            #[inline(always)]
            |i| {
                let (value, valid) = short.parse(group.words()[i], group.lens()[i]);
                (value.into(), valid & (value.unsigned_abs() < limit))
            },
        )
    }

    #[inline(always)]
    fn quick(&self, window: &Window, len: usize) -> Option<T::Native> {
        let number = Plain::parse(window, len, self.rule.mark.byte())?;
        self.within_precision(number.unscaled(self.scale)?)
    }

    fn strict(&self, text: &[u8]) -> Option<T::Native> {
        self.within_precision(self.rule.exact(text, self.scale)?)
    }

    fn lenient(&self, text: &[u8]) -> Option<(T::Native, bool)> {
        let (value, rounded) = lenient::rounded_decimal(text, self.precision, self.scale)?;
        Some((value.try_into().ok()?, rounded))
    }

    fn array(&self, values: Vec<T::Native>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let array = PrimitiveArray::<T>::new(values.into(), nulls);
        Ok(Arc::new(array.with_precision_and_scale(self.precision, self.scale as i8)?))
    }
}

struct Doubles(Rule);

impl Doubles {
    #[inline(always)]
    fn long_group(&self, group: &Group, values: &mut [f64; GROUP]) -> u64 {
        let (mark, is_guess) = (self.0.mark.byte(), self.0.is_guess());
        let (mut marks, mut after) = ([0; GROUP], [[0; GROUP]; 3]);
        for (at, &word) in marks.iter_mut().zip(group.words()) {
            *at = quick::mark_position(word);
        }
        for (i, &at) in marks.iter().enumerate().take(group.count()) {
            for (step, words) in after.iter_mut().enumerate() {
                words[i] = quick::word_at(group.window(i), at as usize % 8 + 1 + 8 * step);
            }
        }
        each_lane(
            values,
            #[inline(always)]
            |i| {
                let after = [after[0][i], after[1][i], after[2][i]];
                let (value, valid, survives) =
                    quick::long_double(group.words()[i], group.lens()[i], marks[i], after, mark);
                (value, valid & (survives | !is_guess))
            },
        )
    }
}

impl Parser for Doubles {
    type Value = f64;

    #[inline(always)]
    fn group(&self, group: &Group, values: &mut [f64; GROUP]) -> u64 {
        let Some(short) = ShortDecimals::new(self.0.mark.byte(), 6) else { return 0 };
        let count = |test: fn(u32) -> bool| group.select(|len, _| test(len)).count_ones();
        if count(|len| len > 8) >= 16 {
            return self.long_group(group, values);
        } else if count(|len| len.wrapping_sub(1) < 8) < 8 {
            return 0;
        }
        each_lane(
            values,
            #[inline(always)]
            |i| {
                // Both operands are exact, so the quotient is correctly rounded.
                let (millionths, valid) = short.parse(group.words()[i], group.lens()[i]);
                (millionths as f64 / 1e6, valid)
            },
        )
    }

    #[inline(always)]
    fn quick(&self, window: &Window, len: usize) -> Option<f64> {
        let (value, survives) = quick::double(window, len, self.0.mark.byte())?;
        (survives || !self.0.is_guess()).then_some(value)
    }

    fn strict(&self, text: &[u8]) -> Option<f64> {
        let Some(number) = self.0.number(text) else { return non_finite(text) };
        number.to_float(text).filter(|&value| !self.0.is_guess() || number.survives_as(value))
    }

    fn lenient(&self, text: &[u8]) -> Option<(f64, bool)> {
        Some((lenient::double(text)?, false))
    }

    fn array(&self, values: Vec<f64>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        array_of::<Float64Type>(values, nulls)
    }
}

struct Floats(Rule);

impl Parser for Floats {
    type Value = f32;

    #[inline(always)]
    fn quick(&self, window: &Window, len: usize) -> Option<f32> {
        let (wide, _) = quick::double(window, len, self.0.mark.byte())?;
        // Rounding twice is wrong only if the double lies halfway between two floats.
        (wide.to_bits() & 0x1fff_ffff != 0x1000_0000).then_some(wide as f32)
    }

    fn strict(&self, text: &[u8]) -> Option<f32> {
        match self.0.number(text) {
            Some(number) => number.to_float(text),
            None => non_finite(text).map(|value| value as f32),
        }
    }

    fn lenient(&self, text: &[u8]) -> Option<(f32, bool)> {
        Some((lenient::float(text)?, false))
    }

    fn array(&self, values: Vec<f32>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        array_of::<Float32Type>(values, nulls)
    }
}

struct Dates(Rule);

impl Parser for Dates {
    type Value = i32;

    #[inline(always)]
    fn group(&self, group: &Group, values: &mut [i32; GROUP]) -> u64 {
        if !self.0.allows_iso() {
            return 0;
        }
        let mut days = [0; GROUP];
        for (i, day) in days.iter_mut().enumerate().take(group.count()) {
            *day = u16::from_le_bytes([group.window(i)[8], group.window(i)[9]]);
        }
        each_lane(
            values,
            #[inline(always)]
            |i| {
                let (value, valid) = quick::iso_date(group.words()[i], days[i]);
                (value, valid & (group.lens()[i] == 10))
            },
        )
    }

    #[inline(always)]
    fn quick(&self, window: &Window, len: usize) -> Option<i32> {
        self.0.leading_date(window).filter(|(_, end)| *end == len).map(|(days, _)| days)
    }

    fn strict(&self, text: &[u8]) -> Option<i32> {
        let moment = self.0.moment(text)?;
        let midnight = moment.time == Some(0) && moment.offset.is_none() && !self.0.is_guess();
        moment.days(self.0.order).filter(|_| moment.time.is_none() || midnight)
    }

    fn lenient(&self, text: &[u8]) -> Option<(i32, bool)> {
        let has_time =
            lenient::timestamp(text).is_none_or(|nanos| nanos % i128::from(timestamp::DAY) != 0);
        Some((lenient::date(text)?, has_time))
    }

    fn array(&self, values: Vec<i32>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        array_of::<Date32Type>(values, nulls)
    }
}

struct Timestamps {
    rule: Rule,
    data_type: DataType,
    orc_limits: bool,
}

impl Timestamps {
    #[inline(always)]
    fn accepts(&self, nanos: i128, zoned: bool) -> bool {
        let zone_fits =
            if self.rule.ty == Type::Instant { zoned || !self.rule.is_guess() } else { !zoned };
        zone_fits && !(self.orc_limits && timestamp::ORC_GAP.contains(&nanos))
    }
}

impl Parser for Timestamps {
    type Value = i128;

    #[inline(always)]
    fn quick(&self, window: &Window, len: usize) -> Option<i128> {
        let (days, at) = self.rule.leading_date(window)?;
        let (nanos, zoned) = quick::timestamp(window, len, days, at)?;
        self.accepts(nanos, zoned).then_some(nanos)
    }

    fn strict(&self, text: &[u8]) -> Option<i128> {
        let moment = self.rule.moment(text)?;
        moment.nanos(self.rule.order).filter(|&nanos| self.accepts(nanos, moment.offset.is_some()))
    }

    fn lenient(&self, text: &[u8]) -> Option<(i128, bool)> {
        let parse =
            if self.rule.ty == Type::Instant { lenient::instant } else { lenient::timestamp };
        Some((parse(text)?, false))
    }

    fn array(&self, values: Vec<i128>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let exact = PrimitiveArray::<Decimal128Type>::new(values.into(), nulls)
            .with_data_type(timestamp::EXACT);
        match &self.data_type {
            DataType::Timestamp(unit, zone) => {
                timestamp::narrow(&exact, *unit, zone.clone(), false)
                    .map_err(|misfit| Error::Value(misfit.to_string()))
            }
            _ => Ok(Arc::new(exact)),
        }
    }
}
