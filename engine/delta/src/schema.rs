//! Delta's schema, and the one Arrow type that stands for each Delta type.
//!
//! The logical Arrow form has the user's names and is nullable throughout. The physical form has
//! the names and field ids that the Parquet files use under column mapping.

use crate::{Error, Metadata, Result};
use arrow::datatypes::{self as arrow_types, DataType as Arrow, SchemaRef, TimeUnit};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub(crate) const MAPPING_MODE: &str = "delta.columnMapping.mode";
pub(crate) const MAX_COLUMN_ID: &str = "delta.columnMapping.maxColumnId";
pub(crate) const TYPE_CHANGES: &str = "delta.typeChanges";
/// Of a column's type. JSON parsers refuse a schema that is much deeper.
pub const MAX_NESTING: usize = 32;
const COLUMN_ID: &str = "delta.columnMapping.id";
const PHYSICAL_NAME: &str = "delta.columnMapping.physicalName";

#[derive(Debug, Clone, PartialEq)]
pub struct Schema {
    pub fields: Vec<Field>,
    pub logical: SchemaRef,
    pub physical: SchemaRef,
    /// Positions in `fields`, in the order of the table's partition columns.
    pub partition_indices: Vec<usize>,
    pub match_by_id: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub data_type: DataType,
    pub nullable: bool,
    #[serde(default)]
    pub metadata: Map<String, Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum DataType {
    Struct {
        fields: Vec<Field>,
    },
    Array {
        element_type: Box<DataType>,
        contains_null: bool,
    },
    Map {
        key_type: Box<DataType>,
        value_type: Box<DataType>,
        value_contains_null: bool,
    },
    #[serde(untagged)]
    Primitive(String),
}

fn primitives() -> [(&'static str, Arrow); 13] {
    [
        ("string", Arrow::Utf8View),
        ("long", Arrow::Int64),
        ("integer", Arrow::Int32),
        ("short", Arrow::Int16),
        ("byte", Arrow::Int8),
        ("float", Arrow::Float32),
        ("double", Arrow::Float64),
        ("boolean", Arrow::Boolean),
        ("binary", Arrow::Binary),
        ("date", Arrow::Date32),
        ("timestamp", Arrow::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))),
        ("timestamp_ntz", Arrow::Timestamp(TimeUnit::Microsecond, None)),
        ("void", Arrow::Null),
    ]
}

impl Schema {
    pub(crate) fn parse(metadata: &Metadata) -> Result<Self> {
        let DataType::Struct { fields } = serde_json::from_str(&metadata.schema_string)? else {
            return Err(Error::Corrupt("The table's schema is not a struct.".into()));
        };
        all_fields(&fields).into_iter().try_for_each(check_widenings)?;
        let mapped = metadata.maps_columns();
        let arrow = |physical| -> Result<SchemaRef> {
            Ok(Arc::new(arrow_types::Schema::new(fields_to_arrow(&fields, physical)?)))
        };
        let position = |name: &String| {
            let found = fields.iter().position(|field| field.name.to_lowercase() == name.to_lowercase());
            found.ok_or_else(|| Error::Corrupt(format!("The partition column `{name}` is not in the schema.")))
        };
        Ok(Self {
            logical: arrow(false)?,
            physical: arrow(mapped)?,
            partition_indices: metadata.partition_columns.iter().map(position).collect::<Result<_>>()?,
            match_by_id: metadata.configuration.get(MAPPING_MODE).is_some_and(|mode| mode.eq_ignore_ascii_case("id")),
            fields,
        })
    }

    /// Whether any field, at any depth, passes the test.
    pub(crate) fn any_field(&self, test: &dyn Fn(&Field) -> bool) -> bool {
        all_fields(&self.fields).into_iter().any(test)
    }
}

impl Metadata {
    pub fn maps_columns(&self) -> bool {
        self.configuration.get(MAPPING_MODE).is_some_and(|mode| !mode.eq_ignore_ascii_case("none"))
    }

    /// Takes over what a table keeps when it is replaced: its identity, and the column ids already used.
    pub fn succeed(&mut self, old: &Metadata) {
        (self.id, self.created_time) = (old.id.clone(), old.created_time);
        let mapping = old.configuration.iter().filter(|(key, _)| [MAPPING_MODE, MAX_COLUMN_ID].contains(&key.as_str()));
        self.configuration.extend(mapping.map(|(key, value)| (key.clone(), value.clone())));
    }

    /// Sets the columns. Where a name is one that Parquet readers reject, turns column mapping on
    /// and returns that name.
    pub fn set_columns(&mut self, mut fields: Vec<Field>, partition_by: &[String]) -> Result<Option<String>> {
        if let Some(field) = fields.iter().find(|field| field.data_type.depth() > MAX_NESTING) {
            return Err(Error::invalid(
                "MLV_LIMIT",
                format!("Column `{}` nests over {MAX_NESTING} levels deep.", field.name),
            ));
        }
        check_unique(&fields)?;
        let partition_columns = partition_columns(&fields, partition_by)?;
        let mut cause = None;
        if !self.maps_columns() {
            let awkward = |name: &&String| name.contains([' ', '\t', '\n', ',', ';', '{', '}', '(', ')', '=']);
            cause = all_fields(&fields).into_iter().map(|field| &field.name).find(awkward).cloned();
        }
        if cause.is_some() {
            let stored = self.schema()?.fields.clone();
            self.configuration.insert(MAPPING_MODE.into(), "name".into());
            self.assign_ids(&mut fields, &stored);
        } else if self.maps_columns() {
            self.assign_ids(&mut fields, &[]);
        }
        self.partition_columns = partition_columns;
        self.schema_string = to_json(fields)?;
        Ok(cause)
    }

    pub(crate) fn start_mapping(&mut self) -> Result<()> {
        let stored = self.schema()?.fields.clone();
        let mut fields = stored.clone();
        self.configuration.insert(MAPPING_MODE.into(), "name".into());
        self.assign_ids(&mut fields, &stored);
        self.schema_string = to_json(fields)?;
        Ok(())
    }

    /// Files written before mapping was on hold the `stored` columns under their logical names.
    fn assign_ids(&mut self, fields: &mut [Field], stored: &[Field]) {
        let mut last_id = self.configuration.get(MAX_COLUMN_ID).and_then(|id| id.parse().ok()).unwrap_or(0);
        let stored: HashSet<&String> = all_fields(stored).into_iter().map(|field| &field.name).collect();
        fields.iter_mut().for_each(|field| field.assign_ids(&mut last_id, &stored));
        self.configuration.insert(MAX_COLUMN_ID.into(), last_id.to_string());
    }
}

pub(crate) fn to_json(fields: Vec<Field>) -> Result<String> {
    Ok(serde_json::to_string(&DataType::Struct { fields })?)
}

/// Old files keep the narrow type, and only these changes can be made by a cast that loses nothing.
fn check_widenings(field: &Field) -> Result<()> {
    let digits = |name: &str| match (name, parse_decimal(name)) {
        (_, Some(Arrow::Decimal128(precision, scale))) => Some((precision as i8 - scale, scale)),
        ("byte" | "short" | "integer", _) => Some((10, 0)),
        ("long", _) => Some((20, 0)),
        _ => None,
    };
    let is_widening = |from: &str, to: &str| match (from, to) {
        ("byte", "short") | ("byte" | "short", "integer") | ("byte" | "short" | "integer", "long" | "double") => true,
        ("float", "double") | ("date", "timestamp_ntz") => true,
        _ => {
            to.starts_with("decimal")
                && digits(from).zip(digits(to)).is_some_and(|(from, to)| from.0 <= to.0 && from.1 <= to.1)
        }
    };
    for change in field.metadata.get(TYPE_CHANGES).and_then(Value::as_array).into_iter().flatten() {
        let [from, to] = ["fromType", "toType"].map(|key| change[key].as_str().unwrap_or_default());
        if !is_widening(from, to) {
            let message = format!(
                "Column `{}` was changed from {from} to {to}, which is not a widening that Delta allows.",
                field.name
            );
            return Err(Error::invalid("DELTA_UNSUPPORTED_TYPE_CHANGE_IN_SCHEMA", message));
        }
    }
    Ok(())
}

impl Field {
    pub fn from_arrow(name: &str, data_type: &Arrow) -> Result<Self> {
        let data_type = DataType::from_arrow(data_type, name)?;
        Ok(Self { name: name.to_owned(), data_type, nullable: true, metadata: Map::new() })
    }

    pub fn comment(&self) -> Option<&str> {
        self.metadata.get("comment")?.as_str()
    }

    fn assign_ids(&mut self, last_id: &mut i64, stored: &HashSet<&String>) {
        if !self.metadata.contains_key(COLUMN_ID) {
            *last_id += 1;
            let physical =
                if stored.contains(&self.name) { self.name.clone() } else { format!("col-{}", uuid::Uuid::new_v4()) };
            self.metadata.extend([(COLUMN_ID.into(), json!(*last_id)), (PHYSICAL_NAME.into(), json!(physical))]);
        }
        self.data_type.assign_ids(last_id, stored);
    }
}

impl DataType {
    fn from_arrow(data_type: &Arrow, column: &str) -> Result<Self> {
        let nested = |inner: &Arrow| Self::from_arrow(inner, column).map(Box::new);
        let refuse = |what: &str| {
            let message = format!("Delta cannot store column `{column}`: it holds {what}. Cast it to another type.");
            Error::invalid("DELTA_UNSUPPORTED_DATA_TYPES", message)
        };
        Ok(match data_type {
            Arrow::Null => return Err(refuse("a NULL of no type (VOID)")),
            Arrow::Decimal128(precision, scale) => Self::Primitive(format!("decimal({precision},{scale})")),
            Arrow::List(element) => Self::Array { element_type: nested(element.data_type())?, contains_null: true },
            Arrow::Struct(fields) if fields.is_empty() => return Err(refuse("a struct with no fields")),
            Arrow::Struct(fields) => Self::Struct {
                fields: fields.iter().map(|f| Field::from_arrow(f.name(), f.data_type())).collect::<Result<_>>()?,
            },
            Arrow::Map(entries, _) => match entries.data_type() {
                Arrow::Struct(pair) if pair.len() == 2 => Self::Map {
                    key_type: nested(pair[0].data_type())?,
                    value_type: nested(pair[1].data_type())?,
                    value_contains_null: true,
                },
                _ => return Err(refuse("a malformed map")),
            },
            Arrow::Interval(_) | Arrow::Duration(_) => return Err(refuse("an interval")),
            other => match primitives().into_iter().find(|(_, arrow)| arrow == other) {
                Some((name, _)) => Self::Primitive(name.into()),
                None => return Err(refuse(&other.to_string())),
            },
        })
    }

    fn to_arrow(&self, physical: bool) -> Result<Arrow> {
        let field = |name: &str, inner: &Self, nullable| -> Result<arrow_types::Field> {
            Ok(arrow_types::Field::new(name, inner.to_arrow(physical)?, nullable))
        };
        Ok(match self {
            Self::Struct { fields } => Arrow::Struct(fields_to_arrow(fields, physical)?.into()),
            Self::Array { element_type, .. } => Arrow::List(field("item", element_type, true)?.into()),
            Self::Map { key_type, value_type, .. } => {
                let pair = vec![field("key", key_type, false)?, field("value", value_type, true)?];
                Arrow::Map(arrow_types::Field::new_struct("entries", pair, false).into(), false)
            }
            Self::Primitive(name) => primitives()
                .into_iter()
                .find_map(|(known, arrow)| (known == name).then_some(arrow))
                .or_else(|| parse_decimal(name))
                .ok_or_else(|| {
                    Error::invalid("DELTA_UNSUPPORTED_DATA_TYPES", format!("mlv cannot read the column type `{name}`."))
                })?,
        })
    }

    fn assign_ids(&mut self, last_id: &mut i64, stored: &HashSet<&String>) {
        match self {
            Self::Struct { fields } => fields.iter_mut().for_each(|field| field.assign_ids(last_id, stored)),
            Self::Array { element_type, .. } => element_type.assign_ids(last_id, stored),
            Self::Map { key_type, value_type, .. } => {
                key_type.assign_ids(last_id, stored);
                value_type.assign_ids(last_id, stored);
            }
            Self::Primitive(_) => {}
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::Struct { fields } => 1 + fields.iter().map(|field| field.data_type.depth()).max().unwrap_or(0),
            Self::Array { element_type, .. } => 1 + element_type.depth(),
            Self::Map { key_type, value_type, .. } => 1 + key_type.depth().max(value_type.depth()),
            Self::Primitive(_) => 0,
        }
    }

    /// This type and those inside it, stopping at the fields of structs.
    pub(crate) fn with_elements(&self) -> Vec<&Self> {
        match self {
            Self::Array { element_type, .. } => element_type.with_elements(),
            Self::Map { key_type, value_type, .. } => [key_type.with_elements(), value_type.with_elements()].concat(),
            _ => vec![self],
        }
    }

    fn structs(&self) -> impl Iterator<Item = &[Field]> {
        self.with_elements().into_iter().filter_map(|inner| match inner {
            Self::Struct { fields } => Some(fields.as_slice()),
            _ => None,
        })
    }
}

pub(crate) fn all_fields(fields: &[Field]) -> Vec<&Field> {
    fields.iter().flat_map(|f| std::iter::once(f).chain(f.data_type.structs().flat_map(all_fields))).collect()
}

fn fields_to_arrow(fields: &[Field], physical: bool) -> Result<Vec<arrow_types::Field>> {
    let convert = |field: &Field| {
        let arrow = arrow_types::Field::new(&field.name, field.data_type.to_arrow(physical)?, true);
        Ok(match (field.metadata.get(PHYSICAL_NAME).and_then(Value::as_str), field.metadata.get(COLUMN_ID)) {
            (Some(name), Some(id)) if physical => arrow
                .with_name(name)
                .with_metadata(HashMap::from([(PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string())])),
            _ => arrow,
        })
    };
    fields.iter().map(convert).collect()
}

fn parse_decimal(name: &str) -> Option<Arrow> {
    let (precision, scale) = name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
    let (precision, scale): (u8, u8) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
    ((1..=38).contains(&precision) && scale <= precision).then_some(Arrow::Decimal128(precision, scale as i8))
}

fn check_unique(fields: &[Field]) -> Result<()> {
    let mut seen = HashSet::new();
    for field in fields {
        if !seen.insert(field.name.to_lowercase()) {
            let message = format!("The column `{}` appears more than once. Give each its own name.", field.name);
            return Err(Error::invalid("COLUMN_ALREADY_EXISTS", message));
        }
        field.data_type.structs().try_for_each(check_unique)?;
    }
    Ok(())
}

/// The partition columns, spelt as the schema spells them.
fn partition_columns(fields: &[Field], requested: &[String]) -> Result<Vec<String>> {
    let mut columns = Vec::new();
    for name in requested {
        let Some(field) = fields.iter().find(|field| field.name.to_lowercase() == name.to_lowercase()) else {
            let known: Vec<_> = fields.iter().map(|field| format!("`{}`", field.name)).collect();
            let message = format!("The partition column `{name}` is not one of {}.", known.join(", "));
            return Err(Error::invalid("DELTA_PARTITION_COLUMN_NOT_FOUND", message));
        };
        if !matches!(&field.data_type, DataType::Primitive(name) if name != "binary") {
            let message = format!("Column `{name}` cannot be a partition column: it is nested or binary.");
            return Err(Error::invalid("DELTA_INVALID_PARTITION_COLUMN_TYPE", message));
        }
        if columns.contains(&field.name) {
            return Err(Error::invalid("COLUMN_ALREADY_EXISTS", format!("The partition column `{name}` is repeated.")));
        }
        columns.push(field.name.clone());
    }
    if !columns.is_empty() && columns.len() == fields.len() {
        let message = "Every column is a partition column, which leaves none for the data files.";
        return Err(Error::invalid("DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION", message));
    }
    Ok(columns)
}
