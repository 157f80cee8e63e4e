//! From evidence to a column's type and spelling.

use orckit_core::Type;

use super::evidence::{Evidence, Numbers};
use crate::column::{Rule, Strictness};
use crate::{DateOrder, DecimalMark};

/// This many fractions of 16 digits or more, of varying length and none changed by a double, were
/// printed from doubles. A decimal would hold them only until the first exponent.
const PRINTED_DOUBLES: u64 = 20;

/// What bears on a column's meaning besides its own cells.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub delimiter: &'a [u8],
    pub mark: Option<DecimalMark>,
    pub order: Option<DateOrder>,
    /// Whether some column of the table has decimal commas.
    pub commas_elsewhere: bool,
}

/// How to read a column, given the evidence so far.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Verdict {
    pub rule: Rule,
    /// Whether a cell that fits the rule could still change it.
    pub open: bool,
    /// Why a column that resembles another type is kept as text.
    pub doubt: Option<String>,
}

impl Verdict {
    pub fn settled(rule: Rule) -> Self {
        Self { rule, open: false, doubt: None }
    }

    fn text(doubt: Option<&str>) -> Self {
        Self {
            doubt: doubt.map(str::to_owned),
            ..Self::settled(Rule::new(Type::String, Strictness::Guessed))
        }
    }

    fn text_for_now(doubt: Option<&str>) -> Self {
        Self { open: true, ..Self::text(doubt) }
    }
}

impl Evidence {
    /// The verdict on a column that has a `declared` type, or needs one guessed.
    pub fn verdict(&self, declared: Option<&Type>, context: Context) -> Verdict {
        if let Some(ty) = declared {
            return self.spelling(ty, context);
        }
        let typed = self.booleans + self.numbers + self.moments;
        if let Some(text) = &self.first_text {
            let reason = format!("it holds {text:?}, though most of its values have another type");
            return Verdict::text((typed > self.texts).then_some(&reason));
        }
        match typed {
            0 => Verdict::text_for_now(None),
            _ if typed == self.booleans => {
                Verdict::settled(Rule::new(Type::Boolean, Strictness::Guessed))
            }
            _ if typed == self.numbers => self.guess_number(context),
            _ if typed == self.moments => self.guess_moment(context),
            _ => Verdict::text(Some("it mixes values of several types")),
        }
    }

    /// Whether the column's own values show decimal commas.
    pub fn has_decimal_commas(&self) -> bool {
        !self.is_text()
            && self.with_point.refuted
            && !self.with_comma.refuted
            && self.with_comma.has_mark
    }

    fn numbers_with(&self, mark: DecimalMark) -> &Numbers {
        if mark == DecimalMark::Point { &self.with_point } else { &self.with_comma }
    }

    /// The decimal mark, if the values and their context settle it.
    fn mark(&self, context: Context) -> Option<DecimalMark> {
        let (point, comma) = (&self.with_point, &self.with_comma);
        let semicolons = context.delimiter == b";";
        if context.mark.is_some() {
            context.mark
        } else if !point.refuted && !point.grouped {
            // 1.250 beside 980 is how a spreadsheet that writes semicolons shows integers.
            let continental = context.commas_elsewhere || (semicolons && comma.has_bare);
            let may_be_thousands = !comma.refuted && comma.grouped && continental;
            (!may_be_thousands).then_some(DecimalMark::Point)
        } else if !point.refuted && point.has_mark {
            Some(DecimalMark::Point)
        } else {
            // Where commas are not the custom, 1,5 is as likely a list.
            let customary =
                semicolons || comma.grouped || (context.delimiter == b"\t" && point.refuted);
            (!comma.refuted && comma.has_mark && customary).then_some(DecimalMark::Comma)
        }
    }

    fn guess_number(&self, context: Context) -> Verdict {
        if self.with_point.refuted && self.with_comma.refuted {
            return Verdict::text(Some("it mixes decimal points and decimal commas"));
        }
        let Some(mark) = self.mark(context) else {
            return Verdict::text_for_now(Some(
                "its points or commas could mark a fraction or thousands; \
                 --decimal-mark point or --decimal-mark comma settles it",
            ));
        };
        let numbers = self.numbers_with(mark);
        let digits = numbers.whole_digits + numbers.scale;
        let printed =
            numbers.long_fractions >= PRINTED_DOUBLES && numbers.long_scales.count_ones() > 1;
        let ty = if numbers.refuted {
            return Verdict::text(Some("it has numbers that do not follow --decimal-mark"));
        } else if !numbers.float_form && !numbers.has_mark && !numbers.beyond_bigint {
            Type::BigInt
        } else if !numbers.beyond_double
            && (numbers.float_form || printed || (digits > 38 && numbers.has_mark))
        {
            Type::Double
        } else if !numbers.float_form && digits <= 38 {
            Type::Decimal {
                precision: if digits <= 18 { 18 } else { 38 },
                scale: numbers.scale as u8,
            }
        } else {
            return Verdict::text(Some("no decimal or double holds all its numbers exactly"));
        };
        let grouped = numbers.grouped || context.mark.is_some();
        Verdict::settled(Rule { mark, grouped, ..Rule::new(ty, Strictness::Guessed) })
    }

    /// The date order, if an option or the values settle it.
    fn order(&self, context: Context) -> Option<DateOrder> {
        context.order.or(match (self.times.only_day_first, self.times.only_month_first) {
            (true, false) => Some(DateOrder::DayFirst),
            (false, true) => Some(DateOrder::MonthFirst),
            _ => None,
        })
    }

    fn guess_moment(&self, context: Context) -> Verdict {
        let (times, order) = (&self.times, self.order(context));
        let against_order = (times.only_day_first && order != Some(DateOrder::DayFirst))
            || (times.only_month_first && order != Some(DateOrder::MonthFirst));
        if times.mixed_forms {
            Verdict::text(Some("it mixes several spellings of dates"))
        } else if against_order {
            Verdict::text(Some("no one order of day and month fits all its dates"))
        } else if times.zoned && times.local {
            Verdict::text(Some("it mixes times with and without an offset"))
        } else if times.in_orc_gap {
            Verdict::text(Some("ORC cannot store its time within the last second of 1969"))
        } else if order.is_none() && times.either_order {
            Verdict::text_for_now(Some(
                "its dates are ambiguous between day first and month first; \
                 --date-order dmy or --date-order mdy settles it",
            ))
        } else {
            let ty = match times {
                _ if times.zoned => Type::Instant,
                _ if times.has_time => Type::Timestamp,
                _ => Type::Date,
            };
            Verdict::settled(Rule { order, form: times.form, ..Rule::new(ty, Strictness::Guessed) })
        }
    }

    fn spelling(&self, ty: &Type, context: Context) -> Verdict {
        let mut rule = Rule::new(ty.clone(), Strictness::Declared);
        if matches!(ty, Type::Date | Type::Timestamp | Type::Instant) {
            rule.order = self.order(context);
            let open = rule.order.is_none() && self.times.either_order;
            return Verdict { rule, open, doubt: None };
        }
        if ty.is_number() {
            // If the mark is in doubt, take the one under which a doubtful cell is refused.
            let comma =
                !self.with_comma.refuted && (self.with_point.refuted || !self.with_point.grouped);
            rule.mark = self.mark(context).unwrap_or(if comma {
                DecimalMark::Comma
            } else {
                DecimalMark::Point
            });
            let numbers = self.numbers_with(rule.mark);
            rule.grouped =
                context.mark.is_some() || (numbers.grouped && numbers.has_mark && !numbers.refuted);
        }
        Verdict::settled(rule)
    }
}
