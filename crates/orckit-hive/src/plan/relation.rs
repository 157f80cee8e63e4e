//! Plans the relations whose meaning in Hive is not DataFusion's.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{Column, DFSchema, NullHandling, TableReference, UnnestOptions};
use datafusion::error::Result;
use datafusion::logical_expr::planner::{
    PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning,
};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Union};
use datafusion::sql::sqlparser::ast::{self, SetOperator, TableFactor};
use datafusion::sql::sqlparser::tokenizer::Span;

use super::binder::Binder;
use super::names;
use crate::coerce;
use crate::error::{fail, locate};
use crate::functions::table;
use crate::operand::Operand;
use crate::types::{Kind, STRING};

/// One relation of the query.
#[derive(Debug)]
pub(super) struct Source {
    pub origin: Origin,
    pub span: Span,
}

#[derive(Debug)]
pub(super) enum Origin {
    Table(Box<LogicalPlan>),
    /// A subquery whose columns still have their working names.
    Query(Box<TableFactor>),
    Values(Vec<Vec<ast::Expr>>),
    Combination {
        op: SetOperator,
        all: bool,
        inputs: Vec<TableFactor>,
    },
    LateralView(Box<LateralView>),
}

#[derive(Debug)]
pub(super) struct LateralView {
    pub input: Option<TableFactor>,
    /// Applies to the input.
    pub filter: Option<ast::Expr>,
    pub function: String,
    pub args: Vec<ast::Expr>,
    pub alias: String,
    /// Empty for the function's own names.
    pub columns: Vec<String>,
    pub outer: bool,
}

type Context<'a> = &'a mut dyn RelationPlannerContext;

impl RelationPlanner for Binder {
    #[recursive::recursive]
    fn plan_relation(&self, relation: TableFactor, context: Context) -> Result<RelationPlanning> {
        let TableFactor::TableFunction { expr, alias } = relation else {
            return Ok(RelationPlanning::Original(relation.into()));
        };
        let source = expr.to_string().parse().ok().and_then(|n: usize| self.sources.get(n));
        let Some(Source { origin, span }) = source else { fail!("unknown relation {expr}") };
        let plan = match origin {
            Origin::Table(plan) => Ok((**plan).clone()),
            Origin::Query(query) => context.plan((**query).clone()).and_then(names::publish),
            Origin::Values(rows) => values(rows, context),
            Origin::Combination { op, all, inputs } => combine(*op, *all, inputs, context),
            Origin::LateralView(view) => lateral_view(view, context),
        };
        let planned = PlannedRelation::new(plan.map_err(locate(*span))?, alias);
        Ok(RelationPlanning::Planned(planned.into()))
    }
}

fn operands(exprs: &[ast::Expr], schema: &DFSchema, context: Context) -> Result<Vec<Operand>> {
    exprs
        .iter()
        .map(|expr| Operand::of(context.sql_to_expr(expr.clone(), schema)?, schema))
        .collect()
}

/// The rows with each column converted to the type that its values meet in.
fn align(rows: Vec<Vec<Operand>>, rule: coerce::Rule, what: &str) -> Result<Vec<Vec<Expr>>> {
    let width = rows.first().map_or(0, Vec::len);
    if let Some(odd) = rows.iter().find(|row| row.len() != width) {
        fail!("{what} must have the same number of columns, not {width} and {}", odd.len());
    }
    let common =
        (0..width).map(|column| coerce::common(rows.iter().map(|row| &*row[column].field), rule));
    let common: Vec<Field> = common.collect::<Result<_>>()?;
    let convert = |row: Vec<Operand>| {
        row.into_iter().zip(&common).map(|(value, to)| Ok(value.like(to)?.expr)).collect()
    };
    rows.into_iter().map(convert).collect()
}

fn values(rows: &[Vec<ast::Expr>], context: Context) -> Result<LogicalPlan> {
    /// A double would round exact numbers, and text does not.
    fn lossless(left: &DataType, right: &DataType) -> Result<DataType> {
        let common = coerce::for_values(left, right)?;
        let rounds = matches!(Kind::of(&common), Kind::Float | Kind::Double)
            && (Kind::of(left).is_exact() || Kind::of(right).is_exact());
        Ok(if rounds { STRING } else { common })
    }
    let rows = rows.iter().map(|row| operands(row, &DFSchema::empty(), context));
    let rows = align(rows.collect::<Result<_>>()?, lossless, "the rows of VALUES")?;
    let plan = LogicalPlanBuilder::values(rows)?;
    let columns = plan.schema().columns().into_iter().enumerate();
    plan.project(
        columns.map(|(index, column)| Expr::Column(column).alias(format!("col{}", index + 1))),
    )?
    .build()
}

fn combine(
    op: SetOperator,
    all: bool,
    inputs: &[TableFactor],
    context: Context,
) -> Result<LogicalPlan> {
    let inputs =
        inputs.iter().map(|input| context.plan(input.clone())).collect::<Result<Vec<_>>>()?;
    let names: Vec<_> =
        inputs[0].schema().fields().iter().map(|field| field.name().clone()).collect();
    let columns = |plan: &LogicalPlan| {
        let columns = plan.schema().columns().into_iter();
        columns.map(|column| Operand::of(Expr::Column(column), plan.schema())).collect()
    };
    let rows = inputs.iter().map(columns).collect::<Result<_>>()?;
    let rows = align(rows, coerce::for_values, &format!("the queries of {op}"))?;
    let mut aligned = Vec::new();
    for (index, (input, row)) in inputs.into_iter().zip(rows).enumerate() {
        let named = row.into_iter().zip(&names).map(|(expr, name)| expr.alias(name));
        let input = LogicalPlanBuilder::from(input).project(named)?;
        aligned.push(input.alias(format!("_input{index}"))?.build()?);
    }
    if op == SetOperator::Union {
        let union = Union::try_new_with_loose_types(aligned.into_iter().map(Arc::new).collect())?;
        let union = LogicalPlanBuilder::from(LogicalPlan::Union(union));
        return if all { union.build() } else { union.distinct()?.build() };
    }
    let first = aligned.remove(0);
    aligned.into_iter().try_fold(first, |left, right| match op {
        SetOperator::Intersect => LogicalPlanBuilder::intersect(left, right, false),
        _ => LogicalPlanBuilder::except(left, right, false),
    })
}

fn lateral_view(view: &LateralView, context: Context) -> Result<LogicalPlan> {
    let mut plan = match &view.input {
        Some(input) => LogicalPlanBuilder::from(context.plan(input.clone())?),
        None => LogicalPlanBuilder::empty(true),
    };
    let schema = plan.schema().clone();
    if let Some(filter) = &view.filter {
        plan = plan.filter(context.sql_to_expr(filter.clone(), &schema)?)?;
    }
    let generated = table::generate(&view.function, operands(&view.args, &schema, context)?)?;
    let (own_names, values): (Vec<_>, Vec<_>) = generated.columns.into_iter().unzip();
    let names = if view.columns.is_empty() { &own_names } else { &view.columns };
    if names.len() != values.len() {
        fail!(
            "{} gives {} columns here, but {} are named",
            view.function,
            values.len(),
            names.len()
        );
    }
    let kept = || schema.columns().into_iter().map(Expr::Column);
    let working: Vec<_> = names.iter().map(|name| format!("{}[{name}]", view.alias)).collect();
    let values = values.into_iter().zip(&working).map(|(value, name)| value.expr.alias(name));
    plan = plan.project(kept().chain(values))?;
    let working = working.into_iter().map(Column::new_unqualified);
    if generated.are_lists {
        let nulls =
            if view.outer { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
        let options = UnnestOptions::new().with_null_handling(nulls);
        plan = plan.unnest_columns_with_options(working.clone().collect(), options)?;
    }
    let qualifier = TableReference::bare(&*view.alias);
    let named = working
        .zip(names)
        .map(|(column, name)| Expr::Column(column).alias_qualified(Some(qualifier.clone()), name));
    plan.project(kept().chain(named))?.build()
}
