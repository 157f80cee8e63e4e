//! HiveQL's statements. Queries are `orckit-hive`'s; the rest is parsed here, over its tokens,
//! because sqlparser lacks much of Hive's DDL and drops some of what it accepts.

mod alter;
mod create;
mod cursor;
mod insert;
mod statement;

use datafusion::sql::sqlparser::ast::{Expr, Query};
use orckit_core::Comparison;
use orckit_table::{Column, Format, Properties, TableName};

pub(crate) use statement::parse;

/// The queries in a statement, which is parsed but not run. It is only for the fuzz target.
#[cfg(feature = "fuzzing")]
pub fn queries_of(sql: &str) -> crate::Result<Vec<Query>> {
    Ok(match parse(sql, "default")? {
        Command::Query(query) | Command::CreateView(CreateView { query, .. }) => vec![*query],
        Command::Explain { queries, .. } => queries,
        Command::Insert(inserts) => inserts.into_iter().map(|insert| *insert.query).collect(),
        Command::CreateTable(table) => table.query.into_iter().map(|query| *query).collect(),
        _ => Vec::new(),
    })
}

pub(crate) enum Command {
    Query(Box<Query>),
    Explain {
        analyze: bool,
        queries: Vec<Query>,
    },
    /// The branches of a multi-insert, or a single insert.
    Insert(Vec<Insert>),
    Load(Load),
    CreateDatabase(CreateDatabase),
    AlterDatabase {
        name: String,
        properties: Properties,
    },
    DropDatabase {
        name: String,
        if_exists: bool,
        cascade: bool,
    },
    Use(String),
    CreateTable(Box<CreateTable>),
    CreateView(CreateView),
    Drop {
        name: TableName,
        view: bool,
        purge: bool,
    },
    Truncate(TableName, PartitionSpec),
    Alter(TableName, Alteration),
    AlterPartitions(TableName, PartitionChange),
    Analyze {
        name: TableName,
        partition: PartitionSpec,
        columns: Option<Vec<String>>,
    },
    Show(Show),
    Describe {
        name: TableName,
        formatted: bool,
        partition: PartitionSpec,
        column: Option<String>,
    },
    DescribeDatabase(String),
    /// `SET`, `SET name` or `SET name=value`.
    Set {
        name: Option<String>,
        value: Option<String>,
    },
    Reset,
}

/// The inside of `PARTITION (...)`; empty if there is no such clause.
pub(crate) type PartitionSpec = Vec<PartitionKey>;

/// `column`, `column = value` or, where partitions are only picked, `column < value`.
pub(crate) struct PartitionKey {
    pub column: String,
    pub condition: Option<(Comparison, Expr)>,
}

pub(crate) struct Insert {
    pub target: Target,
    pub overwrite: bool,
    pub query: Box<Query>,
}

pub(crate) enum Target {
    Table { name: TableName, partition: PartitionSpec, columns: Vec<String>, if_not_exists: bool },
    Directory { path: String, local: bool, storage: Storage },
}

pub(crate) struct Load {
    pub path: String,
    pub local: bool,
    pub overwrite: bool,
    pub table: TableName,
    pub partition: PartitionSpec,
}

pub(crate) struct CreateDatabase {
    pub name: String,
    pub if_not_exists: bool,
    pub comment: Option<String>,
    pub location: Option<String>,
    pub properties: Properties,
}

/// `ROW FORMAT` and `STORED AS`.
#[derive(Default)]
pub(crate) struct Storage {
    pub format: Option<Format>,
    pub serde_properties: Properties,
}

#[derive(Default)]
pub(crate) struct CreateTable {
    pub name: TableName,
    pub external: bool,
    pub if_not_exists: bool,
    pub columns: Vec<Column>,
    pub partition_columns: Vec<Column>,
    pub storage: Storage,
    pub location: Option<String>,
    pub properties: Properties,
    pub like: Option<TableName>,
    pub query: Option<Box<Query>>,
}

pub(crate) struct CreateView {
    pub name: TableName,
    pub replace: bool,
    pub if_not_exists: bool,
    /// Names and comments.
    pub columns: Vec<(String, Option<String>)>,
    pub properties: Properties,
    pub query: Box<Query>,
    pub text: String,
}

pub(crate) enum Alteration {
    Rename(TableName),
    AddColumns(Vec<Column>),
    ReplaceColumns(Vec<Column>),
    ChangeColumn { old: String, new: Column, place: Option<Place> },
    SetProperties(Properties),
    UnsetProperties { keys: Vec<String>, if_exists: bool },
    SetStorage(Storage),
    SetLocation(String),
}

pub(crate) enum Place {
    First,
    After(String),
}

pub(crate) enum PartitionChange {
    /// Each with its `LOCATION`.
    Add {
        partitions: Vec<(PartitionSpec, Option<String>)>,
        if_not_exists: bool,
    },
    Drop {
        partitions: Vec<PartitionSpec>,
        purge: bool,
    },
    Rename {
        from: PartitionSpec,
        to: PartitionSpec,
    },
    SetLocation(PartitionSpec, String),
    /// `MSCK`: reports how the folders differ from the catalog, and mends what is asked.
    Check {
        add: bool,
        drop: bool,
    },
}

pub(crate) enum Show {
    Databases(Option<String>),
    Tables { database: String, views_only: bool, pattern: Option<String> },
    Functions(Option<String>),
    Partitions(TableName, PartitionSpec),
    Columns(TableName),
    Properties(TableName, Option<String>),
    CreateTable(TableName),
}
