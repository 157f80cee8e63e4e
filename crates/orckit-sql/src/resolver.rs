//! Finding the tables, views and files that one query names.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use datafusion::common::Column;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use orckit_hive::{Relation, SqlError};
use orckit_table::{Kind, Lock, Snapshot, Table, TableName};

use crate::error::fail;
use crate::scan::{self, Guess, TableScan};
use crate::{Error, Session};

/// Far more than people nest, and few enough to plan quickly.
const MAX_VIEW_DEPTH: usize = 64;
/// Views that each name the one before twice would otherwise take forever.
const MAX_VIEW_USES: usize = 2000;

/// Gives a query one consistent view of the warehouse, from its first table until it is dropped.
pub(crate) struct Resolver<'a> {
    session: &'a Session,
    state: &'a SessionState,
    snapshot: RefCell<Option<Snapshot>>,
    leases: RefCell<Vec<(TableName, Lock)>>,
    /// The views being expanded, each with the database of its unqualified names.
    views: RefCell<Vec<(TableName, String)>>,
    view_uses: Cell<usize>,
    /// The files whose types are still to be confirmed; `None` if they are checked beforehand.
    guesses: RefCell<Option<Vec<Arc<Guess>>>>,
}

impl<'a> Resolver<'a> {
    pub fn new(session: &'a Session, state: &'a SessionState) -> Self {
        let (snapshot, leases, views, view_uses, guesses) = Default::default();
        Self { session, state, snapshot, leases, views, view_uses, guesses }
    }

    /// Lets files have guessed types, which the caller must take and confirm.
    pub fn allow_guesses(&self) {
        self.guesses.replace(Some(Vec::new()));
    }

    pub fn take_guesses(&self) -> Vec<Arc<Guess>> {
        self.guesses.take().unwrap_or_default()
    }

    /// Makes it an error for the query to read `view`, which it is about to define.
    pub fn defining(&self, view: &TableName) {
        self.views.borrow_mut().push((view.clone(), self.session.database.clone()));
    }

    /// What keeps the query's files in place while it runs.
    pub fn take_leases(&self) -> Vec<Lock> {
        self.leases.take().into_iter().map(|(_, lease)| lease).collect()
    }

    fn find(&self, name: &TableName) -> crate::Result<Relation> {
        let warehouse = self.session.warehouse()?;
        if self.snapshot.borrow().is_none() {
            self.snapshot.replace(Some(warehouse.snapshot()?));
        }
        let table = warehouse.catalog().table(name)?;
        if let Kind::View { query, database, selected } = &table.kind {
            return self.expand(&table, query, database, selected).map(Relation::View);
        }
        if self.leases.borrow().iter().all(|(leased, _)| leased != name) {
            self.leases.borrow_mut().push((name.clone(), warehouse.lease(name)?));
        }
        let scan = TableScan::of_table(table, warehouse.clone(), self.session.monitor());
        Ok(Relation::Table(Arc::new(scan)))
    }

    fn expand(
        &self,
        view: &Table,
        query: &str,
        database: &str,
        selected: &[String],
    ) -> crate::Result<LogicalPlan> {
        if self.views.borrow().iter().any(|(name, _)| *name == view.name) {
            fail!("the view {} would read itself", view.name);
        }
        if self.views.borrow().len() > MAX_VIEW_DEPTH {
            fail!("views are nested more than {MAX_VIEW_DEPTH} deep");
        }
        if self.view_uses.replace(self.view_uses.get() + 1) == MAX_VIEW_USES {
            fail!("the query uses views more than {MAX_VIEW_USES} times");
        }
        self.views.borrow_mut().push((view.name.clone(), database.to_owned()));
        let plan = self.plan_view(view, query, selected);
        self.views.borrow_mut().pop();
        // A position would be one in the view's text, not in the statement.
        let cause = |error| SqlError::of(&error).message;
        plan.map_err(|error| {
            Error::Statement(format!("in the view {}: {}", view.name, cause(error)))
        })
    }

    fn plan_view(&self, view: &Table, query: &str, selected: &[String]) -> Result<LogicalPlan> {
        let query = orckit_hive::parse_query(&mut orckit_hive::parser(query)?)?;
        let plan = orckit_hive::plan_query(*query, self, self.state)?;
        // By name, because a `*` in the query takes in the columns added since.
        let columns = view.columns.iter().zip(selected).map(|(column, source)| {
            let found = plan.schema().qualified_field_with_unqualified_name(source)?;
            Ok(Expr::Column(Column::from(found)).alias(&column.name))
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        LogicalPlanBuilder::from(plan).project(columns)?.build()
    }
}

impl orckit_hive::Catalog for Resolver<'_> {
    fn relation(&self, name: &[String]) -> Result<Relation> {
        let name = match name {
            [table] => match table.split_once('.') {
                Some((database, table)) => TableName::new(database, table),
                None => TableName::new(&self.current_database(), table),
            },
            [database, table] => TableName::new(database, table),
            _ => fail!("a table's name has at most two parts: database.table"),
        };
        Ok(self.find(&name.map_err(Error::from)?)?)
    }

    fn file(&self, path: &str) -> Result<Relation> {
        let path = self.session.settings.local_path(path)?;
        // The statement does not show which columns a view names.
        let mut guesses = self.guesses.borrow_mut();
        let guesses = guesses.as_mut().filter(|_| self.views.borrow().is_empty());
        Ok(Relation::Table(scan::of_path(&path, self.session.monitor(), guesses)?))
    }

    fn current_database(&self) -> String {
        self.views.borrow().last().map_or(&self.session.database, |(_, database)| database).clone()
    }
}
