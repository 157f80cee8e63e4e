//! Definitions and strings, written back as HiveQL.

use orckit_core::backticked;
use orckit_table::{Column, Kind, Properties, Table};

use crate::storage;

/// The statement that would create `table` again, laid out as Hive does.
pub(super) fn definition(table: &Table, current_database: &str) -> String {
    let mut name = backticked(table.name.table());
    if table.name.database() != current_database {
        name = format!("{}.{name}", backticked(table.name.database()));
    }
    let mut properties = table.properties.clone();
    let comment = properties.remove("comment").map(|text| format!("\nCOMMENT {}", quoted(&text)));
    let comment = comment.unwrap_or_default();
    let properties = property_clause("\nTBLPROPERTIES (", &properties, ")");
    if let Kind::View { query, selected, .. } = &table.kind {
        let names: Vec<_> = table.columns.iter().map(|column| backticked(&column.name)).collect();
        let renamed = !table.columns.iter().map(|column| &column.name).eq(selected);
        let names = if renamed { format!(" ({})", names.join(", ")) } else { String::new() };
        return format!("CREATE VIEW {name}{names}{comment}{properties} AS {query}");
    }
    let external = if table.kind == Kind::External { "EXTERNAL " } else { "" };
    let mut text =
        format!("CREATE {external}TABLE {name}(\n{}){comment}", column_list(&table.columns));
    if table.is_partitioned() {
        text += &format!("\nPARTITIONED BY ( \n{})", column_list(&table.partition_columns));
    }
    let storage::Classes { serde, input, output } = storage::classes(table.format);
    let serde_properties =
        property_clause("\nWITH SERDEPROPERTIES ( ", &table.serde_properties, ") ");
    let location = quoted(&table.location.to_string_lossy());
    format!(
        "{text}\nROW FORMAT SERDE \n  '{serde}' {serde_properties}\nSTORED AS INPUTFORMAT \n  \
         '{input}' \nOUTPUTFORMAT \n  '{output}'\nLOCATION\n  {location}{properties}"
    )
}

fn column_list(columns: &[Column]) -> String {
    let line = |column: &Column| {
        let comment = column.comment.as_ref().map(|text| format!(" COMMENT {}", quoted(text)));
        format!("  {} {}{}", backticked(&column.name), column.ty, comment.unwrap_or_default())
    };
    columns.iter().map(line).collect::<Vec<_>>().join(", \n")
}

fn property_clause(start: &str, properties: &Properties, end: &str) -> String {
    let lines =
        properties.iter().map(|(key, value)| format!("  {}={}", quoted(key), quoted(value)));
    match properties.is_empty() {
        true => String::new(),
        false => format!("{start}\n{}{end}", lines.collect::<Vec<_>>().join(", \n")),
    }
}

pub(super) fn quoted(text: &str) -> String {
    format!("'{}'", escaped(text).replace('\'', "\\'").replace("${", "$\\u007b"))
}

/// `text` with the escapes of a HiveQL string for backslashes and control characters.
pub(super) fn escaped(text: &str) -> String {
    let spell = |c: char| match c {
        '\\' | '\t' | '\n' | '\r' => c.escape_default().to_string(),
        _ if c.is_control() => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    text.chars().map(spell).collect()
}
