//! The type tree as ORC stores it: flattened in pre-order, each column known by its number.

use orckit_core::{MAX_DEPTH, Type};

use crate::error::damaged;
use crate::{Error, Result, limits, proto};

/// Hive 0.11's decimals declare no scale; Java reads them with this one.
const UNBOUNDED_SCALE: u8 = 10;

/// One node of a file's type tree. Column 0 is the root.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// The column's number, which indexes statistics and encodings.
    pub id: usize,
    /// Its name from the top, such as `address.city`, `tags._elem` or `scores._key`.
    pub path: String,
    /// Its type.
    pub ty: Type,
    /// The numbers of the columns directly inside it.
    pub children: Vec<usize>,
    /// One past the number of the last column inside it.
    pub end: usize,
}

/// Numbers the columns of `root`.
pub fn flatten(root: &Type) -> Vec<Column> {
    fn visit(ty: &Type, path: String, columns: &mut Vec<Column>) -> usize {
        let id = columns.len();
        columns.push(Column { id, path, ty: ty.clone(), children: Vec::new(), end: 0 });
        for (index, child) in ty.children().into_iter().enumerate() {
            let name = match ty {
                Type::Struct(fields) => fields[index].0.clone(),
                Type::Map(..) => ["_key", "_value"][index].to_owned(),
                Type::List(_) => "_elem".to_owned(),
                _ => index.to_string(),
            };
            let path = match columns[id].path.as_str() {
                "" => name,
                parent => format!("{parent}.{name}"),
            };
            let child = visit(child, path, columns);
            columns[id].children.push(child);
        }
        columns[id].end = columns.len();
        id
    }
    let mut columns = Vec::new();
    let path = if matches!(root, Type::Struct(_)) { "" } else { "_col0" };
    visit(root, path.to_owned(), &mut columns);
    columns
}

pub fn to_proto(column: &Column) -> proto::Type {
    let subtypes = column.children.iter().map(|&child| child as u32).collect();
    let mut out = proto::Type { subtypes, ..Default::default() };
    match &column.ty {
        Type::Struct(fields) => out.field_names.extend(fields.iter().map(|(name, _)| name.clone())),
        &Type::Decimal { precision, scale } => {
            (out.precision, out.scale) = (Some(precision.into()), Some(scale.into()));
        }
        &(Type::Varchar(length) | Type::Char(length)) => out.maximum_length = Some(length),
        _ => {}
    }
    out.kind = Some(match column.ty {
        Type::Boolean => 0,
        Type::TinyInt => 1,
        Type::SmallInt => 2,
        Type::Int => 3,
        Type::BigInt => 4,
        Type::Float => 5,
        Type::Double => 6,
        Type::String => 7,
        Type::Binary => 8,
        Type::Timestamp => 9,
        Type::List(_) => 10,
        Type::Map(..) => 11,
        Type::Struct(_) => 12,
        Type::Union(_) => 13,
        Type::Decimal { .. } => 14,
        Type::Date => 15,
        Type::Varchar(_) => 16,
        Type::Char(_) => 17,
        Type::Instant => 18,
    });
    out
}

/// Whether this is a decimal of Hive 0.11, whose values each have a scale of their own.
pub fn is_unbounded_decimal(ty: &proto::Type) -> bool {
    ty.kind == Some(14) && ty.precision() == 0
}

/// Rebuilds the root type, checking that `types` really is a tree in pre-order.
pub fn from_proto(types: &[proto::Type]) -> Result<Type> {
    if types.len() > limits::COLUMNS {
        return Err(limits::exceeded("the list of columns", limits::COLUMNS));
    }
    let mut next = 0;
    let root = parse(types, &mut next, 0)?;
    if next < types.len() {
        return Err(damaged("the schema has unattached types"));
    }
    if flattened_bytes(&root, 0, 0) > limits::SCHEMA_BYTES {
        return Err(limits::exceeded("the schema's paths and types", limits::SCHEMA_BYTES));
    }
    Ok(root)
}

/// About how much [`flatten`] allocates below `ty`. Each column repeats the names above it and the
/// types below it, so this can be thousands of times the size of the footer.
fn flattened_bytes(ty: &Type, depth: usize, path_len: usize) -> usize {
    ty.children().into_iter().enumerate().fold(0, |bytes, (index, child)| {
        let name_len = if let Type::Struct(fields) = ty { fields[index].0.len() } else { 5 };
        let path_len = path_len + 1 + name_len;
        let copies = (depth + 1).saturating_mul(size_of::<(String, Type)>() + name_len);
        let inside = flattened_bytes(child, depth + 1, path_len);
        [path_len, copies, inside].into_iter().fold(bytes, usize::saturating_add)
    })
}

fn parse(types: &[proto::Type], next: &mut usize, depth: usize) -> Result<Type> {
    if depth > MAX_DEPTH {
        return Err(Error::Unsupported(format!("types nest more than {MAX_DEPTH} deep")));
    }
    let id = *next;
    let invalid = || damaged(format!("type {id} of the schema is not valid"));
    let ty = types.get(id).ok_or_else(invalid)?;
    *next += 1;
    let mut children = Vec::new();
    for &child in &ty.subtypes {
        if child as usize != *next {
            return Err(invalid());
        }
        children.push(parse(types, next, depth + 1)?);
    }
    Ok(match (ty.kind(), children.len()) {
        (0, 0) => Type::Boolean,
        (1, 0) => Type::TinyInt,
        (2, 0) => Type::SmallInt,
        (3, 0) => Type::Int,
        (4, 0) => Type::BigInt,
        (5, 0) => Type::Float,
        (6, 0) => Type::Double,
        (7, 0) => Type::String,
        // Geometry and geography are stored as well-known binary.
        (8 | 19 | 20, 0) => Type::Binary,
        (9, 0) => Type::Timestamp,
        (10, 1) => Type::List(children.remove(0).into()),
        (11, 2) => Type::Map(children.remove(0).into(), children.remove(0).into()),
        (12, count) if count == ty.field_names.len() => {
            Type::Struct(ty.field_names.iter().cloned().zip(children).collect())
        }
        (13, 1..=127) => Type::Union(children),
        (14, 0) => match (ty.precision(), ty.scale()) {
            (0, _) => Type::Decimal { precision: 38, scale: UNBOUNDED_SCALE },
            (precision @ ..=38, scale) if scale <= precision => {
                Type::Decimal { precision: precision as u8, scale: scale as u8 }
            }
            _ => return Err(invalid()),
        },
        (15, 0) => Type::Date,
        (16, 0) if (1..=65_535).contains(&ty.maximum_length()) => {
            Type::Varchar(ty.maximum_length())
        }
        (17, 0) if (1..=65_535).contains(&ty.maximum_length()) => Type::Char(ty.maximum_length()),
        (16 | 17, 0) => Type::String,
        (18, 0) => Type::Instant,
        _ => return Err(invalid()),
    })
}
