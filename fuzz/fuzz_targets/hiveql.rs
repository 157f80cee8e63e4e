//! Any text as a HiveQL script: it is split and parsed, and its queries are planned and optimised.
//! No statement runs, and every table is an empty one in memory.

#![no_main]

use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::Schema;
use datafusion::datasource::empty::EmptyTable;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use libfuzzer_sys::fuzz_target;
use orckit_fuzz::choices::{Choices, rarely};
use orckit_sql::hive::{self, Catalog, Relation, SqlError};
use orckit_sql::{queries_of, split_script};

static STATE: LazyLock<SessionState> =
    LazyLock::new(|| hive::session_builder(Default::default()).build());
static TABLE: LazyLock<Arc<EmptyTable>> = LazyLock::new(|| {
    let columns = orckit_core::parse_schema(orckit_fuzz::SQL_COLUMNS).unwrap();
    let fields: Vec<_> = columns.iter().map(|(name, ty)| hive::field(name, ty)).collect();
    Arc::new(EmptyTable::new(Arc::new(Schema::new(fields))))
});

/// Every name and every path leads to the same table.
struct OneTable;

impl Catalog for OneTable {
    fn relation(&self, _: &[String]) -> Result<Relation> {
        Ok(Relation::Table(TABLE.clone()))
    }

    fn file(&self, _: &str) -> Result<Relation> {
        self.relation(&[])
    }

    fn current_database(&self) -> String {
        "default".to_owned()
    }
}

fuzz_target!(init: orckit_fuzz::use_one_thread(), |input: &[u8]| {
    let (mut choices, script) = Choices::split(input, 4);
    // A repeated span makes the long chains and the deep nesting that exhaust a stack.
    let len = if rarely(input, 64) { 2000 } else { 0 };
    let script = choices.stretch(script, len);
    for statement in split_script(&String::from_utf8_lossy(&script)).iter().take(4) {
        if let Err(error) = plan(statement.text) {
            std::hint::black_box(SqlError::of(&error).render(statement.text, 1));
        }
    }
});

fn plan(sql: &str) -> Result<()> {
    for query in queries_of(sql)? {
        STATE.optimize(&hive::plan_query(query, &OneTable, &STATE)?)?;
    }
    Ok(())
}
