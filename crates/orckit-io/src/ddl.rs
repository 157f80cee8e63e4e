//! A schema as text: for `--schema @file`, and as Hive DDL.

use orckit_core::{Type, backticked, find_column, quote_name};

use crate::error::Result;

/// One column a line, in the form that [`orckit_core::parse_schema`] reads.
pub fn schema_text(columns: &[(String, Type)]) -> String {
    let lines: Vec<_> =
        columns.iter().map(|(name, ty)| format!("{} {ty}", quote_name(name))).collect();
    lines.join(",\n")
}

/// The HiveQL that creates an ORC table of these columns, partitioned by those in `partition_by`.
/// Every name is quoted, since Hive reserves words such as `date` and `user`.
pub fn create_table(
    table: &str,
    columns: &[(String, Type)],
    partition_by: &[String],
) -> Result<String> {
    let mut data = columns.to_vec();
    let mut keys = Vec::new();
    for key in partition_by {
        keys.push(data.remove(find_column(data.iter().map(|(name, _)| name.as_str()), key)?));
    }
    let table: Vec<_> = table.splitn(2, '.').map(backticked).collect();
    let mut ddl = format!("CREATE TABLE {} {}\n", table.join("."), column_list(&data));
    if !keys.is_empty() {
        ddl += &format!("PARTITIONED BY {}\n", column_list(&keys));
    }
    Ok(ddl + "STORED AS ORC;")
}

fn column_list(columns: &[(String, Type)]) -> String {
    let lines: Vec<_> = columns
        .iter()
        .map(|(name, ty)| format!("  {} {}", backticked(name), hive_type(ty)))
        .collect();
    format!("(\n{}\n)", lines.join(",\n"))
}

fn hive_type(ty: &Type) -> String {
    let inner: Vec<_> = match ty {
        Type::Struct(fields) => fields
            .iter()
            .map(|(name, ty)| format!("{}:{}", backticked(name), hive_type(ty)))
            .collect(),
        _ => ty.children().into_iter().map(hive_type).collect(),
    };
    let keyword = match ty {
        Type::List(_) => "ARRAY",
        Type::Map(..) => "MAP",
        Type::Struct(_) => "STRUCT",
        Type::Union(_) => "UNIONTYPE",
        _ => return ty.to_string().to_uppercase(),
    };
    format!("{keyword}<{}>", inner.join(","))
}
