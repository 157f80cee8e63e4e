//! Queries run on tables in memory, and compared with what Hive gives.

mod errors;
mod expressions;
mod limits;
mod numbers;
mod plans;
mod queries;

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::Schema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::datasource::MemTable;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_plan::collect;
use datafusion::prelude::SessionConfig;
use orckit_hive::{Catalog, Printer, Recipe, Relation, SqlError};
use tokio::runtime::{Builder, Runtime};

struct Database {
    tables: HashMap<String, Arc<MemTable>>,
    state: SessionState,
    runtime: Runtime,
}

impl Catalog for Database {
    fn relation(&self, name: &[String]) -> Result<Relation> {
        let name = name[name.len() - 1].clone();
        let unknown = || SqlError::new("unknown table").suggest(&name, self.tables.keys());
        Ok(Relation::Table(self.tables.get(&name).ok_or_else(unknown)?.clone()))
    }

    fn file(&self, path: &str) -> Result<Relation> {
        self.relation(&[path.to_owned()])
    }

    fn current_database(&self) -> String {
        "default".to_owned()
    }
}

impl Database {
    fn new() -> Self {
        let config = SessionConfig::new().with_target_partitions(2);
        Self {
            tables: HashMap::new(),
            state: orckit_hive::session_builder(config).build(),
            runtime: Builder::new_current_thread().build().unwrap(),
        }
    }

    /// With the table `emp`.
    fn sample() -> Self {
        let mut database = Self::new();
        database.create(
            "emp",
            "SELECT id, name, dept, cast(pay AS DECIMAL(7,2)) pay, cast(hired AS DATE) hired
             FROM (VALUES (1, 'ann', 'eng', 100, '2020-01-01'), (2, 'bob', 'eng', 80.5, '2020-01-03'),
                          (3, 'cy', 'ops', NULL, '2021-06-30'), (4, 'di', NULL, 70, NULL))
                  v (id, name, dept, pay, hired)",
        );
        database
    }

    /// Stores a query's result as a table, a row to a partition.
    fn create(&mut self, name: &str, sql: &str) {
        let (schema, batches) = self.execute(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
        let fields = schema.fields().iter().map(|field| (**field).clone().with_nullable(true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let rows = batches.iter().flat_map(|batch| {
            let batch = RecordBatch::try_new(schema.clone(), batch.columns().to_vec()).unwrap();
            (0..batch.num_rows()).map(move |row| vec![batch.slice(row, 1)])
        });
        let table = MemTable::try_new(schema.clone(), rows.collect()).unwrap();
        self.tables.insert(name.to_owned(), Arc::new(table));
    }

    fn plan(&self, sql: &str) -> Result<LogicalPlan> {
        let mut parser = orckit_hive::parser(sql)?;
        let query = orckit_hive::parse_query(&mut parser)?;
        assert_eq!(parser.peek_token().to_string(), "EOF", "{sql}");
        orckit_hive::plan_query(*query, self, &self.state)
    }

    fn execute(&self, sql: &str) -> Result<(Schema, Vec<RecordBatch>)> {
        let plan = from_recipes(self.plan(sql)?)?;
        let batches = self.runtime.block_on(async {
            collect(self.state.create_physical_plan(&plan).await?, self.state.task_ctx()).await
        })?;
        Ok((plan.schema().as_arrow().clone(), batches))
    }

    /// What `hive -S` would print, without the last newline; or the error as users see it.
    fn run(&self, sql: &str) -> Result<String, String> {
        let printed = self.execute(sql).and_then(|(schema, batches)| {
            let (printer, mut text) = (Printer::new(&schema), Vec::new());
            batches.iter().try_for_each(|batch| printer.write_rows(batch, &mut text))?;
            text.pop();
            Ok(String::from_utf8_lossy(&text).into_owned())
        });
        printed.map_err(|error| SqlError::of(&error).render(sql, 1))
    }
}

/// The plan with its functions made again as on a cluster, so that every case tests that too.
fn from_recipes(plan: LogicalPlan) -> Result<LogicalPlan> {
    let remake = |mut expr| {
        match &mut expr {
            Expr::ScalarFunction(call) => {
                call.func = Recipe::of_scalar(&call.func).expect("a recipe").scalar()?;
            }
            Expr::AggregateFunction(call) => {
                if let Some(recipe) = Recipe::of_aggregate(&call.func) {
                    call.func = recipe.aggregate()?;
                }
            }
            _ => {}
        }
        Ok(Transformed::yes(expr))
    };
    let remake_all = |step: LogicalPlan| step.map_expressions(|expr| expr.transform_up(remake));
    Ok(plan.transform_up_with_subqueries(remake_all)?.data)
}

/// Fails with every case whose outcome is not the expected text.
fn assert_all<'a>(cases: impl IntoIterator<Item = (&'a str, Result<String, String>, String)>) {
    let wrong = cases.into_iter().filter(|(_, found, expected)| found.as_ref() != Ok(expected));
    let wrong =
        wrong.map(|(case, found, expected)| format!("{case}\n    {found:?}, not {expected:?}"));
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}
