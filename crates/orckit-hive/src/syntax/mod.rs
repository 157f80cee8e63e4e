//! HiveQL's text as sqlparser's tokens and syntax tree.

mod clauses;
mod dialect;
mod limits;
mod tokens;

use datafusion::error::Result;
use datafusion::sql::sqlparser::ast::{Ident, Query};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};
use orckit_core::Type;

pub(crate) use clauses::SORT_KEYS;
pub use dialect::HiveDialect;
pub(crate) use limits::set_operands;

use crate::SqlError;

/// How deeply expressions and queries may nest. The planner and the engine both recurse.
pub(crate) const MAX_NESTING: usize = 200;

/// The words of HiveQL, for completion.
#[rustfmt::skip]
pub const KEYWORDS: &[&str] = &[
    "ADD", "ALL", "ALTER", "ANALYZE", "AND", "ARRAY", "AS", "ASC", "BETWEEN", "BIGINT", "BINARY",
    "BOOLEAN", "BY", "CASCADE", "CASE", "CAST", "CHANGE", "CHAR", "CLUSTER", "COLLECTION",
    "COLUMNS", "COMMENT", "COMPUTE", "CREATE", "CROSS", "CUBE", "CURRENT", "DATA", "DATABASE",
    "DATABASES", "DATE", "DECIMAL", "DEFINED", "DELIMITED", "DESC", "DESCRIBE", "DISTINCT",
    "DISTRIBUTE", "DIV", "DOUBLE", "DROP", "ELSE", "END", "ESCAPED", "EXCEPT", "EXISTS", "EXPLAIN",
    "EXTERNAL", "FALSE", "FIELDS", "FIRST", "FLOAT", "FOLLOWING", "FOR", "FORMAT", "FORMATTED",
    "FROM", "FULL", "FUNCTIONS", "GROUP", "GROUPING", "HAVING", "IF", "IN", "INNER", "INPATH",
    "INSERT", "INT", "INTERSECT", "INTERVAL", "INTO", "IS", "ITEMS", "JOIN", "KEYS", "LAST",
    "LATERAL", "LEFT", "LIKE", "LIMIT", "LINES", "LOAD", "LOCAL", "LOCATION", "MAP", "MSCK", "NOT",
    "NULL", "NULLS", "ON", "OR", "ORC", "ORDER", "OUTER", "OVER", "OVERWRITE", "PARQUET",
    "PARTITION", "PARTITIONED", "PARTITIONS", "PRECEDING", "PURGE", "RANGE", "RENAME", "REPAIR",
    "REPLACE", "RIGHT", "RLIKE", "ROLLUP", "ROW", "ROWS", "SELECT", "SEMI", "SERDE", "SET", "SETS",
    "SHOW", "SMALLINT", "SORT", "STATISTICS", "STORED", "STRING", "STRUCT", "TABLE", "TABLES",
    "TBLPROPERTIES", "TERMINATED", "TEXTFILE", "THEN", "TIMESTAMP", "TINYINT", "TO", "TRUE",
    "TRUNCATE", "UNBOUNDED", "UNION", "USE", "USING", "VALUES", "VARCHAR", "VIEW", "WHEN", "WHERE",
    "WINDOW", "WITH",
];

/// The tokens of one statement, without spaces and comments.
///
/// Every string is a `SingleQuotedString` with its escapes decoded. Clauses that sqlparser reads
/// only in some of the places where Hive allows them are respelled for [`crate::plan_query`].
pub fn tokenize(sql: &str) -> Result<Vec<TokenWithSpan>> {
    let tokens = tokens::scan(sql)?;
    limits::start(&tokens)?;
    Ok(clauses::respell(tokens)?)
}

/// A parser at the start of one statement.
pub fn parser(sql: &str) -> Result<Parser<'static>> {
    // sqlparser grows the stack when less than this is left, and by default that is less than one
    // level of an unoptimised build takes.
    recursive::set_minimum_stack_size(recursive::get_minimum_stack_size().max(512 << 10));
    let parser = Parser::new(&HiveDialect).with_recursion_limit(MAX_NESTING);
    Ok(parser.with_tokens_with_locations(tokenize(sql)?))
}

/// Reads a query, and stops at the first token that is not part of it.
pub fn parse_query(parser: &mut Parser) -> Result<Box<Query>> {
    let mut query = parser.parse_query().map_err(SqlError::from)?;
    limits::balance_unions(&mut query)?;
    Ok(query)
}

/// Reads a type.
pub fn parse_type(parser: &mut Parser) -> Result<Type> {
    read_type(parser).map_err(|error| SqlError::from(error).into())
}

/// The name that an identifier stands for: Hive ignores case, even between backticks.
pub fn name(ident: &Ident) -> String {
    ident.value.to_lowercase()
}

/// One or more `operands` joined in order, in a tree that is no deeper than it must be.
pub(crate) fn balanced<T>(mut operands: Vec<T>, join: &impl Fn(T, T) -> T) -> T {
    if operands.len() == 1 {
        return operands.remove(0);
    }
    let right = operands.split_off(operands.len().div_ceil(2));
    join(balanced(operands, join), balanced(right, join))
}

fn read_type(parser: &mut Parser) -> Result<Type, ParserError> {
    let start = parser.peek_token();
    let (mut text, mut depth) = (String::new(), 0);
    loop {
        let token = parser.next_token();
        let is_comment = |word: &str| word.eq_ignore_ascii_case("comment");
        match &token.token {
            Token::Lt | Token::LParen => depth += 1,
            Token::Gt | Token::RParen if depth > 0 => depth -= 1,
            Token::Word(word)
                if is_comment(&word.value)
                    && matches!(parser.peek_token_ref().token, Token::SingleQuotedString(_)) =>
            {
                parser.advance_token();
                continue;
            }
            Token::Word(_) => {}
            Token::Colon | Token::Comma | Token::Number(..) if depth > 0 => {}
            _ => return parser.expected("a type", token),
        }
        text += &token.to_string().to_lowercase();
        if text.ends_with("double") {
            let _ = parser.parse_keyword(Keyword::PRECISION);
        }
        if depth == 0 && !matches!(parser.peek_token_ref().token, Token::Lt | Token::LParen) {
            let located = |error| ParserError::ParserError(format!("{error}{}", start.span.start));
            return text.parse().map_err(located);
        }
    }
}
