//! Gives each expression its Hive meaning, once DataFusion has planned its parts.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::{DataType, Field};

use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Column, DFSchema, TableReference};
use datafusion::error::Result;
use datafusion::logical_expr::expr::InSubquery;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, ScalarUDF, Volatility, lit};
use datafusion::sql::sqlparser::ast::BinaryOperator;
use datafusion::sql::sqlparser::tokenizer::Span;
use orckit_core::Type;

use super::names::{self, Prefer};
use super::relation::Source;
use crate::coerce;
use crate::error::{fail, locate};
use crate::functions::{self, Call, Function};
use crate::kernel::Kernel;
use crate::operand::Operand;

/// The function that carries a call's arguments to the [`Binder`].
pub(super) const ARGUMENTS: &str = "arguments";
/// The aggregate that carries a call's arguments and window to the [`Binder`].
pub(super) const WINDOW: &str = "count";

pub(super) fn arguments() -> Arc<ScalarUDF> {
    static CARRIER: LazyLock<Arc<ScalarUDF>> = LazyLock::new(|| {
        let field = Field::new(ARGUMENTS, DataType::Null, true);
        Arc::new(Kernel::new(field, Volatility::Volatile, |_| fail!("a call was not bound")).into())
    });
    CARRIER.clone()
}

/// One expression of the query.
#[derive(Debug)]
pub(super) struct Site {
    pub operation: Operation,
    pub span: Span,
}

#[derive(Debug)]
pub(super) enum Operation {
    Constant(Operand),
    /// A column, perhaps with the names of fields after it.
    Column {
        written: String,
        prefer: Prefer,
        shared: bool,
    },
    Call {
        name: &'static str,
        function: &'static Function,
        distinct: bool,
    },
    Cast(Type),
    InSubquery,
}

#[derive(Debug)]
pub(super) struct Binder {
    pub sites: Vec<Site>,
    pub sources: Vec<Source>,
}

impl Binder {
    /// Operators such as BETWEEN name an operand twice, so nested ones double at every level.
    fn check_growth(&self, expr: &Expr) -> Result<()> {
        let mut allowed = 10_000 + 16 * self.sites.len();
        let is_spent = |_: &Expr| {
            allowed -= 1;
            Ok(allowed == 0)
        };
        if expr.exists(is_spent)? {
            fail!("the expression grows too large: compute its inner part in a subquery");
        }
        Ok(())
    }
}

impl ExprPlanner for Binder {
    fn plan_binary_op(
        &self,
        raw: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        let site = match &raw.op {
            BinaryOperator::Custom(number) => {
                number.parse().ok().and_then(|n: usize| self.sites.get(n))
            }
            _ => None,
        };
        let Some(site) = site else { return Ok(PlannerResult::Original(raw)) };
        let bound = bind(&site.operation, raw.left, schema).map_err(locate(site.span))?;
        self.check_growth(&bound.expr).map_err(locate(site.span))?;
        Ok(PlannerResult::Planned(bound.expr))
    }

    fn plan_compound_identifier(
        &self,
        field: &Field,
        qualifier: Option<&TableReference>,
        nested: &[String],
    ) -> Result<PlannerResult<Vec<Expr>>> {
        // DataFusion would discard an error from here, so the fields are looked up in `bind`.
        let column = Expr::Column(Column::from((qualifier, field)));
        let path = std::iter::once(column).chain(nested.iter().map(lit));
        Ok(PlannerResult::Planned(arguments().call(path.collect())))
    }
}

fn bind(operation: &Operation, carried: Expr, schema: &DFSchema) -> Result<Operand> {
    let typed = |args: Vec<Expr>| -> Result<Vec<Operand>> {
        args.into_iter().map(|arg| Operand::of(arg, schema)).collect()
    };
    match (operation, carried) {
        (Operation::Constant(constant), _) => Ok(constant.clone()),
        (Operation::Column { written, prefer, shared }, Expr::Column(found)) => {
            let column = names::resolve(found, written, *prefer, *shared, schema)?;
            Operand::of(Expr::Column(column), schema)
        }
        (Operation::Column { .. }, Expr::ScalarFunction(path)) => {
            let path = typed(path.args)?;
            path[1..].iter().try_fold(path[0].clone(), |parent, name| {
                functions::apply(".", vec![parent, name.clone()])
            })
        }
        (&Operation::Call { name, function, distinct }, Expr::ScalarFunction(call)) => {
            function.bind(Call { name, args: typed(call.args)?, distinct, window: None })
        }
        (&Operation::Call { name, function, distinct }, Expr::WindowFunction(mut call)) => {
            let args = typed(std::mem::take(&mut call.params.args))?;
            let window = Some(functions::window::prepare(call.params, schema)?);
            function.bind(Call { name, args, distinct, window })
        }
        (Operation::Cast(to), value) => Operand::of(value, schema)?.cast(to),
        (Operation::InSubquery, Expr::InSubquery(test)) => in_subquery(test, schema),
        (_, outer_column) => Operand::of(outer_column, schema),
    }
}

/// `x IN (SELECT ...)` with both sides converted to the type of their comparison.
fn in_subquery(mut test: InSubquery, schema: &DFSchema) -> Result<Operand> {
    let plan = test.subquery.subquery.clone();
    let sought = Operand::of(*test.expr, schema)?;
    let offered =
        Operand::of(Expr::Column(plan.schema().qualified_field(0).into()), plan.schema())?;
    let common = coerce::for_comparison(sought.data_type(), offered.data_type())?;
    let converted = offered.convert(&common)?.expr.alias("offered value");
    test.subquery.subquery = LogicalPlanBuilder::from(plan).project([converted])?.build()?.into();
    test.expr = sought.convert(&common)?.expr.into();
    Ok(Operand::boolean(Expr::InSubquery(test)))
}
