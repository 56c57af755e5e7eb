//! Which table features mlv can read and write, and the lowest protocol that serves a table.

use crate::schema::{DataType, MAPPING_MODE, MAX_COLUMN_ID};
use crate::{Error, Metadata, Protocol, Result, Schema, Snapshot};
use std::collections::BTreeSet;

/// The writer feature that marks a table being dropped or renamed. No engine knows it, so none writes.
const FENCE: &str = "mlvMoved";

const READER_FEATURES: &[&str] = &[
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
];

/// Each with the writer version that first implied it.
const LEGACY_FEATURES: &[(&str, i32)] = &[
    ("appendOnly", 2),
    ("invariants", 2),
    ("checkConstraints", 3),
    ("changeDataFeed", 4),
    ("generatedColumns", 4),
    ("columnMapping", 5),
    ("identityColumns", 6),
];

enum Accepts {
    Boolean,
    Integer { min: i64 },
    Text,
}

const PROPERTIES: &[(&str, Accepts)] = &[
    ("delta.appendOnly", Accepts::Boolean),
    ("delta.autoOptimize.autoCompact", Accepts::Text),
    ("delta.autoOptimize.optimizeWrite", Accepts::Boolean),
    ("delta.checkpointInterval", Accepts::Integer { min: 1 }),
    ("delta.dataSkippingNumIndexedCols", Accepts::Integer { min: -1 }),
    ("delta.deletedFileRetentionDuration", Accepts::Text),
    ("delta.enableChangeDataFeed", Accepts::Boolean),
    ("delta.enableDeletionVectors", Accepts::Boolean),
    ("delta.enableExpiredLogCleanup", Accepts::Boolean),
    ("delta.logRetentionDuration", Accepts::Text),
    ("delta.minReaderVersion", Accepts::Integer { min: 1 }),
    ("delta.minWriterVersion", Accepts::Integer { min: 1 }),
    ("delta.parquet.vorder.enabled", Accepts::Boolean),
    ("delta.targetFileSize", Accepts::Text),
    (MAPPING_MODE, Accepts::Text),
    (MAX_COLUMN_ID, Accepts::Integer { min: 0 }),
];

impl Metadata {
    /// Sets a property. Delta's own are checked, and stored in Delta's spelling.
    pub fn set_property(&mut self, key: &str, value: &str) -> Result<()> {
        if !key.to_lowercase().starts_with("delta.") {
            self.configuration.insert(key.to_owned(), value.to_owned());
            return Ok(());
        }
        let Some((key, accepts)) = PROPERTIES.iter().find(|(known, _)| known.eq_ignore_ascii_case(key)) else {
            let known: Vec<_> = PROPERTIES.iter().map(|(known, _)| *known).collect();
            let message = format!("mlv does not support the Delta property `{key}`. It knows {}.", known.join(", "));
            return Err(Error::invalid("DELTA_UNKNOWN_CONFIGURATION", message));
        };
        let value = value.to_lowercase();
        let expected = match accepts {
            Accepts::Boolean if value.parse::<bool>().is_err() => Some("true or false".to_owned()),
            Accepts::Integer { min } if !value.parse::<i64>().is_ok_and(|number| number >= *min) => {
                Some(format!("a whole number from {min}"))
            }
            _ if *key == MAPPING_MODE && !["none", "name", "id"].contains(&value.as_str()) => {
                Some("none, name or id".to_owned())
            }
            _ => None,
        };
        if let Some(expected) = expected {
            let message = format!("The property `{key}` takes {expected}, not '{value}'.");
            return Err(Error::invalid("DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED", message));
        }
        // The protocol follows from the features in use, so a requested version has nothing to add.
        if !key.starts_with("delta.min") {
            self.configuration.insert((*key).to_owned(), value);
        }
        Ok(())
    }
}

impl Protocol {
    /// The lowest protocol that serves `metadata` and takes nothing away from `current`.
    pub(crate) fn serving(metadata: &Metadata, schema: &Schema, current: Option<&Protocol>) -> Self {
        let ntz = DataType::Primitive("timestamp_ntz".into());
        let needed = [
            ("appendOnly", true),
            ("invariants", true),
            ("changeDataFeed", metadata.is_on("delta.enableChangeDataFeed")),
            ("columnMapping", metadata.maps_columns()),
            ("deletionVectors", metadata.is_on("delta.enableDeletionVectors")),
            ("timestampNtz", schema.any_field(&|field| field.data_type.with_elements().contains(&&ntz))),
        ];
        let had = current.map(Protocol::features).unwrap_or_default();
        let mut features = had.clone();
        features.extend(needed.iter().filter(|(_, needed)| *needed).map(|(name, _)| (*name).to_owned()));
        let baseline = |name: &String| legacy_version(name) == Some(2);
        if let Some(current) = current.filter(|_| features.difference(&had).all(baseline)) {
            return current.clone();
        }
        let legacy: Option<Vec<i32>> = features.iter().map(|name| legacy_version(name)).collect();
        match legacy.filter(|_| current.is_none_or(|current| current.min_writer_version < 7)) {
            Some(versions) => Self {
                min_reader_version: if features.contains("columnMapping") { 2 } else { 1 },
                min_writer_version: versions.into_iter().max().unwrap_or(2),
                reader_features: None,
                writer_features: None,
            },
            None => {
                let readers: Vec<_> =
                    features.iter().filter(|f| READER_FEATURES.contains(&f.as_str())).cloned().collect();
                Self {
                    min_reader_version: if readers.is_empty() { 1 } else { 3 },
                    min_writer_version: 7,
                    reader_features: (!readers.is_empty()).then_some(readers),
                    writer_features: Some(features.into_iter().collect()),
                }
            }
        }
    }

    pub(crate) fn fenced(&self) -> Self {
        let features = self.features().into_iter().chain([FENCE.to_owned()]).collect();
        Self { min_writer_version: 7, writer_features: Some(features), ..self.clone() }
    }

    pub fn is_fenced(&self) -> bool {
        self.features().contains(FENCE)
    }

    fn features(&self) -> BTreeSet<String> {
        if self.min_writer_version >= 7 {
            return self.writer_features.iter().flatten().cloned().collect();
        }
        let implied = LEGACY_FEATURES.iter().filter(|(_, version)| *version <= self.min_writer_version);
        implied.map(|(name, _)| (*name).to_owned()).collect()
    }

    pub(crate) fn check_readable(&self) -> Result<()> {
        if self.min_reader_version > 3 {
            return Err(cannot("read", &format!("reader version {}", self.min_reader_version)));
        }
        let unknown = self.reader_features.iter().flatten().find(|name| !READER_FEATURES.contains(&name.as_str()));
        unknown.map_or(Ok(()), |name| Err(cannot("read", name)))
    }
}

impl Snapshot {
    /// Refuses a table whose rows a scan would get wrong.
    pub fn check_scannable(&self) -> Result<()> {
        let masked = self.files().iter().any(|file| file.deletion_vector.is_some());
        if masked { Err(cannot("read", "deletionVectors")) } else { Ok(()) }
    }

    /// Refuses a table that asks more of its writers than mlv does.
    pub fn check_writable(&self) -> Result<()> {
        if self.protocol.min_writer_version > 7 {
            return Err(cannot("write", &format!("writer version {}", self.protocol.min_writer_version)));
        }
        let field_has = |key: &str| self.schema.any_field(&|field| field.metadata.keys().any(|k| k.starts_with(key)));
        let lacking = self.protocol.features().into_iter().find(|feature| match feature.as_str() {
            "appendOnly" | "changeDataFeed" | "domainMetadata" => false,
            "invariants" => field_has("delta.invariants"),
            "generatedColumns" => field_has("delta.generationExpression"),
            "identityColumns" => field_has("delta.identity."),
            "checkConstraints" => self.metadata.configuration.keys().any(|key| key.starts_with("delta.constraints.")),
            other => !READER_FEATURES.contains(&other),
        });
        lacking.map_or(Ok(()), |feature| Err(cannot("write", &feature)))
    }
}

fn legacy_version(feature: &str) -> Option<i32> {
    LEGACY_FEATURES.iter().find(|(name, _)| *name == feature).map(|(_, version)| *version)
}

fn cannot(verb: &str, feature: &str) -> Error {
    let class = match verb {
        "read" => "DELTA_UNSUPPORTED_FEATURES_FOR_READ",
        _ => "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
    };
    Error::invalid(class, format!("The table uses the Delta feature `{feature}`, which mlv cannot {verb}."))
}
