//! `DESCRIBE`, in Hive's layout.

use orckit_core::Type;
use orckit_table::{Column, Kind, Partition, Properties, Table, TableName};

use super::Run;
use super::spelling::escaped;
use crate::syntax::PartitionSpec;
use crate::{Result, storage};

const COLUMNS: [&str; 3] = ["col_name", "data_type", "comment"];
const STATISTICS_COLUMNS: [&str; 11] = [
    "col_name",
    "data_type",
    "min",
    "max",
    "num_nulls",
    "distinct_count",
    "avg_col_len",
    "max_col_len",
    "num_trues",
    "num_falses",
    "comment",
];

impl Run<'_> {
    pub(super) fn describe(
        &mut self,
        name: &TableName,
        formatted: bool,
        spec: PartitionSpec,
        column: Option<String>,
    ) -> Result<()> {
        let table = self.table(name)?;
        let mut partition = None;
        if !spec.is_empty() {
            let wanted = self.selection(&table, spec)?.partition(&table)?;
            partition = Some(self.partitions(&table)?.get(&table, &wanted)?);
        }
        if let Some(column) = column {
            let names = table.all_columns().map(|column| column.name.as_str());
            let index = orckit_core::find_column(names, &column).map_err(orckit_io::Error::from)?;
            let column = Vec::from_iter(table.all_columns())[index];
            return match formatted {
                true => self.describe_statistics(&table, partition.as_ref(), column),
                false => self.reply(COLUMNS, [column_row(column)]),
            };
        }
        let mut page = Page::default();
        if formatted {
            page.column_heading();
            page.0.extend(table.columns.iter().map(column_row));
        } else {
            page.0.extend(table.all_columns().map(column_row));
        }
        if table.is_partitioned() {
            page.section("# Partition Information");
            page.column_heading();
            page.0.extend(table.partition_columns.iter().map(column_row));
        }
        if formatted {
            page.details(&table, partition.as_ref(), &self.parameters(&table, partition.as_ref())?);
        }
        self.reply(COLUMNS, page.0)
    }

    /// The properties of a table or a partition, with what is known of its size.
    pub(super) fn parameters(
        &self,
        table: &Table,
        partition: Option<&Partition>,
    ) -> Result<Properties> {
        let mut parameters =
            if partition.is_some() { Properties::new() } else { table.properties.clone() };
        if table.is_view() {
            return Ok(parameters);
        }
        let mut set = |key: &str, value: u64| parameters.insert(key.to_owned(), value.to_string());
        let _snapshot = self.warehouse()?.snapshot()?;
        let catalog = self.warehouse()?.catalog();
        let folders = match partition {
            Some(partition) => vec![partition.location.clone()],
            None if !table.is_partitioned() => vec![table.location.clone()],
            None => {
                let partitions = catalog.partitions(&table.name)?;
                set("numPartitions", partitions.len() as u64);
                partitions.into_iter().map(|partition| partition.location).collect()
            }
        };
        let files =
            catalog.files_of(&Vec::from_iter(folders.iter().map(|f| f.as_path())))?.concat();
        set("numFiles", files.len() as u64);
        set("totalSize", files.iter().map(|file| file.size).sum());
        if let Some(statistics) = partition.map_or(&table.statistics, |p| &p.statistics) {
            set("numRows", statistics.rows);
        }
        if table.kind == Kind::External && partition.is_none() {
            parameters.insert("EXTERNAL".into(), "TRUE".into());
        }
        Ok(parameters)
    }

    fn describe_statistics(
        &mut self,
        table: &Table,
        partition: Option<&Partition>,
        column: &Column,
    ) -> Result<()> {
        fn text(value: Option<impl ToString>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        let whole = partition.map_or(&table.statistics, |partition| &partition.statistics).as_ref();
        let known = whole.and_then(|whole| whole.columns.get(&column.name));
        let trues = known.and_then(|known| known.trues).filter(|_| column.ty == Type::Boolean);
        let others = whole.zip(known).map(|(whole, known)| whole.rows - known.nulls);
        let row = [
            column.name.clone(),
            column.ty.to_string(),
            text(known.and_then(|known| known.min.as_ref())),
            text(known.and_then(|known| known.max.as_ref())),
            text(known.map(|known| known.nulls)),
            text(known.and_then(|known| known.distinct)),
            text(known.and_then(|known| known.average_length).map(|mean| format!("{mean:?}"))),
            text(known.and_then(|known| known.max_length)),
            text(trues),
            text(others.zip(trues).map(|(others, trues)| others - trues)),
            text(column.comment.as_deref().map(escaped)),
        ];
        let rows = [heading(STATISTICS_COLUMNS), line(""), row.map(|cell| padded(&cell))];
        self.reply(STATISTICS_COLUMNS, rows)
    }

    pub(super) fn describe_database(&mut self, name: &str) -> Result<()> {
        let database = self.warehouse()?.catalog().database(name)?;
        let pairs = database.properties.iter().map(|(key, value)| format!("{key}={value}"));
        let row = [
            database.name.clone(),
            database.comment.clone().unwrap_or_default(),
            database.location.display().to_string(),
            pairs.collect::<Vec<_>>().join(", "),
        ];
        self.reply(["db_name", "comment", "location", "parameters"], [row])
    }
}

#[derive(Default)]
struct Page(Vec<[String; 3]>);

impl Page {
    fn section(&mut self, title: &str) {
        self.0.extend([line(""), line(title)]);
    }

    fn column_heading(&mut self) {
        self.0.extend([heading(COLUMNS), line("")]);
    }

    fn fact(&mut self, label: &str, value: &str) {
        self.0.push([padded(label), padded(&escaped(value)), " ".into()]);
    }

    fn properties(&mut self, title: &str, properties: &Properties) {
        self.0.push(line(title));
        for (key, value) in properties {
            self.0.push([String::new(), padded(&escaped(key)), padded(&escaped(value))]);
        }
    }

    fn details(&mut self, table: &Table, partition: Option<&Partition>, parameters: &Properties) {
        let subject = if partition.is_some() { "Partition" } else { "Table" };
        self.section(&format!("# Detailed {subject} Information"));
        if let Some(partition) = partition {
            let marker = orckit_io::partition::DEFAULT_PARTITION;
            let values: Vec<_> =
                partition.values.iter().map(|v| v.as_deref().unwrap_or(marker)).collect();
            self.fact("Partition Value:", &format!("[{}]", values.join(", ")));
        }
        self.fact("Database:", table.name.database());
        match partition {
            Some(_) => self.fact("Table:", table.name.table()),
            None => {
                let created =
                    chrono::DateTime::from_timestamp(table.created, 0).unwrap_or_default();
                self.fact("CreateTime:", &created.format("%a %b %d %T UTC %Y").to_string());
            }
        }
        if !table.is_view() {
            let location = partition.map_or(&table.location, |partition| &partition.location);
            self.fact("Location:", &location.to_string_lossy());
        }
        if partition.is_none() {
            self.fact(
                "Table Type:",
                match table.kind {
                    Kind::Managed => "MANAGED_TABLE",
                    Kind::External => "EXTERNAL_TABLE",
                    Kind::View { .. } => "VIRTUAL_VIEW",
                },
            );
        }
        self.properties(&format!("{subject} Parameters:"), parameters);
        if let Kind::View { query, .. } = &table.kind {
            self.section("# View Information");
            return self.fact("View Original Text:", query);
        }
        let classes = storage::classes(table.format);
        self.section("# Storage Information");
        self.fact("SerDe Library:", classes.serde);
        self.fact("InputFormat:", classes.input);
        self.fact("OutputFormat:", classes.output);
        self.properties("Storage Desc Params:", &table.serde_properties);
    }
}

fn padded(text: &str) -> String {
    format!("{text:20}")
}

fn column_row(column: &Column) -> [String; 3] {
    let comment = escaped(column.comment.as_deref().unwrap_or_default());
    [&column.name, &column.ty.to_string(), &comment].map(|cell| padded(cell))
}

fn heading<const N: usize>(names: [&str; N]) -> [String; N] {
    let mut cells = names.map(padded);
    cells[0].insert_str(0, "# ");
    cells
}

/// A row with text in its first cell only. Hive prints the absent cells as spaces.
fn line<const N: usize>(text: &str) -> [String; N] {
    std::array::from_fn(|index| if index == 0 { text } else { " " }.to_owned())
}
