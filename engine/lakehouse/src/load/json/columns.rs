//! Turns JSON values into a column of a given type. Scalars are read as the text of a CSV file is.

use super::Shape;
use crate::error::Result;
use crate::load::findings::Misfit;
use crate::load::text::{ColumnReader, TextRules, unread_rows};
use arrow::array::{ArrayRef, BinaryArray, ListArray, MapArray, StringViewBuilder, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType;
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use mlv_spark::{Json, Type};
use std::collections::HashMap;
use std::sync::Arc;

/// Each value comes with the row that it is in.
type Values<'v, 'a> = Vec<(usize, &'v Json<'a>)>;

static NULL: Json<'static> = Json::Null;

pub(in crate::load) struct Builder {
    name: String,
    ty: Type,
    /// The type came from some of the rows, so a value must be of it as it stands, with no cast.
    is_guess: bool,
    reader: ColumnReader,
    children: Vec<Builder>,
    /// Of a struct's fields, by their names as they are and in lower case.
    places: HashMap<String, usize>,
}

/// Leaving it out loses nothing.
fn is_hollow(value: &Json) -> bool {
    match value {
        Json::Array(items) => items.iter().all(is_hollow),
        Json::Object(members) => members.iter().all(|(_, member)| is_hollow(member)),
        other => *other == Json::Null,
    }
}

impl Builder {
    /// `guessed` are the columns whose types rest on only some of the rows, if the list of columns does.
    pub fn of_rows(columns: Vec<(String, Type)>, guessed: Option<&[String]>) -> Self {
        let children = columns
            .iter()
            .map(|(name, ty)| Self::new(name.clone(), ty, guessed.is_some_and(|guessed| guessed.contains(name))))
            .collect();
        Self { children, ..Self::new(String::new(), &Type::structure(columns), guessed.is_some()) }
    }

    fn new(name: String, ty: &Type, is_guess: bool) -> Self {
        let inner = |ty: &Type| Self::new(name.clone(), ty, is_guess);
        let children = match ty {
            Type::Array(element) => vec![inner(element)],
            Type::Map(key, value) => vec![inner(key), inner(value)],
            _ => ty
                .fields()
                .iter()
                .map(|field| Self::new(format!("{name}.{}", field.name), &field.ty, is_guess))
                .collect(),
        };
        let places = ty
            .fields()
            .iter()
            .zip(0..)
            .flat_map(|(field, at)| [(field.name.clone(), at), (field.name.to_lowercase(), at)])
            .collect();
        Self { name, ty: ty.clone(), is_guess, reader: ColumnReader::new(ty.clone()), children, places }
    }

    fn misfit(&self, (row, value): (usize, &Json), advice: &'static str) -> Misfit {
        Misfit { row, column: self.name.clone(), value: value.to_text(), expected: self.ty.sql(), advice }
    }

    /// A column for each of a struct's fields.
    pub fn fields(&self, values: &Values, rules: &TextRules, misfits: &mut Vec<Misfit>) -> Result<Vec<ArrayRef>> {
        let mut columns: Vec<Values> = vec![values.iter().map(|(row, _)| (*row, &NULL)).collect(); self.children.len()];
        // Rows tend to list their members in one order.
        let mut last_order: Vec<(&str, usize)> = Vec::new();
        for (at, (row, value)) in values.iter().enumerate() {
            let Json::Object(members) = value else { continue };
            for (nth, (name, member)) in members.iter().enumerate() {
                let place = match last_order.get(nth) {
                    Some((known, place)) if known == name => Some(*place),
                    _ => self
                        .places
                        .get(name.as_ref())
                        .or_else(|| self.places.get(&name.to_lowercase()))
                        .copied()
                        .inspect(|place| {
                            last_order.truncate(nth);
                            last_order.push((name, *place));
                        }),
                };
                match place.map(|place| &mut columns[place][at].1) {
                    Some(slot @ Json::Null) => *slot = member,
                    None if is_hollow(member) && !self.is_guess => {}
                    taken => {
                        let expected = if taken.is_some() {
                            "a value, since its name comes twice"
                        } else {
                            "a field that the column lacks"
                        };
                        let column = format!("{}.{name}", self.name).trim_start_matches('.').to_owned();
                        misfits.push(Misfit { column, expected: expected.into(), ..self.misfit((*row, member), "") });
                    }
                }
            }
        }
        self.children.iter().zip(columns).map(|(child, values)| child.column(&values, rules, misfits)).collect()
    }

    fn column(&self, values: &Values, rules: &TextRules, misfits: &mut Vec<Misfit>) -> Result<ArrayRef> {
        let arrow = self.ty.to_arrow();
        let fits = |value: &Json| {
            matches!(
                (&arrow, value),
                (DataType::List(_), Json::Array(_)) | (DataType::Struct(_) | DataType::Map(..), Json::Object(_))
            )
        };
        if !self.ty.is_nested() {
            return self.scalars(values, rules, misfits);
        }
        misfits.extend(
            values
                .iter()
                .filter(|(_, value)| !fits(value) && **value != Json::Null)
                .map(|value| self.misfit(*value, "")),
        );
        let nulls = Some(NullBuffer::from_iter(values.iter().map(|(_, value)| fits(value))));
        let (mut lengths, mut keys, mut inner) = (Vec::new(), Vec::new(), Values::new());
        for (row, value) in values.iter().filter(|_| !matches!(arrow, DataType::Struct(_))) {
            let before = inner.len();
            match value {
                Json::Array(items) if fits(value) => inner.extend(items.iter().map(|item| (*row, item))),
                Json::Object(members) if fits(value) => {
                    if members.iter().map(|(key, _)| key).duplicates().next().is_some() {
                        misfits.push(self.misfit((*row, value), "It has a key twice."));
                        lengths.push(0);
                        continue;
                    }
                    keys.extend(members.iter().map(|(key, _)| (*row, Json::String(key.as_ref().into()))));
                    inner.extend(members.iter().map(|(_, member)| (*row, member)));
                }
                _ => {}
            }
            lengths.push(inner.len() - before);
        }
        let offsets = OffsetBuffer::from_lengths(lengths);
        Ok(match &arrow {
            DataType::List(element) => Arc::new(ListArray::try_new(
                element.clone(),
                offsets,
                self.children[0].column(&inner, rules, misfits)?,
                nulls,
            )?),
            DataType::Struct(fields) => {
                Arc::new(StructArray::try_new(fields.clone(), self.fields(values, rules, misfits)?, nulls)?)
            }
            DataType::Map(entries, _) => {
                let keys =
                    self.children[0].column(&keys.iter().map(|(row, key)| (*row, key)).collect(), rules, misfits)?;
                let (DataType::Struct(pair), 0) = (entries.data_type(), keys.null_count()) else {
                    crate::error::bail!(
                        "NULL_MAP_KEY",
                        "A key in `{}` is not {}.",
                        self.name,
                        self.children[0].ty.sql()
                    );
                };
                let pairs = StructArray::try_new(
                    pair.clone(),
                    vec![keys, self.children[1].column(&inner, rules, misfits)?],
                    None,
                )?;
                Arc::new(MapArray::try_new(entries.clone(), offsets, pairs, nulls, false)?)
            }
            other => arrow::array::new_null_array(other, values.len()),
        })
    }

    fn scalars(&self, values: &Values, rules: &TextRules, misfits: &mut Vec<Misfit>) -> Result<ArrayRef> {
        let mut texts = StringViewBuilder::with_capacity(values.len());
        for (row, value) in values {
            match value {
                Json::Null => texts.append_null(),
                Json::String(text) => texts.append_value(text),
                Json::Number(text) => texts.append_value(text),
                other => texts.append_value(other.to_text()),
            }
            if self.is_guess && !self.holds_as_it_stands(value) {
                misfits.push(self.misfit((*row, value), ""));
            }
        }
        let texts = texts.finish();
        let column: ArrayRef = match self.ty {
            Type::Binary => {
                Arc::new(BinaryArray::from_iter(texts.iter().map(|text| BASE64_STANDARD.decode(text?).ok())))
            }
            _ => {
                self.reader.read(&texts, rules).map_err(|error| error.within(format_args!("Column `{}`", self.name)))?
            }
        };
        let advice = if self.ty.is_datetime() { self.reader.advice() } else { "" };
        misfits.extend(unread_rows(&texts, &column).map(|at| self.misfit(values[at], advice)));
        Ok(column)
    }

    fn holds_as_it_stands(&self, value: &Json) -> bool {
        match (&self.ty, value) {
            // It may be text only because the rows looked at had nothing there.
            (Type::String, _) => matches!(value, Json::Null | Json::String(_)),
            (ty, _) => matches!(
                (ty, Shape::of_scalar(value)),
                (_, Shape::Null)
                    | (Type::Boolean, Shape::Boolean)
                    | (Type::Long | Type::Decimal(..), Shape::Whole(_))
                    | (Type::Double, Shape::Fraction | Shape::Whole(..=15))
            ),
        }
    }
}
