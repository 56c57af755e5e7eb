use crate::error::{Error, Result, bail};
use crate::system;
use mlv_spark::ast::Name;
use mlv_spark::{Context, Settings, quote_identifier};
use serde::{Deserialize, Serialize};
use std::fmt;

pub(crate) const DEFAULT_SCHEMA: &str = "dbo";
const MAX_NAME_BYTES: usize = 128;

/// Both parts are in lower case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct TableName {
    pub schema: String,
    pub name: String,
}

impl TableName {
    pub fn new(schema: &str, name: &str) -> Self {
        Self { schema: schema.to_lowercase(), name: name.to_lowercase() }
    }

    /// Reads `[[[workspace.]lakehouse.]schema.]table`.
    pub fn resolve(name: &Name, lake: &str, context: &Context) -> Result<Self> {
        match &name.parts[..] {
            [table] => Ok(Self::new(&context.schema, table)),
            [qualifier @ .., table] => {
                Ok(Self::new(&schema_of(qualifier, lake, context).map_err(|error| error.at(name.span))?, table))
            }
            [] => bail!(name.span => "PARSE_SYNTAX_ERROR", "A name is missing."),
        }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", quote_identifier(&self.schema), quote_identifier(&self.name))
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
