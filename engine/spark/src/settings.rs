//! Spark's `SET` keys. One that would change answers is honoured or refused, never ignored.

use crate::error::bail;
use crate::values::Zone;
use crate::{Error, Result};
use std::collections::BTreeMap;

const TIME_ZONE: &str = "spark.sql.session.timeZone";
const OVERWRITE_MODE: &str = "spark.sql.sources.partitionOverwriteMode";
const TIME_PARSER: &str = "spark.sql.legacy.timeParserPolicy";

/// Keys that change answers, each with the values that mlv can honour. The first is the default.
const FIXED: &[(&str, &[&str])] = &[
    ("spark.sql.ansi.enabled", &["false"]),
    ("spark.sql.caseSensitive", &["false"]),
    ("spark.sql.decimalOperations.allowPrecisionLoss", &["true"]),
    ("spark.sql.function.concatBinaryAsString", &["false"]),
    ("spark.sql.groupByAliases", &["true"]),
    ("spark.sql.groupByOrdinal", &["true"]),
    ("spark.sql.legacy.sizeOfNull", &["true"]),
    ("spark.sql.mapKeyDedupPolicy", &["EXCEPTION"]),
    ("spark.sql.orderByOrdinal", &["true"]),
    ("spark.sql.parser.escapedStringLiterals", &["false"]),
    ("spark.sql.parser.quotedRegexColumnNames", &["false"]),
    (OVERWRITE_MODE, &["STATIC", "DYNAMIC"]),
    ("spark.sql.storeAssignmentPolicy", &["ANSI"]),
    ("spark.sql.timestampType", &["TIMESTAMP_LTZ"]),
    (TIME_PARSER, &["EXCEPTION", "CORRECTED"]),
];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Settings {
    values: BTreeMap<String, String>,
}

impl Settings {
    pub const TIME_ZONE: &str = TIME_ZONE;
    pub const REFRESH_POLICY: &str = "mlv.refreshPolicy";
    /// Followed by another lakehouse's name, with the value `this`, it makes that name mean this lake.
    pub const LAKEHOUSE: &str = "mlv.lakehouse.";

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let allowed: &[&str] = match FIXED.iter().find(|(fixed, _)| *fixed == key) {
            Some((_, allowed)) => allowed,
            None if key.starts_with(Self::LAKEHOUSE) => &["this"],
            None if key.contains("RebaseMode") => &["CORRECTED", "EXCEPTION"],
            None if key.starts_with("spark.sql.legacy.") || key.starts_with("spark.sql.ansi.") => &["false"],
            None => &[],
        };
        if !allowed.is_empty() && !allowed.iter().any(|allowed| allowed.eq_ignore_ascii_case(value)) {
            let help = format!("It takes only `{}` for this setting.", allowed.join("` or `"));
            return Err(Error::unsupported(format_args!("{key} = {value}")).with_help(help));
        }
        if key == Self::REFRESH_POLICY {
            Preference::parse(value)?;
        }
        if key == TIME_ZONE && Zone::parse(value).is_none() {
            bail!(
                "INVALID_CONF_VALUE.TIME_ZONE",
                "'{value}' is not a time zone. Use a name such as Europe/Rome, or +01:00."
            );
        }
        self.values.insert(key.to_owned(), value.to_owned());
        Ok(())
    }

    /// Resets one key, or all.
    pub fn reset(&mut self, key: Option<&str>) {
        self.values.retain(|held, _| key.is_some_and(|key| key != held));
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let default = || FIXED.iter().find(|(fixed, _)| *fixed == key).map(|(_, allowed)| allowed[0]);
        self.values.get(key).map(String::as_str).or_else(default).or((key == TIME_ZONE).then_some("UTC"))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.values.iter()
    }

    /// The settings that a view must keep to go on giving the same answers. Others may hold secrets.
    pub fn affecting_answers(&self) -> BTreeMap<String, String> {
        let kept = self
            .iter()
            .filter(|(key, _)| [TIME_ZONE, TIME_PARSER].contains(&key.as_str()) || key.starts_with(Self::LAKEHOUSE));
        kept.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// What makes a session of Spark 3.5 or 4 give the same answers, whatever its own defaults are.
    pub fn for_spark(&self) -> BTreeMap<&'static str, String> {
        let keys = FIXED.iter().map(|(key, _)| *key).filter(|key| *key != OVERWRITE_MODE).chain([TIME_ZONE]);
        let as_before = ["spark.sql.legacy.codingErrorAction", "spark.sql.legacy.disableMapKeyNormalization"];
        let own = keys.filter_map(|key| Some((key, self.get(key)?.to_owned())));
        own.chain(as_before.map(|key| (key, "true".into()))).collect()
    }

    pub fn from_pairs(pairs: &BTreeMap<String, String>) -> Result<Self> {
        let mut settings = Self::default();
        pairs.iter().try_for_each(|(key, value)| settings.set(key, value))?;
        Ok(settings)
    }

    /// Replaces each `${key}` with that setting, or with nothing, as Spark does before it parses. `None` if there is none.
    pub fn substitute(&self, sql: &str) -> Result<Option<String>> {
        if self.get("spark.sql.variable.substitute").is_some_and(|value| value.eq_ignore_ascii_case("false")) {
            return Ok(None);
        }
        let (mut out, mut rest) = (String::new(), sql);
        while let Some((before, after)) = rest.split_once("${") {
            out += before;
            match after.find(|c: char| c == '}' || c.is_whitespace()).map(|end| after.split_at(end)) {
                Some((variable, after)) if !variable.is_empty() && after.starts_with('}') => {
                    out += match variable.split_once(':').unwrap_or(("spark", variable)) {
                        ("spark" | "sparkconf" | "hivevar" | "hiveconf", key) => self.get(key).unwrap_or_default(),
                        _ => return Err(Error::unsupported(format_args!("the variable ${{{variable}}}"))),
                    };
                    rest = &after[1..];
                }
                _ => (out, rest) = (out + "${", after),
            }
        }
        Ok((rest.len() < sql.len()).then(|| out + rest))
    }

    pub fn is(&self, key: &str, value: &str) -> bool {
        self.get(key).is_some_and(|set| set.eq_ignore_ascii_case(value))
    }

    /// Whether `INSERT OVERWRITE` replaces only the partitions that it has rows for.
    pub fn overwrites_dynamically(&self) -> bool {
        self.is(OVERWRITE_MODE, "DYNAMIC")
    }

    pub(crate) fn zone(&self) -> Zone {
        self.get(TIME_ZONE).and_then(Zone::parse).unwrap_or(Zone::UTC)
    }

    /// Whether text that only Spark 2 could parse as a date is an error, rather than NULL.
    pub(crate) fn rejects_legacy_dates(&self) -> bool {
        self.get(TIME_PARSER).is_some_and(|policy| policy.eq_ignore_ascii_case("EXCEPTION"))
    }
}

/// The values of [`Settings::REFRESH_POLICY`], which is also a view's property.
#[derive(Clone, Copy, PartialEq)]
pub enum Preference {
    Auto,
    Incremental,
    Strict,
    Full,
}

impl Preference {
    pub fn parse(text: &str) -> Result<Self> {
        let key = Settings::REFRESH_POLICY;
        match text.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "incremental" => Ok(Self::Incremental),
            "strict" => Ok(Self::Strict),
            "full" => Ok(Self::Full),
            _ => bail!("MLV_INVALID_OPTION", "`{key}` takes auto, incremental, strict or full, not '{text}'."),
        }
    }
}
