//! From a query's syntax tree to DataFusion's logical plan.
//!
//! DataFusion's planner resolves names and builds joins, aggregates and windows. It calls an
//! extension for every binary operator and every relation, so the [`Rewriter`] first replaces each
//! expression with a numbered operator and each relation with a numbered placeholder. The numbers
//! lead the [`Binder`] back to what was written, now with planned and typed arguments.

mod binder;
mod depth;
mod expr;
mod form;
mod from;
mod literal;
mod names;
mod not_in;
mod query;
mod relation;
mod session;
mod sorted_input;
mod whole_rows;

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::scalar::ScalarValue;
use datafusion::sql::planner::{PlannerContext, SqlToRel};
use datafusion::sql::sqlparser::ast::{self, Spanned};

pub use names::column_name;
pub use session::session_builder;

use self::binder::{Binder, Site};
use self::query::{CommonTable, Scope};
use self::relation::Source;
use self::session::Extensions;
use crate::SqlError;

/// Where a query's tables come from.
pub trait Catalog {
    /// The table or view named `[table]` or `[database, table]`, in lower case.
    fn relation(&self, name: &[String]) -> Result<Relation>;

    /// The file or folder of `FROM 'path'`.
    fn file(&self, path: &str) -> Result<Relation>;

    /// The value of `current_database()`.
    fn current_database(&self) -> String;
}

/// Something to select from. Its columns have the types of [`crate::field`].
pub enum Relation {
    /// Stored rows.
    Table(Arc<dyn TableProvider>),
    /// A view's query, as [`plan_query`] returns it.
    View(LogicalPlan),
}

/// The unoptimised plan of a query, with Hive's meaning and Hive's column names.
///
/// Take the result's names and types from this plan's schema: optimising it may forget which
/// strings are CHAR or VARCHAR.
pub fn plan_query(
    query: ast::Query,
    catalog: &dyn Catalog,
    state: &SessionState,
) -> Result<LogicalPlan> {
    let mut rewriter = Rewriter::new(Some(catalog));
    let mut query = rewriter.query(query)?;
    let finish = if whole_rows::wrap(&mut query) { whole_rows::unwrap } else { names::publish };
    let extensions = rewriter.finish(state);
    let plan = SqlToRel::new(&extensions).sql_statement_to_plan(ast::Statement::Query(query))?;
    depth::check(&plan)?;
    let rewrite = |node| not_in::rewrite(node)?.transform_data(sorted_input::rewrite);
    finish(plan.transform_up_with_subqueries(rewrite)?.data)
}

/// The value of a constant expression.
pub fn evaluate(expr: ast::Expr, state: &SessionState) -> Result<ScalarValue> {
    let (mut rewriter, span) = (Rewriter::new(None), expr.span());
    let expr = rewriter.expr(expr)?;
    let extensions = rewriter.finish(state);
    let planner = SqlToRel::new(&extensions);
    let expr = planner.sql_to_expr(expr, &DFSchema::empty(), &mut PlannerContext::new())?;
    let expr = ExprSimplifier::new(SimplifyContext::default()).simplify(expr)?;
    Ok(expr.as_literal().cloned().ok_or_else(|| SqlError::new("expected a constant").at(span))?)
}

/// Turns a HiveQL syntax tree into one for DataFusion, and refuses what neither would carry out.
struct Rewriter<'a> {
    catalog: Option<&'a dyn Catalog>,
    /// Nanoseconds since 1970: one value for the whole query.
    now: i128,
    sites: Vec<Site>,
    sources: Vec<Source>,
    /// What WITH has defined at this point.
    common_tables: Vec<CommonTable>,
    /// How many relations the uses of common tables have copied into the plan.
    copied_relations: usize,
    scope: Scope,
    depth: usize,
    /// The greatest depth in the common table being defined, counting those that it uses.
    deepest: usize,
    /// How many scalar subqueries this point is inside.
    scalar_depth: usize,
}

impl<'a> Rewriter<'a> {
    fn new(catalog: Option<&'a dyn Catalog>) -> Self {
        Self {
            catalog,
            now: i128::from(chrono::Utc::now().timestamp_millis()) * 1_000_000,
            sites: Vec::new(),
            sources: Vec::new(),
            common_tables: Vec::new(),
            copied_relations: 0,
            scope: Scope::default(),
            depth: 0,
            deepest: 0,
            scalar_depth: 0,
        }
    }

    fn finish(self, state: &SessionState) -> Extensions<'_> {
        Extensions::new(Binder { sites: self.sites, sources: self.sources }, state)
    }
}
