//! Keeps a statement from exhausting the stack or the clock.
//!
//! sqlparser limits how deeply it recurses, but not in types. It also builds chains in a loop,
//! while cloning and printing its trees recurses, and it may parse a failing text again and again.

use std::cell::Cell;
use std::ops::ControlFlow::{self, Break, Continue};

use datafusion::sql::sqlparser::ast::{
    Expr, Query, SetExpr, SetOperator, SetQuantifier, Values, Visit, VisitMut, Visitor, VisitorMut,
};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};
use orckit_core::MAX_DEPTH;

use super::{MAX_NESTING, balanced};
use crate::SqlError;

thread_local! {
    /// How many operands this thread's statement has started, and the furthest token reached.
    /// A dialect has no state of its own.
    static EFFORT: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

/// Starts a statement, and refuses brackets that nest deeper than any query or type may.
pub(super) fn start(tokens: &[TokenWithSpan]) -> Result<(), SqlError> {
    EFFORT.set((0, 0));
    let (mut parentheses, mut arrays) = (0usize, 0);
    for token in tokens {
        match &token.token {
            Token::Word(word) if word.keyword == Keyword::ARRAY => arrays += 1,
            Token::Lt => {}
            Token::LParen => parentheses += 1,
            Token::RParen => (parentheses, arrays) = (parentheses.saturating_sub(1), 0),
            _ => arrays = 0,
        }
        if parentheses > 2 * MAX_NESTING || arrays > 2 * MAX_DEPTH {
            return Err(SqlError::from(ParserError::RecursionLimitExceeded).at(token.span));
        }
    }
    Ok(())
}

/// Counts an operand, and fails once the same ones have been read far too often.
pub(super) fn count_operand(parser: &Parser) -> Result<(), ParserError> {
    let (operands, furthest) = EFFORT.get();
    EFFORT.set((operands + 1, furthest.max(parser.index())));
    // Only this error makes sqlparser give up, rather than try another reading.
    if operands > 10_000 + 16 * furthest {
        Err(ParserError::RecursionLimitExceeded)
    } else {
        Ok(())
    }
}

/// How deep the tree of an operator's left operand is.
#[derive(Default)]
pub(super) struct Depth {
    current: usize,
    expressions: usize,
    set_operations: usize,
}

impl Depth {
    pub fn of(operand: &Expr) -> Self {
        let mut depth = Self::default();
        _ = Visit::visit(operand, &mut depth);
        depth
    }

    /// Whether it has a chain of any operators, such as `IS NULL`, that no query may have.
    pub fn is_excessive(&self) -> bool {
        self.expressions > 2 * MAX_NESTING
    }

    pub fn can_be_cloned(&self) -> bool {
        self.set_operations <= MAX_NESTING
    }
}

impl Visitor for Depth {
    type Break = ();

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.current += 1;
        self.expressions = self.expressions.max(self.current);
        Continue(())
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.current -= 1;
        Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let spine = std::iter::successors(Some(&*query.body), |body| match body {
            SetExpr::SetOperation { left, .. } => Some(left),
            _ => None,
        });
        self.set_operations = self.set_operations.max(spine.count());
        Continue(())
    }
}

/// Makes every chain of UNION in `query` a shallow tree, and refuses other long chains.
pub(super) fn balance_unions(query: &mut Query) -> Result<(), SqlError> {
    struct Balancer;
    impl VisitorMut for Balancer {
        type Break = SqlError;

        fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<SqlError> {
            let nothing = Values { explicit_row: false, value_keyword: false, rows: Vec::new() };
            let body = std::mem::replace(&mut *query.body, SetExpr::Values(nothing));
            shallow(body, 0).map_or_else(Break, |body| {
                *query.body = body;
                Continue(())
            })
        }
    }
    VisitMut::visit(query, &mut Balancer).break_value().map_or(Ok(()), Err)
}

#[recursive::recursive]
fn shallow(body: SetExpr, depth: usize) -> Result<SetExpr, SqlError> {
    let SetExpr::SetOperation { op, set_quantifier, .. } = body else { return Ok(body) };
    let operands = set_operands(body, op, set_quantifier);
    let is_union = op == SetOperator::Union;
    let depth = depth + if is_union { 1 } else { operands.len() - 1 };
    if depth > MAX_NESTING {
        return Err(SqlError::new(format!("a chain may have at most {MAX_NESTING} operators")));
    }
    let operands = operands.into_iter().map(|operand| shallow(operand, depth));
    let mut operands = operands.collect::<Result<Vec<_>, _>>()?;
    let join = |left: SetExpr, right: SetExpr| SetExpr::SetOperation {
        left: left.into(),
        op,
        set_quantifier,
        right: right.into(),
    };
    if is_union {
        return Ok(balanced(operands, &join));
    }
    let first = operands.remove(0);
    Ok(operands.into_iter().fold(first, join))
}

/// The queries of `a op b op c ...`, in order, whatever the shape of its tree. Parentheses make
/// a node of another kind, so they are respected.
pub(crate) fn set_operands(
    chain: SetExpr,
    operator: SetOperator,
    quantifier: SetQuantifier,
) -> Vec<SetExpr> {
    let (mut operands, mut pending) = (Vec::new(), vec![chain]);
    while let Some(next) = pending.pop() {
        match next {
            SetExpr::SetOperation { left, op, set_quantifier, right }
                if (op, set_quantifier) == (operator, quantifier) =>
            {
                pending.extend([*right, *left]);
            }
            operand => operands.push(operand),
        }
    }
    operands
}
