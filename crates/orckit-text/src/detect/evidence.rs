//! What a column's cells have shown so far. Evidence only grows, and merges in any grouping.

use orckit_core::timestamp::ORC_GAP;

use crate::column::Nulls;
use crate::error::excerpt;
use crate::value::moment::{DateForm, Moment};
use crate::value::number::{DOUBLE_DIGITS, Number, non_finite};
use crate::{DateOrder, DecimalMark, value};

#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    pub(super) booleans: u64,
    pub(super) numbers: u64,
    pub(super) moments: u64,
    /// Cells that only a string can hold, and the first of them.
    pub(super) texts: u64,
    pub(super) first_text: Option<String>,
    /// The numbers, if their mark is a point.
    pub(super) with_point: Numbers,
    /// The numbers, if their mark is a comma.
    pub(super) with_comma: Numbers,
    pub(super) times: Moments,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Numbers {
    /// Some number cannot be read with this mark.
    pub refuted: bool,
    pub has_mark: bool,
    pub grouped: bool,
    /// Some number is only digits.
    pub has_bare: bool,
    /// An exponent, NaN or an infinity.
    pub float_form: bool,
    pub beyond_double: bool,
    pub beyond_bigint: bool,
    pub whole_digits: usize,
    pub scale: usize,
    /// Fractions as long as those of printed doubles, and a bit for each length that they have.
    pub long_fractions: u64,
    pub long_scales: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moments {
    pub form: Option<DateForm>,
    pub mixed_forms: bool,
    pub only_day_first: bool,
    pub only_month_first: bool,
    pub either_order: bool,
    pub has_time: bool,
    pub zoned: bool,
    pub local: bool,
    pub in_orc_gap: bool,
}

impl Numbers {
    /// What `number` adds to these.
    fn seen_in(&self, text: &[u8], number: Option<Number>) -> Self {
        let Some(number) = number else { return Self { refuted: true, ..Self::default() } };
        let (whole_digits, scale) = (number.whole_digits(), number.fraction.len());
        let short = number.exponent.is_none() && whole_digits + scale <= DOUBLE_DIGITS;
        let long_fraction =
            !short && number.has_mark && number.significant_digits() > DOUBLE_DIGITS;
        Self {
            refuted: false,
            has_mark: number.has_mark,
            grouped: number.grouped,
            has_bare: !number.grouped && !number.has_mark,
            float_form: number.exponent.is_some(),
            beyond_double: !short
                && (self.beyond_double
                    || !number.to_float(text).is_some_and(|double| number.survives_as(double))),
            beyond_bigint: !short
                && number.unscaled(0).is_none_or(|(whole, _)| i64::try_from(whole).is_err()),
            whole_digits,
            scale,
            long_fractions: long_fraction.into(),
            long_scales: u64::from(long_fraction) << (scale % 64),
        }
    }

    fn merge(&mut self, other: Self) {
        self.refuted |= other.refuted;
        self.has_mark |= other.has_mark;
        self.grouped |= other.grouped;
        self.has_bare |= other.has_bare;
        self.float_form |= other.float_form;
        self.beyond_double |= other.beyond_double;
        self.beyond_bigint |= other.beyond_bigint;
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.scale = self.scale.max(other.scale);
        self.long_fractions += other.long_fractions;
        self.long_scales |= other.long_scales;
    }
}

impl Moments {
    fn of(moment: Moment) -> Option<Self> {
        let zoned = moment.offset.is_some();
        let nanos =
            [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| moment.nanos(Some(order)));
        let [day_first, month_first] = nanos.map(|nanos| nanos.is_some());
        (day_first || month_first).then_some(Self {
            form: Some(moment.form),
            mixed_forms: false,
            only_day_first: !month_first,
            only_month_first: !day_first,
            either_order: day_first && month_first && matches!(moment.form, DateForm::YearLast(_)),
            has_time: moment.time.is_some(),
            zoned,
            local: !zoned,
            in_orc_gap: nanos.iter().flatten().any(|nanos| ORC_GAP.contains(nanos)),
        })
    }

    fn merge(&mut self, other: Self) {
        self.mixed_forms |=
            other.mixed_forms || self.form.zip(other.form).is_some_and(|(a, b)| a != b);
        self.form = self.form.or(other.form);
        self.only_day_first |= other.only_day_first;
        self.only_month_first |= other.only_month_first;
        self.either_order |= other.either_order;
        self.has_time |= other.has_time;
        self.zoned |= other.zoned;
        self.local |= other.local;
        self.in_orc_gap |= other.in_orc_gap;
    }
}

impl Evidence {
    pub fn observe(&mut self, cell: &[u8], nulls: &Nulls) {
        let text = value::trim(cell);
        if text.is_empty() || text == nulls.marker || (nulls.words && value::is_null_word(text)) {
            return;
        }
        let number = |mark| Number::parse(text, mark).filter(|number| !number.looks_like_code());
        let with_point = number(DecimalMark::Point);
        let digits_only = with_point.is_some_and(|number| !number.has_mark && !number.grouped);
        let with_comma = if digits_only { with_point } else { number(DecimalMark::Comma) };
        if with_point.is_some() || with_comma.is_some() {
            let seen = self.with_point.seen_in(text, with_point);
            let other = if digits_only { seen } else { self.with_comma.seen_in(text, with_comma) };
            self.add_number(seen, other);
        } else if non_finite(text).is_some() {
            let seen = Numbers { float_form: true, ..Numbers::default() };
            self.add_number(seen, seen);
        } else if value::boolean(text).is_some() {
            self.booleans += 1;
        } else if let Some(seen) = Moment::parse(text).and_then(Moments::of) {
            self.moments += 1;
            self.times.merge(seen);
        } else {
            self.add_text(cell);
        }
    }

    fn add_number(&mut self, with_point: Numbers, with_comma: Numbers) {
        self.numbers += 1;
        self.with_point.merge(with_point);
        self.with_comma.merge(with_comma);
    }

    /// Records a cell that keeps the column a string.
    pub fn add_text(&mut self, cell: &[u8]) {
        self.texts += 1;
        self.first_text.get_or_insert_with(|| excerpt(cell));
    }

    /// Whether no further cell can change the guess.
    pub fn is_text(&self) -> bool {
        self.texts > 0
    }

    pub fn merge(&mut self, later: Self) {
        self.booleans += later.booleans;
        self.numbers += later.numbers;
        self.moments += later.moments;
        self.texts += later.texts;
        self.first_text = self.first_text.take().or(later.first_text);
        self.with_point.merge(later.with_point);
        self.with_comma.merge(later.with_comma);
        self.times.merge(later.times);
    }
}
