//! The `delta.*` table properties that mlv knows.

use crate::schema::{MAPPING_MODE, MAX_COLUMN_ID};
use crate::{Error, Metadata, Result};

/// Followed by a name, it holds a `CHECK` constraint's SQL.
pub const CONSTRAINT_PREFIX: &str = "delta.constraints.";
pub(crate) const IN_COMMIT_TIMESTAMPS: &str = "delta.enableInCommitTimestamps";
const FILE_RETENTION: &str = "delta.deletedFileRetentionDuration";
const LOG_RETENTION: &str = "delta.logRetentionDuration";
const TARGET_FILE_SIZE: &str = "delta.targetFileSize";
const DEFAULT_FILE_BYTES: u64 = 128 << 20;
/// A file is built in memory, so a table that asks for larger ones gets these.
const MAX_FILE_BYTES: u64 = 1 << 30;
const DAY_MS: i64 = 86_400_000;

enum Accepts {
    Boolean,
    Integer { min: i64 },
    Duration,
    Size,
    OneOf(&'static [&'static str]),
}

const PROPERTIES: &[(&str, Accepts)] = &[
    ("delta.appendOnly", Accepts::Boolean),
    ("delta.autoOptimize.autoCompact", Accepts::OneOf(&["true", "false", "auto", "legacy"])),
    ("delta.autoOptimize.optimizeWrite", Accepts::Boolean),
    ("delta.checkpointInterval", Accepts::Integer { min: 1 }),
    ("delta.dataSkippingNumIndexedCols", Accepts::Integer { min: -1 }),
    (FILE_RETENTION, Accepts::Duration),
    ("delta.enableChangeDataFeed", Accepts::Boolean),
    ("delta.enableDeletionVectors", Accepts::Boolean),
    ("delta.enableExpiredLogCleanup", Accepts::Boolean),
    (IN_COMMIT_TIMESTAMPS, Accepts::Boolean),
    (LOG_RETENTION, Accepts::Duration),
    ("delta.minReaderVersion", Accepts::Integer { min: 1 }),
    ("delta.minWriterVersion", Accepts::Integer { min: 1 }),
    ("delta.parquet.vorder.enabled", Accepts::Boolean),
    (TARGET_FILE_SIZE, Accepts::Size),
    (MAPPING_MODE, Accepts::OneOf(&["none", "name", "id"])),
    (MAX_COLUMN_ID, Accepts::Integer { min: 0 }),
];

impl Accepts {
    /// What it takes, if not this.
    fn objection(&self, value: &str) -> Option<String> {
        let (is_valid, expected) = match self {
            Self::Boolean => (value.parse::<bool>().is_ok(), "true or false".into()),
            Self::Integer { min } => {
                (value.parse().is_ok_and(|number: i64| number >= *min), format!("a whole number from {min}"))
            }
            Self::Duration => (duration_ms(value).is_some(), "a time such as 'interval 7 days'".into()),
            Self::Size => (size_bytes(value).is_some(), "a size such as '128m'".into()),
            Self::OneOf(choices) => (choices.contains(&value), choices.join(" or ")),
        };
        (!is_valid).then_some(expected)
    }
}

impl Metadata {
    /// Sets a property. Delta's own are checked, and stored in Delta's spelling.
    pub fn set_property(&mut self, key: &str, value: &str) -> Result<()> {
        let lowered = key.to_lowercase();
        if !lowered.starts_with("delta.") || lowered.starts_with(CONSTRAINT_PREFIX) {
            self.configuration.insert(if lowered.starts_with("delta.") { lowered } else { key.into() }, value.into());
            return Ok(());
        }
        let Some((key, accepts)) = PROPERTIES.iter().find(|(known, _)| known.eq_ignore_ascii_case(key)) else {
            let known: Vec<_> = PROPERTIES.iter().map(|(known, _)| *known).collect();
            let message = format!("mlv does not support the Delta property `{key}`. It knows {}.", known.join(", "));
            return Err(Error::invalid("DELTA_UNKNOWN_CONFIGURATION", message));
        };
        let value = value.to_lowercase();
        if let Some(expected) = accepts.objection(&value) {
            let message = format!("The property `{key}` takes {expected}, not '{value}'.");
            return Err(Error::invalid("DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED", message));
        }
        // The protocol follows from the features in use, and column ids from the columns.
        if !key.starts_with("delta.min") && *key != MAX_COLUMN_ID {
            self.configuration.insert((*key).to_owned(), value);
        }
        Ok(())
    }

    /// Whether a property is `true`, in any letter case.
    pub fn is_on(&self, property: &str) -> bool {
        self.configuration.get(property).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// How long the files of past versions are kept. A time that cannot be read keeps them for ever.
    pub fn file_retention_ms(&self) -> i64 {
        self.retention(FILE_RETENTION, 7 * DAY_MS)
    }

    pub fn log_retention_ms(&self) -> i64 {
        self.retention(LOG_RETENTION, 30 * DAY_MS)
    }

    fn retention(&self, key: &str, default: i64) -> i64 {
        self.configuration.get(key).map_or(default, |text| duration_ms(&text.to_lowercase()).unwrap_or(i64::MAX))
    }

    /// The table's own size for a file, or else `preferred`, or else the default.
    pub fn target_file_bytes(&self, preferred: Option<u64>) -> u64 {
        let own = self.configuration.get(TARGET_FILE_SIZE).and_then(|text| size_bytes(&text.to_lowercase()));
        own.or(preferred).unwrap_or(DEFAULT_FILE_BYTES).min(MAX_FILE_BYTES)
    }

    /// Each `CHECK` constraint and column invariant, by name, as SQL.
    pub fn constraints(&self) -> Result<Vec<(String, String)>> {
        let named = self
            .configuration
            .iter()
            .filter_map(|(key, sql)| Some((key.strip_prefix(CONSTRAINT_PREFIX)?.to_owned(), sql.clone())));
        let mut constraints: Vec<_> = named.collect();
        for field in crate::schema::all_fields(&self.schema()?.fields) {
            let Some(json) = field.metadata.get("delta.invariants") else { continue };
            let invariant: serde_json::Value = serde_json::from_str(json.as_str().unwrap_or_default())?;
            let sql = invariant["expression"]["expression"].as_str().unwrap_or_default();
            constraints.push((format!("invariant of {}", field.name), sql.to_owned()));
        }
        Ok(constraints)
    }

    /// For a copy whose files carry none of what those features ask of them.
    pub(crate) fn forget_unknown_features(&mut self) {
        let features = [
            "delta.enablerowtracking",
            "delta.rowtracking",
            "delta.enableiceberg",
            "delta.universalformat",
            "delta.feature.",
        ];
        self.configuration.retain(|key, _| !features.iter().any(|prefix| key.to_lowercase().starts_with(prefix)));
    }
}

/// As in `interval 1 week 2 days`.
pub fn duration_ms(text: &str) -> Option<i64> {
    let units = [
        ("week", 7 * DAY_MS),
        ("day", DAY_MS),
        ("hour", 3_600_000),
        ("minute", 60_000),
        ("second", 1000),
        ("millisecond", 1),
    ];
    let words: Vec<&str> = text.split_whitespace().skip_while(|word| *word == "interval").collect();
    let add = |total: i64, pair: &[&str]| {
        let (_, size) =
            units.iter().find(|(unit, _)| Some(*unit) == pair.get(1).map(|word| word.trim_end_matches('s')))?;
        total.checked_add(i64::from(pair[0].parse::<u32>().ok()?).checked_mul(*size)?)
    };
    words.chunks(2).try_fold(0, add).filter(|_| !words.is_empty())
}

/// As in `256m` or `1gb`.
pub fn size_bytes(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let power = ["", "k", "m", "g"].iter().position(|known| *known == unit.trim().trim_end_matches('b'))?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power)).filter(|bytes| *bytes > 0)
}
