//! Where HiveQL's expressions differ from what sqlparser reads by default.

use std::any::TypeId;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, CastKind, DataType, Expr, Ident, Interval, ObjectName,
};
use datafusion::sql::sqlparser::dialect::{self, Dialect, Precedence};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::limits::{Depth, count_operand};
use super::{MAX_NESTING, balanced};

/// HiveQL for sqlparser. Use it with the tokens of [`crate::tokenize`].
#[derive(Clone, Copy, Debug, Default)]
pub struct HiveDialect;

macro_rules! enable {
    ($($feature:ident),* $(,)?) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for HiveDialect {
    enable!(
        require_interval_qualifier,
        supports_bang_not_operator,
        supports_from_first_select,
        supports_group_by_expr,
        supports_group_by_with_modifier,
        supports_limit_comma,
        supports_load_data,
        supports_select_item_multi_column_alias,
        supports_string_literal_backslash_escape,
        supports_table_sample_before_alias,
        supports_window_clause_named_window_reference,
        supports_window_function_null_treatment_arg,
        allow_extract_custom,
    );

    fn dialect(&self) -> TypeId {
        TypeId::of::<dialect::HiveDialect>()
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '`'
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match parser.peek_token_ref().token {
            Token::Caret => Some(Ok(self.prec_value(Precedence::MulDivModOp) + 1)),
            Token::StringConcat => Some(Ok(self.prec_value(Precedence::PlusMinus) - 1)),
            _ => None,
        }
    }

    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<Result<Expr, ParserError>> {
        let depth = Depth::of(left);
        let spine = std::iter::successors(Some(left), |expr| match expr {
            Expr::BinaryOp { left, .. } => Some(&**left),
            _ => None,
        });
        if spine.count() > MAX_NESTING || depth.is_excessive() {
            let place = parser.peek_token_ref().span.start;
            let message = format!("a chain may have at most {MAX_NESTING} operators{place}");
            return Some(Err(ParserError::ParserError(message)));
        }
        if !depth.can_be_cloned() {
            // sqlparser takes `left` by value.
            return None;
        }
        let keyword = parser.parse_one_of_keywords(&[Keyword::AND, Keyword::OR, Keyword::DIV])?;
        Some(chain(parser, left, keyword, precedence))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        use Keyword::*;
        if let Err(error) = count_operand(parser) {
            return Some(Err(error));
        }
        match (&parser.peek_token_ref().token, &parser.peek_nth_token_ref(1).token) {
            (Token::Word(word), Token::LParen) => match word.keyword {
                CAST => Some(cast(parser)),
                CASE | EXISTS | EXTRACT | INTERVAL | NOT | SUBSTR | SUBSTRING | TRIM => None,
                // sqlparser has other dialects' syntax for names such as ARRAY, FLOOR and DATE.
                _ => Some(call(parser)),
            },
            (Token::Number(..), Token::Word(unit))
                if matches!(unit.keyword, YEARS | MONTHS | DAYS | HOURS | MINUTES | SECONDS) =>
            {
                Some(bare_interval(parser))
            }
            _ => None,
        }
    }
}

/// The rest of `first DIV x`, or of a whole chain of AND or OR, which tools write by the thousand.
fn chain(
    parser: &mut Parser,
    first: &Expr,
    keyword: Keyword,
    precedence: u8,
) -> Result<Expr, ParserError> {
    let op = match keyword {
        Keyword::AND => BinaryOperator::And,
        Keyword::OR => BinaryOperator::Or,
        _ => BinaryOperator::MyIntegerDivide,
    };
    let mut operands = vec![first.clone(), parser.parse_subexpr(precedence)?];
    while keyword != Keyword::DIV && parser.parse_keyword(keyword) {
        operands.push(parser.parse_subexpr(precedence)?);
    }
    let join = |left: Expr, right: Expr| Expr::BinaryOp {
        left: left.into(),
        op: op.clone(),
        right: right.into(),
    };
    Ok(balanced(operands, &join))
}

fn call(parser: &mut Parser) -> Result<Expr, ParserError> {
    let name = parser.parse_identifier()?;
    parser.parse_function(ObjectName::from(vec![name]))
}

/// `CAST(x AS type)`, with the type as its canonical text.
fn cast(parser: &mut Parser) -> Result<Expr, ParserError> {
    let span = parser.next_token().span;
    parser.expect_token(&Token::LParen)?;
    let expr = parser.parse_expr()?.into();
    parser.expect_keyword_is(Keyword::AS)?;
    let name = Ident::with_span(span, super::read_type(parser)?.to_string());
    parser.expect_token(&Token::RParen)?;
    let data_type = DataType::Custom(ObjectName::from(vec![name]), Vec::new());
    Ok(Expr::Cast { kind: CastKind::Cast, expr, data_type, array: false, format: None })
}

/// `30 DAYS`, with no INTERVAL before it.
fn bare_interval(parser: &mut Parser) -> Result<Expr, ParserError> {
    Ok(Expr::Interval(Interval {
        value: Expr::Value(parser.parse_value()?).into(),
        leading_field: Some(parser.parse_date_time_field()?),
        leading_precision: None,
        last_field: None,
        fractional_seconds_precision: None,
    }))
}
