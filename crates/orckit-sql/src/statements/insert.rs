//! `INSERT`, and the writing half of `CREATE TABLE AS`.

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::Column as PlanColumn;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::scalar::ScalarValue;
use datafusion::sql::sqlparser::ast::Query;
use orckit_table::{Column, Commit, DEFAULT_DATABASE, Disposal, Kind, Partition, Table, TableName};

use super::query::Prepared;
use super::{Run, record_change};
use crate::error::{Error, Result, fail};
use crate::partitions::Partitions;
use crate::sink::{Sink, stored};
use crate::storage;
use crate::syntax::{Insert, Storage, Target};

/// What the switch must do for one branch of an insert.
enum Written {
    Table { table: Table, partitions: Vec<Partition>, overwrite: bool },
    Directory(Table),
    Nothing,
}

impl Run<'_> {
    /// Every branch reads the tables as they were, and all commit together.
    pub(super) fn insert(&mut self, inserts: Vec<Insert>) -> Result<()> {
        let names = inserts.iter().map(|insert| match &insert.target {
            Target::Table { name, .. } => Ok(name.clone()),
            Target::Directory { .. } => directory_name(),
        });
        self.lock(&names.collect::<Result<Vec<_>>>()?)?;
        self.outcome.rows_written = Some(0);
        let mut commit = self.warehouse()?.begin();
        let written = inserts.into_iter().map(|insert| self.write_branch(insert, &mut commit));
        let written = written.collect::<Result<Vec<_>>>()?;
        self.session.monitor.check()?;
        commit.finish(|switch| {
            written.iter().try_for_each(|written| match written {
                Written::Table { table, partitions, overwrite } => {
                    record_change(switch, table, partitions, *overwrite)
                }
                Written::Directory(table) => {
                    Ok(switch.clear(&table.name, &table.location, Disposal::Trash)?)
                }
                Written::Nothing => Ok(()),
            })
        })
    }

    fn write_branch(&mut self, insert: Insert, commit: &mut Commit) -> Result<Written> {
        let (name, spec, listed, if_not_exists) = match insert.target {
            Target::Table { name, partition, columns, if_not_exists } => {
                (name, partition, columns, if_not_exists)
            }
            Target::Directory { path, local, storage: Storage { format, serde_properties } } => {
                let location = self.warehouse()?.location(&self.path(&path, local)?)?;
                let mut table = Table::new(directory_name()?, Kind::External, location);
                (table.format, table.serde_properties) =
                    (format.unwrap_or_default(), serde_properties);
                self.write_new(&mut table, *insert.query, commit)?;
                return Ok(Written::Directory(table));
            }
        };
        let table = self.stored_table(&name)?;
        let known = self.partitions(&table)?;
        let selection = self.selection(&table, spec)?;
        if if_not_exists && known.find(&table, &selection.partition(&table)?)?.is_some() {
            return Ok(Written::Nothing);
        }
        let fixed = selection.fixed_values(&table)?;
        if fixed.iter().any(Option::is_none) {
            self.session.settings.check_dynamic_partitions(fixed.iter().any(Option::is_some))?;
        }
        let open = table.partition_columns.iter().zip(&fixed).filter(|(_, value)| value.is_none());
        let targets: Vec<_> = table.columns.iter().chain(open.map(|(column, _)| column)).collect();
        let prepared =
            self.prepare(*insert.query, |plan| self.fit(plan, &table, &targets, &listed))?;
        let partitions = self.write(prepared, &table, &known, fixed, commit)?;
        Ok(Written::Table { table, partitions, overwrite: insert.overwrite })
    }

    /// Gives `table` the columns of `query`, and writes the query's rows into its folder.
    pub(super) fn write_new(
        &mut self,
        table: &mut Table,
        query: Query,
        commit: &mut Commit,
    ) -> Result<()> {
        let prepared = self.prepare(query, |plan| {
            let fields = super::query::result_fields(&plan);
            let column =
                |field: &Field| Ok(Column::new(field.name(), orckit_hive::type_of(field)?));
            table.columns = fields.iter().map(column).collect::<Result<_>>()?;
            table.check()?;
            storage::validate(table)?;
            self.fit(plan, table, &Vec::from_iter(&table.columns), &[])
        })?;
        self.write(prepared, table, &Partitions::new(table, Vec::new())?, Vec::new(), commit)?;
        Ok(())
    }

    /// Makes the columns of `plan` those of `targets`: by position, or by the names `listed`.
    fn fit(
        &self,
        plan: LogicalPlan,
        table: &Table,
        targets: &[&Column],
        listed: &[String],
    ) -> Result<LogicalPlan> {
        let names = targets.iter().map(|column| column.name.as_str());
        for (index, name) in listed.iter().enumerate() {
            orckit_core::find_column(names.clone(), name).map_err(orckit_io::Error::from)?;
            if listed[..index].contains(name) {
                fail!("the column `{name}` is listed twice");
            }
        }
        let filled: Vec<_> = match listed {
            [] => names.collect(),
            _ => listed.iter().map(String::as_str).collect(),
        };
        let given = plan.schema().fields().len();
        if given != filled.len() {
            let (name, wanted, filled) = (&table.name, filled.len(), filled.join(", "));
            fail!("the insert gives {given} columns, but {name} takes {wanted}: {filled}");
        }
        let null = Field::new("null", DataType::Null, true);
        let values = targets.iter().enumerate().map(|(index, column)| {
            let source = match listed {
                [] => Some(index),
                _ => listed.iter().position(|name| *name == column.name),
            };
            let (value, field) = match source.map(|source| plan.schema().qualified_field(source)) {
                Some(found) => (Expr::Column(PlanColumn::from(found)), found.1.as_ref()),
                None => (lit(ScalarValue::Null), &null),
            };
            stored(value, field, table, column, &self.session.monitor)
        });
        let values = values.collect::<Result<Vec<_>>>()?;
        // A projection takes time in the square of its columns to plan.
        if listed.is_empty() && values.iter().all(|value| value.try_as_col().is_some()) {
            return Ok(plan);
        }
        let values = values.into_iter().zip(targets);
        let values = values.map(|(value, column)| value.alias(format!("stored {}", column.name)));
        Ok(LogicalPlanBuilder::from(plan).project(values)?.build()?)
    }

    fn write(
        &mut self,
        mut prepared: Prepared,
        table: &Table,
        known: &Partitions,
        fixed: Vec<Option<Option<String>>>,
        commit: &mut Commit,
    ) -> Result<Vec<Partition>> {
        let crate::Session { engine, monitor, settings, .. } = self.session;
        let nanoseconds = &self.attempt.nanoseconds;
        if engine.is_remote() {
            let writing = crate::remote::Writing::new(table, fixed, nanoseconds);
            let partitions = writing.run(self.session, &prepared.job, table, known, commit)?;
            self.outcome.rows_written = Some(monitor.progress().rows_written);
            return Ok(partitions);
        }
        let mut sink = Sink::new(table, known, fixed, commit, nanoseconds, engine.memory_limit)?;
        prepared.run(self.session, |batch| {
            monitor.count_written(batch.num_rows());
            sink.write(&batch).map_err(while_writing(table))
        })?;
        self.outcome.rows_written = Some(monitor.progress().rows_written);
        sink.finish(|count| monitor.check().and(settings.check_partition_count(count)))
            .map_err(while_writing(table))
    }
}

/// Names the table in a writer's error, unless the statement will run again because of it.
fn while_writing(table: &Table) -> impl Fn(Error) -> Error {
    use orckit_io::Error::{NeedsMicroseconds, TooPrecise};
    move |error| match error {
        Error::File(cause) if !matches!(cause, NeedsMicroseconds { .. } | TooPrecise { .. }) => {
            Error::Statement(format!(
                "cannot write in {}: {cause}; nothing was changed",
                table.location.display()
            ))
        }
        other => other,
    }
}

/// The name under which inserts into directories take turns.
fn directory_name() -> Result<TableName> {
    Ok(TableName::new(DEFAULT_DATABASE, "directory")?)
}
