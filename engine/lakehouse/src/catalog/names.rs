use crate::error::{Error, Result, bail};
use crate::system;
use mlv_spark::ast::Name;
use mlv_spark::{Context, Settings, quote_identifier};
use serde::{Deserialize, Serialize};
use std::fmt;

pub(crate) const DEFAULT_SCHEMA: &str = "dbo";
const MAX_NAME_BYTES: usize = 128;
const PATH_FORMATS: [&str; 9] = ["delta", "parquet", "csv", "json", "avro", "orc", "excel", "text", "binaryfile"];

/// Both parts are in lower case, except that ``delta.`path` `` and its kin keep the path as it is.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct TableName {
    pub schema: String,
    pub name: String,
}

impl TableName {
    pub fn new(schema: &str, name: &str) -> Self {
        Self { schema: schema.to_lowercase(), name: name.to_lowercase() }
    }

    /// A table of the lake is the same table by its path as by its name.
    fn of_path(format: String, path: &str) -> Self {
        let in_lake = crate::storage::lake_path(path).and_then(Result::ok).filter(|_| format == "delta");
        match in_lake.as_ref().map(|path| path.as_ref().split('/').collect::<Vec<_>>()).as_deref() {
            Some(["Tables", schema, table]) => Self::new(schema, table),
            Some(["Tables", table]) => Self::new(DEFAULT_SCHEMA, table),
            _ => Self { schema: format, name: path.to_owned() },
        }
    }

    pub fn of_files(format: &str, path: &str) -> Self {
        let path = path.trim_end_matches('/');
        Self {
            schema: format.to_lowercase(),
            name: if path.contains('/') { path.to_owned() } else { format!("{path}/") },
        }
    }

    pub fn is_path(&self) -> bool {
        is_path(&self.schema, &self.name)
    }

    /// Whether it is the path of files in some other format than Delta.
    pub fn is_files(&self) -> bool {
        self.is_path() && self.schema != "delta"
    }

    /// Reads `[[[workspace.]lakehouse.]schema.]table`.
    pub fn resolve(name: &Name, lake: &str, context: &Context) -> Result<Self> {
        match &name.parts[..] {
            [table] => Ok(Self::new(&context.schema, table)),
            [format, path] if is_path(&format.to_lowercase(), path) => Ok(Self::of_path(format.to_lowercase(), path)),
            [qualifier @ .., table] => {
                Ok(Self::new(&schema_of(qualifier, lake, context).map_err(|error| error.at(name.span))?, table))
            }
            [] => bail!(name.span => "PARSE_SYNTAX_ERROR", "A name is missing."),
        }
    }
}

fn is_path(format: &str, path: &str) -> bool {
    PATH_FORMATS.contains(&format) && path.contains(['/', '\\', '.', ':'])
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", quote_identifier(&self.schema), quote_identifier(&mlv_api::mask_secrets(&self.name)))
    }
}

pub(crate) fn schema_name(name: &Name, lake: &str, context: &Context) -> Result<String> {
    schema_of(&name.parts, lake, context).map_err(|error| error.at(name.span))
}

fn schema_of(parts: &[String], lake: &str, context: &Context) -> Result<String> {
    match parts {
        [schema] => Ok(schema.to_lowercase()),
        [lakehouse, schema] | [_, lakehouse, schema] => {
            let key = format!("{}{lakehouse}", Settings::LAKEHOUSE);
            let is_mapped = context.settings.iter().any(|(set, _)| set.to_lowercase() == key.to_lowercase());
            if is_mapped || [lake, "spark_catalog"].iter().any(|own| own.to_lowercase() == lakehouse.to_lowercase()) {
                return Ok(schema.to_lowercase());
            }
            let error =
                Error::new("MLV_UNKNOWN_LAKEHOUSE", format!("This lake is called `{lake}`, not `{lakehouse}`."));
            Err(error.with_help(format!("If `{lakehouse}` means this lake, first run: SET {key} = this")))
        }
        _ => bail!(
            "REQUIRES_SINGLE_PART_NAMESPACE",
            "A name has at most a workspace, a lakehouse, a schema and a table."
        ),
    }
}

/// Spark's rule for names, which also keeps every folder inside the lake.
pub(crate) fn check_new_name(name: &str, schema: &str) -> Result<()> {
    if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        bail!(
            "INVALID_SCHEMA_OR_RELATION_NAME",
            "`{name}` is not a valid name. Use up to {MAX_NAME_BYTES} letters, digits and underscores."
        );
    }
    if name == "_delta_log" || schema == system::SCHEMA {
        bail!(
            "INVALID_SCHEMA_OR_RELATION_NAME",
            "`{}` is reserved.",
            if schema == system::SCHEMA { schema } else { name }
        );
    }
    Ok(())
}
