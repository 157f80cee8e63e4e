//! The logical types of ORC and Hive.

use std::borrow::Cow;
use std::fmt;

/// How deeply types may nest. Readers and writers recurse, so the depth must be bounded.
pub const MAX_DEPTH: usize = 256;

/// A column's type, printed and parsed in Hive's syntax.
///
/// ```
/// use orckit_core::Type;
///
/// let prices: Type = "MAP<STRING, DECIMAL(9, 2)>".parse()?;
/// assert_eq!(prices.to_string(), "map<string,decimal(9,2)>");
/// # Ok::<(), orckit_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// True or false.
    Boolean,
    /// An 8-bit integer.
    TinyInt,
    /// A 16-bit integer.
    SmallInt,
    /// A 32-bit integer.
    Int,
    /// A 64-bit integer.
    BigInt,
    /// A 32-bit floating-point number.
    Float,
    /// A 64-bit floating-point number.
    Double,
    /// An exact number.
    Decimal {
        /// Digits in all, 1 to 38.
        precision: u8,
        /// Digits after the point.
        scale: u8,
    },
    /// UTF-8 text.
    String,
    /// Text of at most this many characters.
    Varchar(u32),
    /// Text padded with spaces to this many characters.
    Char(u32),
    /// Bytes.
    Binary,
    /// A day of the proleptic Gregorian calendar.
    Date,
    /// A wall-clock time with no zone, to the nanosecond.
    Timestamp,
    /// A point in time: Hive's `timestamp with local time zone`.
    Instant,
    /// A list of values.
    List(Box<Type>),
    /// Keys and values.
    Map(Box<Type>, Box<Type>),
    /// Named fields.
    Struct(Vec<(String, Type)>),
    /// A value of one of several types.
    Union(Vec<Type>),
}

impl Type {
    /// Whether values of this type hold other values.
    pub fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Map(..) | Self::Struct(_) | Self::Union(_))
    }

    /// Whether this is STRING, VARCHAR or CHAR.
    pub fn is_text(&self) -> bool {
        matches!(self, Self::String | Self::Varchar(_) | Self::Char(_))
    }

    /// Whether this is one of the four integer types.
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt)
    }

    /// Whether this is an integer, floating-point or decimal type.
    pub fn is_number(&self) -> bool {
        self.is_integer() || matches!(self, Self::Float | Self::Double | Self::Decimal { .. })
    }

    /// The types directly inside this one, in ORC's column order.
    pub fn children(&self) -> Vec<&Type> {
        match self {
            Self::List(item) => vec![item],
            Self::Map(key, value) => vec![key, value],
            Self::Struct(fields) => fields.iter().map(|(_, ty)| ty).collect(),
            Self::Union(variants) => variants.iter().collect(),
            _ => Vec::new(),
        }
    }
}

/// `name` as a schema spells it: in backticks unless it is only letters, digits and underscores.
pub fn quote_name(name: &str) -> Cow<'_, str> {
    if !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') {
        name.into()
    } else {
        backticked(name).into()
    }
}

/// `name` in backticks, as Hive quotes it.
pub fn backticked(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text: Cow<str> = match self {
            Self::Boolean => "boolean".into(),
            Self::TinyInt => "tinyint".into(),
            Self::SmallInt => "smallint".into(),
            Self::Int => "int".into(),
            Self::BigInt => "bigint".into(),
            Self::Float => "float".into(),
            Self::Double => "double".into(),
            Self::Decimal { precision, scale } => format!("decimal({precision},{scale})").into(),
            Self::String => "string".into(),
            Self::Varchar(length) => format!("varchar({length})").into(),
            Self::Char(length) => format!("char({length})").into(),
            Self::Binary => "binary".into(),
            Self::Date => "date".into(),
            Self::Timestamp => "timestamp".into(),
            Self::Instant => "timestamp with local time zone".into(),
            Self::List(item) => format!("array<{item}>").into(),
            Self::Map(key, value) => format!("map<{key},{value}>").into(),
            Self::Struct(fields) => {
                let fields: Vec<_> =
                    fields.iter().map(|(name, ty)| format!("{}:{ty}", quote_name(name))).collect();
                format!("struct<{}>", fields.join(",")).into()
            }
            Self::Union(variants) => {
                let variants: Vec<_> = variants.iter().map(Type::to_string).collect();
                format!("uniontype<{}>", variants.join(",")).into()
            }
        };
        f.pad(&text)
    }
}
