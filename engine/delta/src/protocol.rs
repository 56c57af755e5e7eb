//! Which table features mlv can read and write, and the lowest protocol that serves a table.

use crate::properties::{CONSTRAINT_PREFIX, IN_COMMIT_TIMESTAMPS};
use crate::schema::DataType;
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
    "variantType-preview",
];

/// Those that only writers must know, and that mlv does. Some it knows only while no column uses them.
const WRITER_FEATURES: &[&str] = &[
    "allowColumnDefaults",
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    "domainMetadata",
    "generatedColumns",
    "identityColumns",
    "inCommitTimestamp",
    "invariants",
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

impl Protocol {
    /// The lowest protocol that serves `metadata` and takes nothing away from `current`.
    pub(crate) fn serving(metadata: &Metadata, schema: &Schema, current: Option<&Protocol>) -> Self {
        let ntz = DataType::Primitive("timestamp_ntz".into());
        let needed = [
            ("appendOnly", true),
            ("invariants", true),
            ("checkConstraints", metadata.configuration.keys().any(|key| key.starts_with(CONSTRAINT_PREFIX))),
            ("changeDataFeed", metadata.records_changes()),
            ("inCommitTimestamp", metadata.is_on(IN_COMMIT_TIMESTAMPS)),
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

    pub(crate) fn without_unknown_features(&self) -> Self {
        let known = |features: &Vec<String>| features.iter().filter(|name| is_known(name)).cloned().collect();
        Self { writer_features: self.writer_features.as_ref().map(known), ..self.clone() }
    }

    pub(crate) fn allows_column_mapping(&self) -> bool {
        self.min_reader_version == 2 || self.reader_features.iter().flatten().any(|name| name == "columnMapping")
    }

    /// Those that it lists, or that its writer version implies.
    pub fn features(&self) -> BTreeSet<String> {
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
    pub fn check_removable(&self) -> Result<()> {
        let message = "The table has delta.appendOnly set, so its rows cannot be changed or removed.";
        if self.metadata.is_on("delta.appendOnly") {
            Err(Error::invalid("DELTA_CANNOT_MODIFY_APPEND_ONLY", message))
        } else {
            Ok(())
        }
    }

    /// Refuses a table that asks more of its writers than mlv does.
    pub fn check_writable(&self) -> Result<()> {
        if self.protocol.min_writer_version > 7 {
            return Err(cannot("write", &format!("writer version {}", self.protocol.min_writer_version)));
        }
        let field_has = |key: &str| self.schema.any_field(&|field| field.metadata.keys().any(|k| k.starts_with(key)));
        let lacking = self.protocol.features().into_iter().find(|feature| match feature.as_str() {
            "allowColumnDefaults" => field_has("CURRENT_DEFAULT"),
            "generatedColumns" => field_has("delta.generationExpression"),
            "identityColumns" => field_has("delta.identity."),
            other => !is_known(other),
        });
        let lacking = lacking.or(has_unwritable_void(&self.schema).then(|| "nested void".into()));
        lacking.map_or(Ok(()), |feature| Err(cannot("write", &feature)))
    }
}

fn is_known(feature: &str) -> bool {
    READER_FEATURES.contains(&feature) || WRITER_FEATURES.contains(&feature)
}

/// VOID is never stored, so it can stand only beside columns that are.
fn has_unwritable_void(schema: &Schema) -> bool {
    let void = DataType::Primitive("void".into());
    let is_inside = |field: &crate::Field| field.data_type != void && field.data_type.with_elements().contains(&&void);
    let voids = schema.fields.iter().filter(|field| field.data_type == void).count();
    let all_voids = crate::schema::all_fields(&schema.fields).iter().filter(|field| field.data_type == void).count();
    schema.any_field(&is_inside)
        || all_voids > voids
        || (voids > 0 && voids + schema.partition_indices.len() == schema.fields.len())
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
