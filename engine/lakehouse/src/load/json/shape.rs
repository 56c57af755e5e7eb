//! The type that holds every value seen at one place in the rows, by Spark's rules, except where they would lose digits.

use crate::error::{Result, bail};
use crate::load::text::is_exact_as_double;
use crate::load::{MAX_COLUMNS, MAX_NESTING};
use mlv_spark::{Json, Type};
use std::collections::BTreeMap;

/// In the place of a member's spelling.
const IGNORED: &str = "\0";

#[derive(Debug, Default)]
pub(in crate::load) enum Shape {
    #[default]
    Null,
    Boolean,
    /// With the most digits of any, or 20 for one past `BIGINT`.
    Whole(usize),
    Fraction,
    Text,
    Array(Box<Shape>),
    /// By lower-case name, each with its first spelling.
    Object(BTreeMap<String, (String, Shape)>),
}

impl Shape {
    pub fn of_scalar(value: &Json) -> Self {
        match value {
            Json::Null => Self::Null,
            Json::Boolean(_) => Self::Boolean,
            Json::Number(text) if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => {
                let digits = text.trim_start_matches('-').len();
                Self::Whole(if digits == 19 && text.parse::<i64>().is_err() { 20 } else { digits })
            }
            Json::Number(text) if text.ends_with(['N', 'y']) || is_exact_as_double(text) => Self::Fraction,
            _ => Self::Text,
        }
    }

    pub fn see(&mut self, value: &Json, depth: usize) -> Result<()> {
        if depth > MAX_NESTING {
            bail!("MLV_LIMIT", "A value nests over {MAX_NESTING} levels deep. Load it into a STRING column.");
        }
        match (&mut *self, value) {
            (Self::Text, _) | (_, Json::Null) => {}
            (Self::Null, Json::Array(_) | Json::Object(_)) => {
                *self = if let Json::Array(_) = value {
                    Self::Array(Box::default())
                } else {
                    Self::Object(BTreeMap::new())
                };
                self.see(value, depth)?;
            }
            (Self::Array(element), Json::Array(items)) => {
                items.iter().try_for_each(|item| element.see(item, depth + 1))?
            }
            (Self::Object(fields), Json::Object(members)) => {
                for (name, value) in members {
                    let field = match fields.get_mut(name.as_ref()) {
                        Some(field) => field,
                        None => fields.entry(name.to_lowercase()).or_insert_with(|| (name.to_string(), Self::Null)),
                    };
                    field.1.see(value, depth + 1)?;
                }
                if fields.len() > MAX_COLUMNS {
                    bail!(
                        "MLV_LIMIT",
                        "Its objects have over {MAX_COLUMNS} different keys. Load them into a MAP or STRING column."
                    );
                }
            }
            _ => self.merge(Self::of_scalar(value)),
        }
        Ok(())
    }

    /// Takes these top-level members for text, so that what lies in them is not looked at.
    pub fn ignoring<'a>(names: impl Iterator<Item = &'a String>) -> Self {
        Self::Object(names.map(|name| (name.clone(), (IGNORED.into(), Self::Text))).collect())
    }

    pub fn merge(&mut self, other: Self) {
        *self = match (std::mem::take(self), other) {
            (Self::Null, known) | (known, Self::Null) => known,
            (Self::Boolean, Self::Boolean) => Self::Boolean,
            (Self::Whole(a), Self::Whole(b)) => Self::Whole(a.max(b)),
            (Self::Fraction, Self::Fraction | Self::Whole(..=15)) | (Self::Whole(..=15), Self::Fraction) => {
                Self::Fraction
            }
            (Self::Array(mut a), Self::Array(b)) => {
                a.merge(*b);
                Self::Array(a)
            }
            (Self::Object(mut a), Self::Object(b)) => {
                b.into_iter()
                    .for_each(|(key, (name, shape))| a.entry(key).or_insert((name, Self::Null)).1.merge(shape));
                Self::Object(a)
            }
            _ => Self::Text,
        };
    }

    /// Says whether anything but NULLs and empty containers was seen.
    pub fn drop_null_fields(&mut self) -> bool {
        match self {
            Self::Null => false,
            Self::Array(element) => element.drop_null_fields(),
            Self::Object(fields) => {
                fields.retain(|_, (_, shape)| shape.drop_null_fields());
                !fields.is_empty()
            }
            _ => true,
        }
    }

    /// Sorted by name, as in Spark.
    pub fn fields(&self, all_text: bool) -> Vec<(String, Type)> {
        let Self::Object(fields) = self else { return Vec::new() };
        let seen = fields.values().filter(|(name, _)| name != IGNORED);
        let mut fields: Vec<_> = seen.map(|(name, shape)| (name.clone(), shape.ty(all_text))).collect();
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        fields
    }

    fn ty(&self, all_text: bool) -> Type {
        match self {
            Self::Array(element) => Type::array(element.ty(all_text)),
            Self::Object(fields) if !fields.is_empty() => Type::structure(self.fields(all_text)),
            _ if all_text => Type::String,
            Self::Boolean => Type::Boolean,
            Self::Whole(..=19) => Type::Long,
            Self::Whole(digits @ ..=38) => Type::Decimal(*digits as u8, 0),
            Self::Fraction => Type::Double,
            _ => Type::String,
        }
    }
}
