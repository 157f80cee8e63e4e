//! Rewrites FROM clauses, set operations and VALUES.

use datafusion::common::TableReference;
use datafusion::datasource::provider_as_source;
use datafusion::error::Result;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{
    Expr, GroupByExpr, Ident, Join, JoinConstraint, JoinOperator, ObjectName, Query, Select,
    SelectItem, SelectItemQualifiedWildcardKind, SetExpr, SetOperator, SetQuantifier, Spanned,
    TableAlias, TableFactor, TableWithJoins, UnaryOperator, Value, Values,
    WildcardAdditionalOptions,
};
use datafusion::sql::sqlparser::tokenizer::Span;

use super::expr::{arguments, plain_arguments};
use super::form::string;
use super::query::{QUERY_DEPTH, query_of, refuse};
use super::relation::{LateralView, Origin, Source};
use super::{Relation, Rewriter};
use crate::SqlError;
use crate::error::{fail, locate};
use crate::functions::table::is_table_function;
use crate::syntax::{MAX_NESTING, name, set_operands};

/// The alias of the table function in `SELECT explode(x)`.
const GENERATED: &str = "_generated";

/// Each join or lateral view puts those before it one level deeper in the plan.
const MAX_RELATIONS: usize = 1000;

impl Rewriter<'_> {
    /// The numbered relation that leads the binder to `origin`.
    fn source(&mut self, origin: Origin, alias: Option<TableAlias>, span: Span) -> TableFactor {
        let expr = Expr::value(Value::Number(self.sources.len().to_string(), false));
        self.sources.push(Source { origin, span });
        TableFactor::TableFunction { expr, alias: alias.map(lower_case) }
    }

    /// A relation that has no name gets one, so that only SELECT items are without a qualifier.
    fn anonymous(&self) -> TableAlias {
        let name = Ident::new(format!("_subquery{}", self.sources.len()));
        TableAlias { explicit: true, name, columns: Vec::new(), at: None }
    }

    pub(super) fn subquery(
        &mut self,
        query: Query,
        alias: Option<TableAlias>,
    ) -> Result<TableFactor> {
        let subquery = self.query(query)?;
        let derived = TableFactor::Derived { lateral: false, subquery, alias: None, sample: None };
        let alias = alias.unwrap_or_else(|| self.anonymous());
        let span = alias.name.span;
        Ok(self.source(Origin::Query(derived.into()), Some(alias), span))
    }

    /// A query's body that is no plain SELECT, as a relation.
    pub(super) fn compound(&mut self, body: SetExpr) -> Result<TableFactor> {
        let first_site = self.sites.len();
        let origin = match body {
            SetExpr::Query(query) => return self.subquery(*query, None),
            SetExpr::Values(values) => Origin::Values(self.values(values)?),
            SetExpr::SetOperation { op, set_quantifier, .. } => {
                let all = set_quantifier == SetQuantifier::All;
                let plain = matches!(set_quantifier, SetQuantifier::Distinct | SetQuantifier::None);
                if !(plain || (all && op == SetOperator::Union)) {
                    let error = SqlError::unsupported(format_args!("{op} {set_quantifier}"));
                    return Err(error.at(body.span()).into());
                }
                let inputs = set_operands(body, op, set_quantifier).into_iter();
                let inputs = inputs.map(|input| self.subquery(query_of(input)?, None));
                Origin::Combination { op, all, inputs: inputs.collect::<Result<_>>()? }
            }
            other => return Err(SqlError::new("expected a query").at(other.span()).into()),
        };
        let (alias, span) = (self.anonymous(), self.start(first_site));
        Ok(self.source(origin, Some(alias), span))
    }

    fn values(&mut self, values: Values) -> Result<Vec<Vec<Expr>>> {
        // Hive holds VALUES as text, so `1.50` reaches a STRING column as it was written.
        let keeps_text = self.depth == QUERY_DEPTH;
        let cell = |cell: Expr| match fraction_text(&cell) {
            Some(text) if keeps_text => string(text),
            _ => cell,
        };
        let rows = values.rows.into_iter();
        rows.map(|row| self.exprs(row.content.into_iter().map(cell).collect())).collect()
    }

    /// All of FROM as one chain: in Hive a comma binds as tightly as JOIN.
    pub(super) fn from(&mut self, tables: Vec<TableWithJoins>) -> Result<Option<TableWithJoins>> {
        let mut steps = tables.into_iter().flat_map(|TableWithJoins { relation, joins }| {
            let join_operator = JoinOperator::CrossJoin(JoinConstraint::None);
            std::iter::once(Join { relation, global: false, join_operator }).chain(joins)
        });
        let Some(first) = steps.next() else { return Ok(None) };
        let mut chain = alone(self.relation(first.relation)?);
        let mut views = 0;
        for (before, mut join) in (1..).zip(steps) {
            use JoinOperator::*;
            if before == MAX_RELATIONS {
                fail!("FROM may have at most {MAX_RELATIONS} tables");
            }
            match &mut join.join_operator {
                CrossApply | OuterApply if views == MAX_NESTING => {
                    fail!("FROM may have at most {MAX_NESTING} lateral views");
                }
                CrossApply | OuterApply => {
                    views += 1;
                    let outer = join.join_operator == OuterApply;
                    chain = alone(self.lateral_view(chain, join.relation, outer)?);
                    continue;
                }
                Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on)
                | FullOuter(on) | LeftSemi(on) | LeftAnti(on) | CrossJoin(on) => match on {
                    JoinConstraint::On(test) => {
                        *test = self.expr(std::mem::replace(test, Expr::value(Value::Null)))?;
                    }
                    JoinConstraint::Using(columns) => {
                        self.scope.shared.extend(columns.iter().flat_map(path));
                    }
                    JoinConstraint::Natural => {
                        refuse(join.relation.span(), &[(true, "NATURAL JOIN")])?
                    }
                    JoinConstraint::None => {}
                },
                _ => refuse(join.relation.span(), &[(true, "this kind of join")])?,
            }
            join.relation = self.relation(join.relation)?;
            chain.joins.push(join);
        }
        Ok(Some(chain))
    }

    /// Notes the name by which the query may refer to a relation.
    fn introduce(&mut self, relation: &TableFactor) -> Result<()> {
        let (qualifier, span) = match relation {
            TableFactor::Table { alias: Some(alias), .. }
            | TableFactor::Derived { alias: Some(alias), .. } => {
                (vec![name(&alias.name)], alias.name.span)
            }
            TableFactor::Table { name, .. } => (path(name), name.span()),
            _ => return Ok(()),
        };
        if self.scope.relations.contains(&qualifier) {
            let error =
                SqlError::new(format!("FROM has two tables named `{}`", qualifier.join(".")));
            return Err(error.at(span).hint("give each an alias of its own").into());
        }
        self.scope.relations.push(qualifier);
        Ok(())
    }

    fn relation(&mut self, relation: TableFactor) -> Result<TableFactor> {
        self.introduce(&relation)?;
        match relation {
            TableFactor::Table {
                name,
                alias,
                args: None,
                sample,
                with_hints,
                partitions,
                with_ordinality,
                ..
            } => {
                let span = name.span();
                let decorated = with_ordinality || !with_hints.is_empty() || !partitions.is_empty();
                refuse(span, &[(sample.is_some(), "TABLESAMPLE"), (decorated, "a table hint")])?;
                let written = path(&name);
                let common = self.common_tables.iter().rfind(|table| written == [&*table.name]);
                if let Some(table) = common {
                    self.copied_relations += table.relations;
                    self.deepest = self.deepest.max(self.depth + table.depth);
                    let name = ObjectName::from(vec![Ident::with_quote('`', &table.name)]);
                    return Ok(TableFactor::Table {
                        name,
                        alias: alias.map(lower_case),
                        args: None,
                        with_hints,
                        version: None,
                        with_ordinality,
                        partitions,
                        json_path: None,
                        sample,
                        index_hints: Vec::new(),
                    });
                }
                let plan = self.table(&name).map_err(locate(span))?;
                Ok(self.source(Origin::Table(plan.into()), alias, span))
            }
            TableFactor::Derived { lateral: false, subquery, alias, sample: None } => {
                self.subquery(*subquery, alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                let joined = self.from(vec![*table_with_joins])?;
                joined.map(nested).ok_or_else(|| SqlError::new("expected a table").into())
            }
            other => {
                Err(SqlError::unsupported(format_args!("FROM {other}")).at(other.span()).into())
            }
        }
    }

    fn table(&self, written: &ObjectName) -> Result<LogicalPlan> {
        let catalog = self.catalog.ok_or_else(|| SqlError::new("expected a constant"))?;
        let file = written.0[0].as_ident().filter(|ident| ident.quote_style == Some('\''));
        let names = path(written);
        let (relation, reference) = match (file, &names[..]) {
            (Some(file), [_]) => (catalog.file(&file.value)?, TableReference::bare(&*file.value)),
            (_, [table]) => (catalog.relation(&names)?, TableReference::bare(&**table)),
            (_, [database, table]) => {
                (catalog.relation(&names)?, TableReference::partial(&**database, &**table))
            }
            _ => return Err(SqlError::new("expected `table` or `database.table`").into()),
        };
        match relation {
            Relation::Table(table) => {
                LogicalPlanBuilder::scan(reference, provider_as_source(table), None)?.build()
            }
            Relation::View(plan) => LogicalPlanBuilder::from(plan).alias(reference)?.build(),
        }
    }

    fn lateral_view(
        &mut self,
        input: TableWithJoins,
        view: TableFactor,
        outer: bool,
    ) -> Result<TableFactor> {
        self.introduce(&view)?;
        let span = view.span();
        let TableFactor::Table { name: function, args: Some(args), alias: Some(alias), .. } = view
        else {
            let message = "expected `LATERAL VIEW function(...) alias AS column, ...`";
            return Err(SqlError::new(message).at(span).into());
        };
        let view = LateralView {
            input: Some(nested(input)),
            filter: None,
            function: path(&function).join("."),
            args: self.exprs(plain_arguments(args.args).map_err(|error| error.at(span))?)?,
            alias: name(&alias.name),
            columns: alias.columns.iter().map(|column| name(&column.name)).collect(),
            outer,
        };
        Ok(self.source(Origin::LateralView(view.into()), None, function.span()))
    }

    /// Turns `SELECT explode(x) FROM ... WHERE ...`, with both clauses rewritten already, into a
    /// lateral view.
    pub(super) fn select_table_function(&mut self, select: &mut Select) -> Result<()> {
        let (call, columns) = match &select.projection[..] {
            [SelectItem::UnnamedExpr(Expr::Function(call))] => (call, Vec::new()),
            [SelectItem::ExprWithAlias { expr: Expr::Function(call), alias }] => {
                (call, vec![name(alias)])
            }
            [SelectItem::ExprWithAliases { expr: Expr::Function(call), aliases }] => {
                (call, aliases.iter().map(name).collect())
            }
            _ => return Ok(()),
        };
        let (function, span) = (path(&call.name).join("."), call.name.span());
        if !is_table_function(&function) {
            return Ok(());
        }
        let grouped = select.group_by != GroupByExpr::Expressions(Vec::new(), Vec::new());
        refuse(
            span,
            &[(grouped || call.over.is_some(), "GROUP BY or OVER with a table function")],
        )?;
        let args = arguments(&function, call.args.clone()).map_err(|error| error.at(span))?;
        let view = LateralView {
            input: select.from.pop().map(nested),
            filter: select.selection.take(),
            function,
            args: self.exprs(args)?,
            alias: GENERATED.to_owned(),
            columns,
            outer: false,
        };
        select.from = vec![alone(self.source(Origin::LateralView(view.into()), None, span))];
        self.scope.relations = vec![vec![GENERATED.to_owned()]];
        let generated =
            SelectItemQualifiedWildcardKind::ObjectName(vec![Ident::new(GENERATED)].into());
        select.projection =
            vec![SelectItem::QualifiedWildcard(generated, WildcardAdditionalOptions::default())];
        Ok(())
    }
}

pub(super) fn path(object: &ObjectName) -> Vec<String> {
    object.0.iter().filter_map(|part| part.as_ident()).map(name).collect()
}

/// DataFusion keeps the case of a quoted name, and Hive does not.
pub(super) fn lower_case(mut alias: TableAlias) -> TableAlias {
    let columns = alias.columns.iter_mut().map(|column| &mut column.name);
    for ident in columns.chain([&mut alias.name]) {
        ident.value = name(ident);
    }
    alias
}

fn alone(relation: TableFactor) -> TableWithJoins {
    TableWithJoins { relation, joins: Vec::new() }
}

fn nested(tables: TableWithJoins) -> TableFactor {
    TableFactor::NestedJoin { table_with_joins: tables.into(), alias: None }
}

/// The text of a literal with a point and no suffix.
fn fraction_text(expr: &Expr) -> Option<String> {
    match expr {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } if matches!(**expr, Expr::Value(_)) => {
            Some(format!("-{}", fraction_text(expr)?))
        }
        Expr::Value(value) => match &value.value {
            Value::Number(text, _) if text.contains('.') && !text.ends_with('D') => {
                Some(text.clone())
            }
            _ => None,
        },
        _ => None,
    }
}
