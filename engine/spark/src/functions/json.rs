//! Reading parts of JSON text.

use super::{Function, def};
use crate::Type;
use crate::kernel::{ok, rows};
use crate::values::Value;
use crate::values::json::Json;
use itertools::Itertools;

pub(super) const FUNCTIONS: &[Function] = &[
    def("get_json_object", "json STRING, path STRING", "The text at a path such as `$.a[0].b`, or NULL", |c| {
        let path = c.compiled(1, |text| Ok(parse_path(text)))?;
        c.map(
            Type::String,
            rows!(|json: &str, spelt: &str| path.with(spelt, |path| ok(path.as_ref().and_then(|path| select(
                &Json::parse(json)?,
                path,
                Style::Raw
            ))))),
        )
    }),
    def("json_array_length", "json STRING", "The number of elements in a JSON array", |c| {
        c.map(
            Type::Int,
            rows!(|json: &str| if let Json::Array(items) = Json::parse(json)? {
                Some(items.len() as i32)
            } else {
                None
            }),
        )
    }),
    def("json_object_keys", "json STRING", "The keys of a JSON object", |c| {
        c.map(
            Type::array(Type::String),
            rows!(|json: &str| match Json::parse(json)? {
                Json::Object(members) =>
                    Some(Value::List(members.into_iter().map(|(key, _)| Value::Text(key.into())).collect())),
                _ => None,
            }),
        )
    }),
];

#[derive(PartialEq)]
enum Step {
    Key(String),
    Index(usize),
    Every,
}

fn parse_path(text: &str) -> Option<Vec<Step>> {
    let (mut rest, mut steps) = (text.strip_prefix('$')?, Vec::new());
    while !rest.is_empty() {
        let (step, after) = if let Some(quoted) = rest.strip_prefix("['") {
            quoted.split_once("']").map(|(key, after)| (Step::Key(key.into()), after))?
        } else if let Some(bracketed) = rest.strip_prefix('[') {
            let (index, after) = bracketed.split_once(']')?;
            (if index == "*" { Step::Every } else { Step::Index(index.parse().ok()?) }, after)
        } else {
            let dotted = rest.strip_prefix('.')?;
            let (key, after) = dotted.split_at(dotted.find(['.', '[']).unwrap_or(dotted.len()));
            (Step::Key(Some(key).filter(|key| !key.is_empty())?.into()), after)
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

/// Hive's rules, which Spark keeps: a lone string loses its quotes, and `[*]` with one match loses its brackets.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Raw,
    Quoted,
    Flattened,
}

fn select(json: &Json, path: &[Step], style: Style) -> Option<String> {
    let all = |items: &[Json], rest, style| items.iter().filter_map(|item| select(item, rest, style)).collect_vec();
    let bracketed = |found: Vec<String>| (!found.is_empty()).then(|| format!("[{}]", found.join(",")));
    match (json, path) {
        (Json::String(text), []) if style == Style::Raw => Some(text.to_string()),
        (Json::Array(items), []) if style == Style::Flattened => {
            Some(all(items, path, style).join(",")).filter(|found| !found.is_empty())
        }
        (_, []) => {
            let mut out = String::new();
            json.write(&mut out);
            Some(out)
        }
        (Json::Object(members), [Step::Key(key), rest @ ..]) => members
            .iter()
            .filter(|(name, value)| name == key && *value != Json::Null)
            .find_map(|(_, value)| select(value, rest, style)),
        (Json::Array(items), [Step::Every, Step::Every, rest @ ..]) => bracketed(all(items, rest, Style::Flattened)),
        (Json::Array(items), [Step::Every, rest @ ..]) => {
            match all(items, rest, if style == Style::Raw { Style::Quoted } else { style }) {
                mut found if found.len() == 1 && style != Style::Quoted => found.pop(),
                found => bracketed(found),
            }
        }
        (Json::Array(items), [Step::Index(index), rest @ ..]) => {
            select(items.get(*index)?, rest, if rest.first() == Some(&Step::Every) { Style::Quoted } else { style })
        }
        _ => None,
    }
}
