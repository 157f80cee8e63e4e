//! Plans an outermost `SELECT * FROM relation` with no projection.
//!
//! DataFusion finds each column of a projection by searching its input, in the planner and in most
//! of the optimiser's rules, which takes seconds for thousands of columns.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::logical_expr::{Limit, LogicalPlan};
use datafusion::sql::sqlparser::ast::{Expr, GroupByExpr, Query, SelectItem, SetExpr, Value};

use super::names;
use crate::error::fail;

/// If the rewritten `query` gives one relation's rows as they are, puts a constant in the place of
/// its `*` and returns true. Its plan must then go through [`unwrap`].
pub(super) fn wrap(query: &mut Query) -> bool {
    let SetExpr::Select(select) = &mut *query.body else { return false };
    let whole = matches!(select.projection[..], [SelectItem::Wildcard(_)])
        && matches!(&select.from[..], [only] if only.joins.is_empty())
        && matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty())
        && select.having.is_none()
        && select.distinct.is_none()
        && query.order_by.is_none();
    if whole {
        select.projection = vec![SelectItem::UnnamedExpr(Expr::value(Value::Null))];
    }
    whole
}

/// Removes the constant's projection.
pub(super) fn unwrap(plan: LogicalPlan) -> Result<LogicalPlan> {
    match plan {
        LogicalPlan::Limit(limit) => {
            let input = unwrap(Arc::unwrap_or_clone(limit.input))?.into();
            Ok(LogicalPlan::Limit(Limit { input, ..limit }))
        }
        LogicalPlan::Projection(constant) => {
            let rows = Arc::unwrap_or_clone(constant.input);
            let mut seen = HashSet::new();
            let unique = rows.schema().fields().iter().all(|field| seen.insert(field.name()));
            if unique { Ok(rows) } else { names::publish(rows) }
        }
        other => fail!("a SELECT was planned as {}", other.display()),
    }
}
