//! Rewrites a query's clauses, other than FROM.

use datafusion::error::Result;
use datafusion::sql::sqlparser::ast::SelectItemQualifiedWildcardKind::ObjectName;
use datafusion::sql::sqlparser::ast::{
    AccessExpr, Distinct, Expr, GroupByExpr, GroupByWithModifier, Ident, NamedWindowDefinition,
    OrderBy, OrderByExpr, OrderByKind, Query, Select, SelectItem, SetExpr, Spanned, TableFactor,
    TableWithJoins, Value, ValueWithSpan, WildcardAdditionalOptions,
};
use datafusion::sql::sqlparser::tokenizer::Span;

use super::Rewriter;
use super::from::{lower_case, path};
use super::names::{Prefer, working_name};
use crate::error::fail;
use crate::syntax::{MAX_NESTING, SORT_KEYS, name};
use crate::{SqlError, parse_query, parser};

/// Each key of a CUBE doubles the work.
const MAX_CUBE_KEYS: usize = 12;

/// Each use of a common table copies its plan, so a list of them can double with every one.
const MAX_COPIED_RELATIONS: usize = 10_000;

/// Planning a chain of common tables takes time in the square of its length, or worse.
const MAX_STACKED_QUERIES: usize = 400;

/// A query costs the planner as much stack as this many levels of an expression.
pub(super) const QUERY_DEPTH: usize = 2;

/// The part of a SELECT that an expression is in.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Clause {
    /// FROM, ON and WHERE.
    #[default]
    Rows,
    GroupBy,
    Having,
    /// The SELECT list and ORDER BY.
    Output,
}

/// A query that WITH has named.
pub(super) struct CommonTable {
    pub name: String,
    /// How many relations its plan has.
    pub relations: usize,
    /// How deep it goes, with the common tables that it uses.
    pub depth: usize,
}

/// What names mean in the clause being rewritten.
#[derive(Default)]
pub(super) struct Scope {
    pub clause: Clause,
    pub prefer: Prefer,
    /// The qualifier of each relation in FROM: an alias, `table` or `database.table`.
    pub relations: Vec<Vec<String>>,
    pub group_keys: Vec<Expr>,
    pub windows: Vec<NamedWindowDefinition>,
    /// The columns of `JOIN ... USING`.
    pub shared: Vec<String>,
}

/// Refuses the first of the named clauses that is present.
pub(super) fn refuse(span: Span, clauses: &[(bool, &str)]) -> Result<()> {
    match clauses.iter().find(|(present, _)| *present) {
        Some((_, clause)) => Err(SqlError::unsupported(clause).at(span).into()),
        None => Ok(()),
    }
}

fn blank_query() -> Result<Box<Query>> {
    parse_query(&mut parser("SELECT *")?)
}

/// `SELECT * FROM relation`.
pub(super) fn select_all(relation: TableFactor) -> Result<Box<Query>> {
    let mut query = blank_query()?;
    if let SetExpr::Select(select) = &mut *query.body {
        select.from = vec![TableWithJoins { relation, joins: Vec::new() }];
    }
    Ok(query)
}

/// A query of nothing but `body`.
pub(super) fn query_of(body: SetExpr) -> Result<Query> {
    Ok(Query { body: body.into(), ..*blank_query()? })
}

impl Rewriter<'_> {
    /// The rewritten query is a SELECT, whose columns still have their working names.
    #[recursive::recursive]
    pub(super) fn query(&mut self, query: Query) -> Result<Box<Query>> {
        if self.depth + QUERY_DEPTH > MAX_NESTING {
            return Err(SqlError::new("the query is nested too deeply").into());
        }
        let (outer, common_tables) = (std::mem::take(&mut self.scope), self.common_tables.len());
        self.depth += QUERY_DEPTH;
        self.deepest = self.deepest.max(self.depth);
        let rewritten = self.scoped_query(query.into());
        self.depth -= QUERY_DEPTH;
        self.common_tables.truncate(common_tables);
        self.scope = outer;
        rewritten
    }

    fn scoped_query(&mut self, mut query: Box<Query>) -> Result<Box<Query>> {
        let clauses = [
            (query.fetch.is_some(), "FETCH (write LIMIT)"),
            (!query.locks.is_empty() || query.for_clause.is_some(), "a FOR clause"),
            (query.with.as_ref().is_some_and(|with| with.recursive), "WITH RECURSIVE"),
        ];
        refuse(Span::empty(), &clauses)?;
        for table in query.with.iter_mut().flat_map(|with| &mut with.cte_tables) {
            let definition = std::mem::replace(&mut table.query, blank_query()?);
            table.query = self.common_table(name(&table.alias.name), *definition)?;
            table.alias = lower_case(table.alias.clone());
        }
        let mut order_by = match query.order_by.take().map(|order_by| order_by.kind) {
            Some(OrderByKind::Expressions(keys)) => keys,
            Some(OrderByKind::All(_)) => return Err(SqlError::unsupported("ORDER BY ALL").into()),
            None => Vec::new(),
        };
        // One process has one reducer, so SORT BY is a total order and DISTRIBUTE BY breaks ties.
        let is_mark = |key: &OrderByExpr| matches!(&key.expr, Expr::Value(ValueWithSpan { value: Value::Placeholder(mark), .. }) if mark == SORT_KEYS);
        if let Some(mark) = order_by.iter().position(is_mark) {
            order_by.remove(mark);
            order_by.rotate_left(mark);
        }
        query.body = match *query.body {
            SetExpr::Select(mut select) => {
                self.select(&mut select, &mut order_by)?;
                SetExpr::Select(select).into()
            }
            other => {
                let relation = self.compound(other)?;
                self.order_by(&mut order_by, &[])?;
                select_all(relation)?.body
            }
        };
        if !order_by.is_empty() {
            query.order_by =
                Some(OrderBy { kind: OrderByKind::Expressions(order_by), interpolate: None });
        }
        Ok(query)
    }

    fn common_table(&mut self, name: String, definition: Query) -> Result<Box<Query>> {
        let (sources, outer) = (self.sources.len(), std::mem::take(&mut self.copied_relations));
        let deepest = std::mem::replace(&mut self.deepest, self.depth);
        let query = select_all(self.subquery(definition, None)?)?;
        let depth = std::mem::replace(&mut self.deepest, deepest) - self.depth;
        if depth > MAX_STACKED_QUERIES * QUERY_DEPTH {
            fail!("`{name}` stacks more than {MAX_STACKED_QUERIES} queries on one another");
        }
        let copied = std::mem::replace(&mut self.copied_relations, outer);
        if copied > MAX_COPIED_RELATIONS {
            fail!("`{name}` expands to more than {MAX_COPIED_RELATIONS} tables and subqueries");
        }
        let relations = self.sources.len() - sources + copied;
        self.common_tables.push(CommonTable { name, relations, depth });
        Ok(query)
    }

    fn select(&mut self, select: &mut Select, order_by: &mut [OrderByExpr]) -> Result<()> {
        let span = select.select_token.0.span;
        let clauses = [
            (select.projection.is_empty(), "FROM with no SELECT"),
            (matches!(select.distinct, Some(Distinct::On(_))), "DISTINCT ON"),
            (select.into.is_some(), "SELECT INTO (write CREATE TABLE ... AS)"),
            (select.qualify.is_some(), "QUALIFY"),
        ];
        refuse(span, &clauses)?;
        self.scope.windows = std::mem::take(&mut select.named_window);
        select.from = self.from(std::mem::take(&mut select.from))?.into_iter().collect();
        select.selection = select.selection.take().map(|test| self.expr(test)).transpose()?;
        self.select_table_function(select)?;

        let items = std::mem::take(&mut select.projection);
        let written: Vec<_> =
            items.iter().map_while(|item| item_parts(item).map(|(e, _)| e.clone())).collect();
        self.scope.clause = Clause::GroupBy;
        let group_by = std::mem::replace(&mut select.group_by, GroupByExpr::All(Vec::new()));
        select.group_by =
            GroupByExpr::Expressions(self.group_by(group_by, &written, span)?, Vec::new());
        self.scope.clause = Clause::Output;
        for (position, item) in items.into_iter().enumerate() {
            select.projection.push(self.item(item, position)?);
        }
        (self.scope.clause, self.scope.prefer) = (Clause::Having, Prefer::Output);
        select.having = select.having.take().map(|test| self.expr(test)).transpose()?;
        self.order_by(order_by, &written)
    }

    fn item(&mut self, item: SelectItem, position: usize) -> Result<SelectItem> {
        let Some((expr, alias)) = item_parts(&item) else {
            return self.wildcard(item);
        };
        let own_name = match expr {
            Expr::Identifier(ident) => Some(ident),
            Expr::CompoundIdentifier(path) => path.last(),
            Expr::CompoundFieldAccess { access_chain, .. } => match access_chain.last() {
                Some(AccessExpr::Dot(Expr::Identifier(field))) => Some(field),
                _ => None,
            },
            _ => None,
        };
        let written = alias.or(own_name).map_or_else(|| format!("_c{position}"), name);
        let alias = Ident::with_quote('`', working_name(&written, position));
        match item {
            SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => {
                Ok(SelectItem::ExprWithAlias { expr: self.expr(expr)?, alias })
            }
            other => Ok(other),
        }
    }

    /// `*` as it is, and `t.*` with the whole qualifier of `t`, which DataFusion needs.
    fn wildcard(&self, item: SelectItem) -> Result<SelectItem> {
        let plain = WildcardAdditionalOptions::default();
        match item {
            SelectItem::Wildcard(ref options) if *options == plain => Ok(item),
            SelectItem::QualifiedWildcard(ObjectName(written), options) if options == plain => {
                let (names, known) = (path(&written), &self.scope.relations);
                let Some(found) = known.iter().find(|qualifier| qualifier.ends_with(&names)) else {
                    let error =
                        SqlError::new(format!("FROM has no table `{written}`")).at(written.span());
                    return Err(error.suggest(&names.join("."), known.concat()).into());
                };
                let whole: Vec<_> = found.iter().map(|name| Ident::with_quote('`', name)).collect();
                Ok(SelectItem::QualifiedWildcard(ObjectName(whole.into()), options))
            }
            _ => Err(SqlError::unsupported(format_args!("`{item}`")).at(item.span()).into()),
        }
    }

    /// `items` are the SELECT list's expressions up to its first `*`.
    fn group_by(&mut self, clause: GroupByExpr, items: &[Expr], span: Span) -> Result<Vec<Expr>> {
        let GroupByExpr::Expressions(keys, modifiers) = clause else {
            return Err(SqlError::unsupported("GROUP BY ALL").at(span).into());
        };
        let key = |key: Expr| match position(&key) {
            None => Ok(key),
            Some(number) => items.get(number.wrapping_sub(1)).cloned().ok_or_else(|| {
                SqlError::new(format!("the SELECT list has no expression {number}")).at(key.span())
            }),
        };
        let keys = keys.into_iter().map(key).collect::<Result<Vec<_>, _>>()?;
        let mut known = Vec::new();
        for key in &keys {
            let parts = match key {
                Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) => sets.concat(),
                Expr::Tuple(parts) => parts.clone(),
                _ => vec![key.clone()],
            };
            for part in parts {
                if !known.contains(&part) {
                    known.push(part);
                }
            }
        }
        let each = || known.iter().map(|key| vec![key.clone()]).collect();
        let keys = match &modifiers[..] {
            [] if matches!(keys[..], [Expr::Tuple(_)]) => known.clone(),
            [] => keys,
            [GroupByWithModifier::Rollup] => vec![Expr::Rollup(each())],
            [GroupByWithModifier::Cube] => vec![Expr::Cube(each())],
            [GroupByWithModifier::GroupingSets(sets)] => vec![sets.clone()],
            [.., last] => return Err(SqlError::unsupported(last).at(span).into()),
        };
        let is_huge = |key: &Expr| matches!(key, Expr::Cube(keys) if keys.len() > MAX_CUBE_KEYS);
        refuse(span, &[(keys.iter().any(is_huge), "a CUBE of more than 12 keys")])?;
        self.scope.group_keys = known;
        keys.into_iter().map(|key| self.group_key(key)).collect()
    }

    fn group_key(&mut self, key: Expr) -> Result<Expr> {
        let mut rewrite = |sets: Vec<Vec<Expr>>| -> Result<Vec<_>> {
            sets.into_iter().map(|set| self.exprs(set)).collect()
        };
        Ok(match key {
            Expr::Rollup(sets) => Expr::Rollup(rewrite(sets)?),
            Expr::Cube(sets) => Expr::Cube(rewrite(sets)?),
            Expr::GroupingSets(sets) => Expr::GroupingSets(rewrite(sets)?),
            key => self.expr(key)?,
        })
    }

    /// `items` are the SELECT list's expressions up to its first `*`.
    fn order_by(&mut self, keys: &mut [OrderByExpr], items: &[Expr]) -> Result<()> {
        (self.scope.clause, self.scope.prefer) = (Clause::Output, Prefer::Output);
        for key in keys.iter_mut().filter(|key| position(&key.expr).is_none()) {
            let written = std::mem::replace(&mut key.expr, Expr::value(Value::Null));
            key.expr = match (items.iter().position(|item| *item == written), written) {
                // A bare name means the SELECT item of that name, even if a group's key has it too.
                (_, Expr::Identifier(ident)) if name(&ident) != "grouping__id" => {
                    self.column(vec![ident])
                }
                (Some(index), _) => Expr::value(Value::Number((index + 1).to_string(), false)),
                (None, written) => self.expr(written)?,
            };
        }
        Ok(())
    }
}

fn item_parts(item: &SelectItem) -> Option<(&Expr, Option<&Ident>)> {
    match item {
        SelectItem::UnnamedExpr(expr) => Some((expr, None)),
        SelectItem::ExprWithAlias { expr, alias } => Some((expr, Some(alias))),
        _ => None,
    }
}

/// The position in the SELECT list that a key of GROUP BY or ORDER BY names.
fn position(key: &Expr) -> Option<usize> {
    match key {
        Expr::Value(ValueWithSpan { value: Value::Number(digits, _), .. }) => digits.parse().ok(),
        _ => None,
    }
}
