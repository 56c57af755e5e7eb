//! Spark's types, and the one Arrow type that holds each.

use arrow::datatypes::{DataType, Field, Fields, IntervalUnit, TimeUnit};
use itertools::Itertools;
use std::fmt;
use std::sync::Arc;

pub const MAX_PRECISION: u8 = 38;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Type {
    Null,
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    /// Precision and scale.
    Decimal(u8, u8),
    String,
    Binary,
    Date,
    Timestamp,
    TimestampNtz,
    /// Months, shown from the first unit to the second.
    YearMonth(Unit, Unit),
    /// Microseconds, shown from the first unit to the second.
    DayTime(Unit, Unit),
    /// Months, days and microseconds. The last sit in Arrow's nanosecond field, which would be too narrow otherwise.
    Calendar,
    Array(Arc<Type>),
    Map(Arc<Type>, Arc<Type>),
    Struct(Arc<[StructField]>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct StructField {
    pub name: String,
    pub ty: Type,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

impl Unit {
    pub const ALL: [Unit; 6] = [Unit::Year, Unit::Month, Unit::Day, Unit::Hour, Unit::Minute, Unit::Second];

    pub fn name(self) -> &'static str {
        ["year", "month", "day", "hour", "minute", "second"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|unit| unit.name().eq_ignore_ascii_case(name))
    }

    /// In months for years and months, and in microseconds for the rest.
    pub fn size(self) -> i64 {
        [12, 1, 86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000][self as usize]
    }
}

impl Type {
    pub const YEAR_TO_MONTH: Type = Type::YearMonth(Unit::Year, Unit::Month);
    pub const DAY_TO_SECOND: Type = Type::DayTime(Unit::Day, Unit::Second);

    pub fn array(element: Type) -> Self {
        Self::Array(Arc::new(element))
    }

    pub fn map(key: Type, value: Type) -> Self {
        Self::Map(Arc::new(key), Arc::new(value))
    }

    pub fn structure<N: Into<String>>(fields: impl IntoIterator<Item = (N, Type)>) -> Self {
        Self::Struct(fields.into_iter().map(|(name, ty)| StructField { name: name.into(), ty }).collect())
    }

    pub(crate) fn interval(from: Unit, to: Unit) -> Option<Self> {
        match (from <= Unit::Month, to <= Unit::Month) {
            _ if from > to => None,
            (true, true) => Some(Self::YearMonth(from, to)),
            (false, false) => Some(Self::DayTime(from, to)),
            _ => None,
        }
    }

    pub(crate) fn bounded_decimal(precision: u8, scale: u8) -> Self {
        Self::Decimal(precision.min(MAX_PRECISION), scale.min(MAX_PRECISION))
    }

    pub fn is_integral(&self) -> bool {
        matches!(self, Self::Byte | Self::Short | Self::Int | Self::Long)
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integral() || self.is_floating() || matches!(self, Self::Decimal(..))
    }

    pub fn is_datetime(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp | Self::TimestampNtz)
    }

    pub fn is_ansi_interval(&self) -> bool {
        matches!(self, Self::YearMonth(..) | Self::DayTime(..))
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Map(..) | Self::Struct(_))
    }

    pub(crate) fn is_atomic(&self) -> bool {
        !self.is_nested() && !matches!(self, Self::Null | Self::Calendar)
    }

    pub(crate) fn contains(&self, test: &dyn Fn(&Type) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(element) => element.contains(test),
                Self::Map(key, value) => key.contains(test) || value.contains(test),
                Self::Struct(fields) => fields.iter().any(|field| field.ty.contains(test)),
                _ => false,
            }
    }

    pub(crate) fn is_orderable(&self) -> bool {
        !self.contains(&|ty| matches!(ty, Self::Map(..) | Self::Calendar))
    }

    /// The precision and scale of the decimal that Spark uses to hold this number.
    pub(crate) fn as_decimal(&self) -> Option<(u8, u8)> {
        Some(match self {
            Self::Byte => (3, 0),
            Self::Short => (5, 0),
            Self::Int => (10, 0),
            Self::Long => (20, 0),
            Self::Float => (14, 7),
            Self::Double => (30, 15),
            Self::Decimal(precision, scale) => (*precision, *scale),
            _ => return None,
        })
    }

    /// An array's element type, a map's value type, and `Null` for anything else.
    pub(crate) fn element(&self) -> &Type {
        match self {
            Self::Array(element) | Self::Map(_, element) => element,
            _ => &Self::Null,
        }
    }

    pub(crate) fn key(&self) -> &Type {
        if let Self::Map(key, _) = self { key } else { &Self::Null }
    }

    pub fn fields(&self) -> &[StructField] {
        if let Self::Struct(fields) = self { fields } else { &[] }
    }

    pub fn to_arrow(&self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::Byte => DataType::Int8,
            Self::Short => DataType::Int16,
            Self::Int => DataType::Int32,
            Self::Long => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal(precision, scale) => DataType::Decimal128(*precision, *scale as i8),
            Self::String => DataType::Utf8View,
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::TimestampNtz => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::YearMonth(..) => DataType::Interval(IntervalUnit::YearMonth),
            Self::DayTime(..) => DataType::Duration(TimeUnit::Microsecond),
            Self::Calendar => DataType::Interval(IntervalUnit::MonthDayNano),
            Self::Array(element) => DataType::new_list(element.to_arrow(), true),
            Self::Map(key, value) => DataType::Map(map_entries(key.to_arrow(), value.to_arrow()).into(), false),
            Self::Struct(fields) => DataType::Struct(arrow_fields(fields)),
        }
    }

    /// The type that Spark reads an Arrow or Parquet type as.
    pub fn from_arrow(data_type: &DataType) -> Option<Self> {
        Some(match data_type {
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Boolean,
            DataType::Int8 => Self::Byte,
            DataType::Int16 | DataType::UInt8 => Self::Short,
            DataType::Int32 | DataType::UInt16 => Self::Int,
            DataType::Int64 | DataType::UInt32 => Self::Long,
            DataType::UInt64 => Self::Decimal(20, 0),
            DataType::Float16 | DataType::Float32 => Self::Float,
            DataType::Float64 => Self::Double,
            DataType::Decimal128(precision, scale) => Self::Decimal(*precision, u8::try_from(*scale).ok()?),
            DataType::Utf8 | DataType::Utf8View => Self::String,
            DataType::Binary | DataType::FixedSizeBinary(_) => Self::Binary,
            DataType::Dictionary(_, values) => Self::from_arrow(values)?,
            DataType::Date32 => Self::Date,
            DataType::Timestamp(_, Some(_)) => Self::Timestamp,
            DataType::Timestamp(_, None) => Self::TimestampNtz,
            DataType::List(element) => Self::array(Self::from_arrow(element.data_type())?),
            DataType::Map(entries, _) => match Self::from_arrow(entries.data_type())?.fields() {
                [key, value] => Self::map(key.ty.clone(), value.ty.clone()),
                _ => return None,
            },
            DataType::Struct(fields) => {
                let typed = fields.iter().map(|field| Some((field.name(), Self::from_arrow(field.data_type())?)));
                Self::structure(typed.collect::<Option<Vec<_>>>()?)
            }
            _ => return None,
        })
    }

    /// As Spark writes it in SQL and in messages, such as `ARRAY<STRUCT<a: INT>>`.
    pub fn sql(&self) -> String {
        match self {
            Self::Array(element) => format!("ARRAY<{}>", element.sql()),
            Self::Map(key, value) => format!("MAP<{}, {}>", key.sql(), value.sql()),
            Self::Struct(fields) => {
                let field =
                    |field: &StructField| format!("{}: {}", crate::quote_identifier(&field.name), field.ty.sql());
                format!("STRUCT<{}>", fields.iter().map(field).join(", "))
            }
            other => other.to_string().to_uppercase(),
        }
    }
}

pub(crate) fn arrow_fields(fields: &[StructField]) -> Fields {
    fields.iter().map(|field| Field::new(&field.name, field.ty.to_arrow(), true)).collect()
}

pub(crate) fn map_entries(key: DataType, value: DataType) -> Field {
    Field::new_struct("entries", vec![Field::new("key", key, false), Field::new("value", value, true)], false)
}

/// Spark's `simpleString`, such as `array<struct<a:int>>`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "void",
            Self::Boolean => "boolean",
            Self::Byte => "tinyint",
            Self::Short => "smallint",
            Self::Int => "int",
            Self::Long => "bigint",
            Self::Float => "float",
            Self::Double => "double",
            Self::String => "string",
            Self::Binary => "binary",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::TimestampNtz => "timestamp_ntz",
            Self::Calendar => "interval",
            Self::Decimal(precision, scale) => return write!(f, "decimal({precision},{scale})"),
            Self::YearMonth(from, to) | Self::DayTime(from, to) => {
                return write!(f, "interval {}", [from, to].iter().dedup().map(|unit| unit.name()).join(" to "));
            }
            Self::Array(element) => return write!(f, "array<{element}>"),
            Self::Map(key, value) => return write!(f, "map<{key},{value}>"),
            Self::Struct(fields) => {
                return write!(f, "struct<{}>", fields.iter().map(|f| format!("{}:{}", f.name, f.ty)).join(","));
            }
        })
    }
}

/// Whether two identifiers are the same to Spark, which ignores letter case.
pub fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || (!a.is_ascii() && !b.is_ascii() && a.to_lowercase() == b.to_lowercase())
}
