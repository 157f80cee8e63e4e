//! `ANALYZE TABLE`: one aggregate query, whose answers are stored in the catalog.

use std::collections::HashMap;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, UInt64Type};
use datafusion::functions_aggregate::expr_fn::{approx_distinct, count, max, min, sum};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, ident, lit};
use orckit_core::{Type, backticked};
use orckit_table::{Column, ColumnStatistics, Partition, Statistics, Table, TableName};

use super::Run;
use super::alter::position;
use super::spelling::quoted;
use crate::error::{Result, fail};
use crate::partitions::{Partitions, first_as_text};
use crate::syntax::PartitionSpec;

impl Run<'_> {
    pub(super) fn analyze(
        &mut self,
        name: &TableName,
        spec: PartitionSpec,
        columns: Option<Vec<String>>,
    ) -> Result<()> {
        self.lock([name])?;
        let mut table = self.stored_table(name)?;
        let columns: Vec<Column> = match columns.as_deref() {
            None => Vec::new(),
            Some([]) => table.columns.clone(),
            Some(names) => {
                let column = |name: &String| Ok(table.columns[position(&table, name)?].clone());
                names.iter().map(column).collect::<Result<_>>()?
            }
        };
        let selection = self.selection(&table, spec)?;
        let mut chosen = Partitions::new(&table, self.partitions(&table)?.matching(&selection))?;
        if selection.is_everything() {
            let found = self.measure(&table, &columns, &[], "TRUE")?.pop().unwrap_or_default().1;
            table.statistics = Some(merged(table.statistics.take(), found));
        } else if chosen.all.is_empty() {
            fail!("{name} has no such partition");
        }
        if table.is_partitioned() {
            let keys = table.partition_columns.iter().zip(selection.fixed_values(&table)?);
            let tests = keys.filter_map(|(key, value)| {
                let (name, value) = (backticked(&key.name), quoted(&value??));
                Some(format!(" AND {name} = CAST({value} AS {})", key.ty))
            });
            let condition = "TRUE".to_owned() + &tests.collect::<String>();
            let mut found = HashMap::new();
            for (values, statistics) in
                self.measure(&table, &columns, &table.partition_columns, &condition)?
            {
                let partition = chosen.find(&table, &table.partition(values))?;
                found.extend(partition.map(|partition| (partition.name.clone(), statistics)));
            }
            for Partition { name, statistics, .. } in &mut chosen.all {
                *statistics =
                    Some(merged(statistics.take(), found.remove(name).unwrap_or_default()));
            }
        }
        self.commit(|switch| {
            chosen.all.iter().try_for_each(|partition| switch.put_partition(&table, partition))?;
            Ok(switch.put_table(&table)?)
        })
    }

    /// The statistics of `columns` over the rows that meet `condition`, for each value of `keys`.
    fn measure(
        &self,
        table: &Table,
        columns: &[Column],
        keys: &[Column],
        condition: &str,
    ) -> Result<Vec<(Vec<Option<String>>, Statistics)>> {
        let (mut inputs, mut measures) = (vec!["1".to_owned()], vec![count(lit(1)).alias("rows")]);
        let mut input = |sql: String| {
            inputs.push(format!("{sql} AS input{}", inputs.len()));
            ident(format!("input{}", inputs.len() - 1))
        };
        let groups: Vec<Expr> = keys.iter().map(|key| input(backticked(&key.name))).collect();
        for (index, column) in columns.iter().enumerate() {
            let mut measure =
                |what, value: Expr| measures.push(value.alias(format!("{what}{index}")));
            let name = backticked(&column.name);
            let value = input(name.clone());
            measure("values", count(value.clone()));
            match &column.ty {
                Type::Boolean => measure("trues", sum(input(format!("CAST({name} AS BIGINT)")))),
                ty if ty.is_nested() => {}
                ty if ty.is_text() || *ty == Type::Binary => {
                    let length = input(format!("CAST(length({name}) AS BIGINT)"));
                    measure("total_length", sum(length.clone()));
                    measure("max_length", max(length));
                    measure("distinct", approx_distinct(value));
                }
                ty => {
                    measure("min", min(value.clone()));
                    measure("max", max(value.clone()));
                    let hashable = ty.is_integer() || *ty == Type::Date;
                    let value =
                        if hashable { value } else { input(format!("CAST({name} AS STRING)")) };
                    measure("distinct", approx_distinct(value));
                }
            }
        }
        let (database, name) = (backticked(table.name.database()), backticked(table.name.table()));
        let sql = format!("SELECT {} FROM {database}.{name} WHERE {condition}", inputs.join(", "));
        let query = orckit_hive::parse_query(&mut orckit_hive::parser(&sql)?)?;
        let mut prepared = self.prepare(*query, |plan| {
            Ok(LogicalPlanBuilder::from(plan).aggregate(groups, measures)?.build()?)
        })?;
        let mut results = Vec::new();
        prepared.run(self.session, |batch| {
            for row in (0..batch.num_rows()).map(|row| batch.slice(row, 1)) {
                let values = row.columns()[..keys.len()].iter().map(first_as_text);
                results.push((values.collect::<Result<_>>()?, statistics_of(&row, columns)?));
            }
            Ok(())
        })?;
        Ok(results)
    }
}

fn statistics_of(row: &RecordBatch, columns: &[Column]) -> Result<Statistics> {
    let answers: HashMap<&str, &ArrayRef> = row
        .schema_ref()
        .fields()
        .iter()
        .map(|field| field.name().as_str())
        .zip(row.columns())
        .collect();
    let number = |name: &str| -> Result<Option<u64>> {
        let Some(answer) = answers.get(name) else { return Ok(None) };
        let answer = cast(answer, &DataType::UInt64)?;
        Ok(Some(answer.as_primitive::<UInt64Type>().iter().flatten().next().unwrap_or(0)))
    };
    let text = |name: &str| answers.get(name).map_or(Ok(None), |answer| first_as_text(answer));
    let mut statistics = Statistics { rows: number("rows")?.unwrap_or(0), ..Statistics::default() };
    for (index, column) in columns.iter().enumerate() {
        let number = |what| number(&format!("{what}{index}"));
        let values = number("values")?.unwrap_or(0);
        let found = ColumnStatistics {
            min: text(&format!("min{index}"))?,
            max: text(&format!("max{index}"))?,
            nulls: statistics.rows - values,
            distinct: number("distinct")?.map(|distinct| distinct.min(values)),
            // Hive divides by all rows, null or not.
            average_length: number("total_length")?
                .map(|sum| sum as f64 / statistics.rows.max(1) as f64),
            max_length: number("max_length")?,
            trues: number("trues")?,
        };
        statistics.columns.insert(column.name.clone(), found);
    }
    Ok(statistics)
}

/// Keeps the figures of columns that were not measured this time, unless the rows have changed.
fn merged(old: Option<Statistics>, mut new: Statistics) -> Statistics {
    for (name, figures) in old.filter(|old| old.rows == new.rows).unwrap_or_default().columns {
        new.columns.entry(name).or_insert(figures);
    }
    new
}
