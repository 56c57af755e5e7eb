//! Changes to a table's columns that leave its files as they are.

use crate::schema::{MAPPING_MODE, MAX_COLUMN_ID, all_fields};
use crate::{DataType, Error, Field, Metadata, Result, Schema, Snapshot};

/// Where a new column goes among its siblings.
pub enum Place {
    First,
    After(String),
    Last,
}

impl Metadata {
    /// `parent` leads to the struct that gets it, and is empty for the table itself. Gives what
    /// [`Metadata::set_columns`] does.
    pub fn add_column(&mut self, parent: &[String], field: Field, place: &Place) -> Result<Option<String>> {
        self.edit(parent, |siblings| {
            let at = match place {
                Place::First => 0,
                Place::After(name) => position(siblings, name)? + 1,
                Place::Last => siblings.len(),
            };
            siblings.insert(at, field);
            Ok(())
        })
    }

    pub fn alter_column(&mut self, path: &[String], change: impl FnOnce(&mut Field)) -> Result<()> {
        let Some((name, parent)) = path.split_last() else { return Ok(()) };
        self.edit(parent, |siblings| position(siblings, name).map(|at| change(&mut siblings[at]))).map(drop)
    }

    pub fn rename_column(&mut self, path: &[String], new_name: &str) -> Result<()> {
        self.require_mapping("DELTA_UNSUPPORTED_RENAME_COLUMN", "renamed")?;
        let (mut fields, mut partition_by) = (self.schema()?.fields.clone(), self.partition_columns.clone());
        let Some((name, parent)) = path.split_last() else { return Ok(()) };
        let siblings = struct_at(&mut fields, parent)?;
        let at = position(siblings, name)?;
        siblings[at].name = new_name.to_owned();
        partition_by
            .iter_mut()
            .filter(|column| parent.is_empty() && same(column, name))
            .for_each(|column| *column = new_name.to_owned());
        self.set_columns(fields, &partition_by).map(drop)
    }

    pub fn drop_column(&mut self, path: &[String]) -> Result<()> {
        self.require_mapping("DELTA_UNSUPPORTED_DROP_COLUMN", "dropped")?;
        let Some((name, parent)) = path.split_last() else { return Ok(()) };
        if parent.is_empty() && self.partition_columns.iter().any(|column| same(column, name)) {
            return Err(Error::invalid(
                "DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN",
                format!("The table is partitioned by `{name}`."),
            ));
        }
        let remove = |siblings: &mut Vec<Field>| match siblings.remove(position(siblings, name)?) {
            _ if siblings.is_empty() => {
                Err(Error::invalid("DELTA_EMPTY_DATA", format!("Without `{name}` no column would be left.")))
            }
            _ => Ok(()),
        };
        self.edit(parent, remove).map(drop)
    }

    /// Completes a change of properties. Column mapping can be turned on, in `name` mode, and not otherwise changed.
    pub fn follow_mapping_of(&mut self, before: &Metadata) -> Result<()> {
        let mode = |metadata: &Metadata| {
            metadata.configuration.get(MAPPING_MODE).map_or("none".into(), |mode| mode.to_lowercase())
        };
        if let Some(id) = before.configuration.get(MAX_COLUMN_ID) {
            self.configuration.entry(MAX_COLUMN_ID.into()).or_insert(id.clone());
        }
        match (&*mode(before), &*mode(self)) {
            (from, to) if from == to => Ok(()),
            ("none", "name") => {
                self.configuration.remove(MAPPING_MODE);
                self.start_mapping()
            }
            (from, to) => {
                let message = format!(
                    "Column mapping cannot change from '{from}' to '{to}', since the files would no longer match."
                );
                Err(Error::invalid("DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE", message))
            }
        }
    }

    /// An earlier definition, to be the table's again. Column ids are never used twice.
    pub fn restored_over(&self, current: &Metadata) -> Self {
        let mut restored = self.clone();
        if restored.maps_columns() {
            let id =
                |metadata: &Metadata| metadata.configuration.get(MAX_COLUMN_ID).and_then(|id| id.parse::<i64>().ok());
            restored.configuration.extend(id(self).max(id(current)).map(|id| (MAX_COLUMN_ID.into(), id.to_string())));
        }
        restored
    }

    fn edit(
        &mut self,
        parent: &[String],
        change: impl FnOnce(&mut Vec<Field>) -> Result<()>,
    ) -> Result<Option<String>> {
        let mut fields = self.schema()?.fields.clone();
        change(struct_at(&mut fields, parent)?)?;
        self.set_columns(fields, &self.partition_columns.clone())
    }

    fn require_mapping(&self, class: &'static str, verb: &str) -> Result<()> {
        let message = format!(
            "A column can be {verb} only under column mapping. First SET TBLPROPERTIES ('{MAPPING_MODE}' = 'name')."
        );
        if self.maps_columns() { Ok(()) } else { Err(Error::invalid(class, message)) }
    }
}

impl Snapshot {
    /// Whether its files may hold columns that have been dropped since.
    pub(crate) fn may_hide_columns(&self) -> bool {
        let ids = self.metadata.configuration.get(MAX_COLUMN_ID).and_then(|id| id.parse::<usize>().ok());
        self.metadata.maps_columns() && ids != Some(all_fields(&self.schema.fields).len())
    }
}

impl Schema {
    /// Whether files written under `earlier` read the same under this.
    pub fn extends(&self, earlier: &Schema) -> bool {
        let partitioning = |schema: &Schema| -> Vec<String> {
            schema.partition_indices.iter().map(|at| schema.physical.field(*at).name().clone()).collect()
        };
        partitioning(self) == partitioning(earlier) && holds(self.physical.fields(), earlier.physical.fields())
    }
}

fn holds(now: &arrow::datatypes::Fields, then: &arrow::datatypes::Fields) -> bool {
    use arrow::datatypes::DataType::Struct;
    then.iter().all(|old| match (now.find(old.name()).map(|(_, new)| new.data_type()), old.data_type()) {
        (Some(Struct(now)), Struct(then)) => holds(now, then),
        (new, old) => new == Some(old),
    })
}

fn same(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

fn position(fields: &[Field], name: &str) -> Result<usize> {
    fields.iter().position(|field| same(&field.name, name)).ok_or_else(|| {
        let known: Vec<_> = fields.iter().map(|field| format!("`{}`", field.name)).collect();
        Error::invalid(
            "UNRESOLVED_COLUMN.WITH_SUGGESTION",
            format!("There is no column `{name}` among {}.", known.join(", ")),
        )
    })
}

/// A path goes into an array with `element`, and into a map with `key` or `value`.
fn struct_at<'a>(fields: &'a mut Vec<Field>, path: &[String]) -> Result<&'a mut Vec<Field>> {
    let Some((name, mut rest)) = path.split_first() else { return Ok(fields) };
    let at = position(fields, name)?;
    let mut inner = &mut fields[at].data_type;
    loop {
        let step = rest.first().map(|step| step.to_lowercase());
        inner = match (inner, step.as_deref()) {
            (DataType::Struct { fields }, _) => return struct_at(fields, rest),
            (DataType::Array { element_type, .. }, Some("element")) => element_type,
            (DataType::Map { key_type, .. }, Some("key")) => key_type,
            (DataType::Map { value_type, .. }, Some("value")) => value_type,
            _ => {
                return Err(Error::invalid("DELTA_ADD_COLUMN_PARENT_NOT_STRUCT", format!("`{name}` is not a struct.")));
            }
        };
        rest = &rest[1..];
    }
}
