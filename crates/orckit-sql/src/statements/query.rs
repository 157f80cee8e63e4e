//! Planning and running queries: `SELECT` and `EXPLAIN`.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::display::DisplayableExecutionPlan;
use datafusion::physical_plan::metrics::MetricType;
use datafusion::sql::sqlparser::ast::Query;
use orckit_table::Lock;

use super::Run;
use crate::engine::Job;
use crate::resolver::Resolver;
use crate::scan::{Guess, Named};
use crate::{Error, Monitor, Result, Session};

/// A query whose files are chosen, and stay in place until it is dropped.
pub(super) struct Prepared {
    pub job: Job,
    /// Hive's names and types of the columns, which the optimiser may lose.
    pub fields: Vec<Field>,
    guesses: Vec<Arc<Guess>>,
    _leases: Vec<Lock>,
}

impl Prepared {
    /// Runs the query for `take`, whose work counts only if this succeeds.
    pub fn run(
        &mut self,
        session: &Session,
        take: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let ran = session.engine.run(&self.job, &session.monitor, take);
        ran.map_err(blame(&self.guesses))?;
        confirm(&mut self.guesses, &session.monitor)
    }

    /// Runs the query for `take`, whose work cannot be undone.
    fn stream(
        &mut self,
        session: &Session,
        mut take: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        self.job.irrevocable = true;
        let ran = session.engine.run(&self.job, &session.monitor, |batch| {
            if batch.num_rows() == 0 {
                return Ok(());
            }
            confirm(&mut self.guesses, &session.monitor)?;
            take(batch)
        });
        ran.map_err(blame(&self.guesses))?;
        confirm(&mut self.guesses, &session.monitor)
    }
}

fn confirm(guesses: &mut Vec<Arc<Guess>>, monitor: &Monitor) -> Result<()> {
    guesses.iter().try_for_each(|guess| guess.confirm(monitor)).map_err(blame(guesses))?;
    guesses.clear();
    Ok(())
}

/// While types are guesses, any failure may be theirs. The statement then runs again without.
fn blame(guesses: &[Arc<Guess>]) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Cancelled => error,
        _ if guesses.is_empty() || error.is_out_of_memory() => error,
        _ => orckit_io::Error::Widened.into(),
    }
}

pub(super) fn result_fields(plan: &LogicalPlan) -> Vec<Field> {
    let named = |field: &Field| field.clone().with_name(orckit_hive::column_name(field));
    plan.schema().fields().iter().map(|field| named(field)).collect()
}

fn spilled_bytes(plan: &dyn ExecutionPlan) -> u64 {
    let own = plan.metrics().and_then(|metrics| metrics.spilled_bytes()).unwrap_or(0) as u64;
    own + plan.children().into_iter().map(|child| spilled_bytes(child.as_ref())).sum::<u64>()
}

impl Run<'_> {
    pub(super) fn state(&self) -> Result<SessionState> {
        self.session.engine.state(self.attempt.sparing)
    }

    /// Plans `query`, with whatever `extend` puts on top of it.
    pub(super) fn prepare(
        &self,
        query: Query,
        extend: impl FnOnce(LogicalPlan) -> Result<LogicalPlan>,
    ) -> Result<Prepared> {
        let state = self.state()?;
        let resolver = Resolver::new(self.session, &state);
        if !self.attempt.types_checked && !self.session.engine.is_remote() {
            resolver.allow_guesses();
        }
        let mut named = Named::in_query(&query);
        let plan = orckit_hive::plan_query(query, &resolver, &state);
        let guesses = resolver.take_guesses();
        let optimise = || {
            let plan = extend(plan?)?;
            if !guesses.is_empty() {
                named.add_plan(&plan)?;
                guesses.iter().for_each(|guess| guess.rely_on(&named));
            }
            Ok((self.session.engine.prepare(state.clone(), &plan)?, result_fields(&plan)))
        };
        let (job, fields) = optimise().map_err(blame(&guesses))?;
        Ok(Prepared { job, fields, guesses, _leases: resolver.take_leases() })
    }

    pub(super) fn select(&mut self, query: Query) -> Result<()> {
        let (session, mut prepared) = (self.session, self.prepare(query, Ok)?);
        let planned = prepared.job.plan.schema();
        let fields = prepared.fields.iter().zip(planned.fields()).map(|(field, planned)| {
            field.clone().with_data_type(planned.data_type().clone()).with_nullable(true)
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        prepared.stream(session, |batch| {
            self.emit(&RecordBatch::try_new(schema.clone(), batch.columns().to_vec())?)
        })?;
        match self.outcome.schema {
            Some(_) => Ok(()),
            None => self.emit(&RecordBatch::new_empty(schema)),
        }
    }

    pub(super) fn explain(&mut self, queries: Vec<Query>, analyze: bool) -> Result<()> {
        let mut text = String::new();
        for query in queries {
            let mut prepared = self.prepare(query, Ok)?;
            if analyze {
                prepared.run(self.session, |_| Ok(()))?;
            }
            confirm(&mut prepared.guesses, &self.session.monitor)?;
            let plan = prepared.job.plan.as_ref();
            let display = if analyze {
                DisplayableExecutionPlan::with_metrics(plan)
                    .set_metric_types(vec![MetricType::Summary])
            } else {
                DisplayableExecutionPlan::new(plan)
            };
            text += &display.indent(false).to_string();
            if let bytes @ 1.. = spilled_bytes(plan) {
                text += &format!("Spilled {} to disk.\n", orckit_io::display::bytes(bytes));
            }
        }
        self.reply_lines("plan", text.lines().map(str::to_owned))
    }
}
