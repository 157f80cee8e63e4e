//! Querying text whose types come from a sample, without first reading it to check them.
//!
//! The query's own scan checks the types. Whatever it has left unchecked is read before a row goes
//! out or a commit is made, and if a guess was wrong the statement starts again.

use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion::Continue};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::sql::sqlparser::ast;
use orckit_io::{Dataset, Scan};

use super::foreign;
use super::source::Batches;
use crate::Monitor;

/// The names, in lower case, of all columns whose types may have shaped a plan.
pub(crate) struct Named(HashSet<String>);

impl Named {
    /// Planning may drop a column because of its type, so the plan alone is not enough.
    pub fn in_query(query: &ast::Query) -> Self {
        let mut names = HashSet::new();
        _ = ast::visit_expressions(query, |expr| {
            let parts = match expr {
                ast::Expr::Identifier(name) => std::slice::from_ref(name),
                ast::Expr::CompoundIdentifier(parts) => parts,
                _ => &[],
            };
            names.extend(parts.iter().map(|part| part.value.to_lowercase()));
            ControlFlow::<()>::Continue(())
        });
        Self(names)
    }

    /// Adds the columns that a `*` stands for.
    pub fn add_plan(&mut self, plan: &LogicalPlan) -> Result<()> {
        let mut add = |expr: &Expr| {
            if let Expr::Column(column) | Expr::OuterReferenceColumn(_, column) = expr {
                self.0.insert(column.name.to_lowercase());
            }
            Ok(Continue)
        };
        plan.apply_with_subqueries(|step| step.apply_expressions(|expr| expr.apply(&mut add)))?;
        Ok(())
    }
}

/// A dataset that a query reads under guessed types.
pub(crate) struct Guess {
    dataset: Arc<Dataset>,
    /// The dataset's names for its columns, and the query's.
    names: Vec<(String, String)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The columns whose types the query relies on.
    needed: BTreeSet<usize>,
    planned: bool,
    /// The columns that scans have read to the end; `None` until one has ended.
    checked: Option<BTreeSet<usize>>,
    failed: bool,
}

impl Guess {
    pub(super) fn new(dataset: Arc<Dataset>, columns: impl Iterator<Item = String>) -> Self {
        let schema = dataset.schema();
        let names = schema.fields().iter().map(|field| field.name().clone()).zip(columns).collect();
        Self { dataset, names, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn rely_on(&self, named: &Named) {
        let is_named = |&column: &usize| named.0.contains(&self.names[column].1.to_lowercase());
        self.state().needed.extend((0..self.names.len()).filter(is_named));
    }

    pub(super) fn plan_scan(&self, projection: &[usize]) {
        let mut state = self.state();
        state.needed.extend(projection);
        state.planned = true;
    }

    /// Every row, with `columns` and after them any others that are still to be checked.
    pub(super) fn scan(self: &Arc<Self>, columns: &[usize]) -> Result<Batches> {
        let (wanted, guess) = (BTreeSet::from_iter(columns.iter().copied()), self.clone());
        let others = &self.state().unchecked() - &wanted;
        let columns = Vec::from_iter(columns.iter().copied().chain(others));
        let names = columns.iter().map(|&column| self.names[column].0.clone());
        let scan = Scan { columns: Some(names.collect()), ..Scan::default() };
        let mut batches = self.dataset.scan(&scan).map_err(foreign)?;
        Ok(Box::new(std::iter::from_fn(move || {
            // Held throughout, so that no other scan can pass under types that this one widens.
            let mut state = guess.state();
            if state.failed {
                return Some(Err(foreign(orckit_io::Error::Widened)));
            }
            let batch = batches.next();
            match batch {
                Some(Ok(_)) => {}
                Some(Err(_)) => state.failed = true,
                None => state.checked.get_or_insert_default().extend(&columns),
            }
            Some(batch?.map_err(foreign))
        })))
    }

    /// Fails unless the types that the query relies on hold for every row.
    pub fn confirm(self: &Arc<Self>, monitor: &Monitor) -> crate::Result<()> {
        let mut state = self.state();
        if !state.planned {
            // The scan was optimised away, but an unnamed column may still be in the result.
            state.needed.extend(0..self.names.len());
        }
        let done = !state.failed && state.checked.is_some() && state.unchecked().is_empty();
        drop(state);
        if !done {
            for batch in self.scan(&[])? {
                batch?;
                monitor.check()?;
            }
        }
        Ok(())
    }
}

impl State {
    fn unchecked(&self) -> BTreeSet<usize> {
        self.checked.as_ref().map_or_else(|| self.needed.clone(), |checked| &self.needed - checked)
    }
}
