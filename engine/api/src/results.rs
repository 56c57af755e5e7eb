use crate::{Diagnostic, Span};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::HashSet;

/// One cell a column; `None` is NULL.
pub type Row = Vec<Option<String>>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CellFormat {
    /// As Spark casts the value to a string.
    #[default]
    Text,
    /// JSON text: numbers and booleans bare, nested values nested, and the rest as strings.
    Json,
}

/// What a script did. Statements before a failure stay done, and a failed run still has its rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScriptOutcome {
    pub statements: Vec<StatementOutcome>,
    pub error: Option<Diagnostic>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StatementOutcome {
    pub span: Span,
    /// What was done, in a few words, such as "Created schema silver".
    pub message: Option<String>,
    pub result: Option<ResultSet>,
    pub duration_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResultSet {
    pub columns: Vec<Column>,
    /// All rows, including those behind the cursor.
    pub row_count: usize,
    pub rows: Vec<Row>,
    pub cursor: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// As Spark prints it, such as `decimal(12,2)`.
    #[serde(rename = "type")]
    pub type_name: String,
}

impl Column {
    pub fn is_number(&self) -> bool {
        let base = self.type_name.split('(').next().unwrap_or_default();
        ["tinyint", "smallint", "int", "bigint", "float", "double", "decimal"].contains(&base)
    }
}

impl ScriptOutcome {
    pub fn result_sets(&self) -> impl Iterator<Item = &ResultSet> {
        self.statements.iter().filter_map(|statement| statement.result.as_ref())
    }
}

/// The document that Fabric's Script activity returns, plus `columns`, from [`CellFormat::Json`] cells.
///
/// It is built as text because a JSON value type would round wide numbers.
pub fn json_document<'a>(result_sets: impl IntoIterator<Item = &'a ResultSet>) -> String {
    let sets: Vec<String> = result_sets.into_iter().map(result_set_json).collect();
    format!(r#"{{"resultSetCount":{},"resultSets":[{}]}}"#, sets.len(), sets.join(","))
}

fn result_set_json(set: &ResultSet) -> String {
    format!(r#"{{"columns":{},"rowCount":{},"rows":{}}}"#, json!(set.columns), set.row_count, json_rows(set))
}

/// An array with an object for each row. The cells must be JSON already.
pub fn json_rows(set: &ResultSet) -> String {
    let keys: Vec<String> = distinct_keys(&set.columns).into_iter().map(|key| json!(key).to_string()).collect();
    let mut out = "[".to_owned();
    for (row_index, row) in set.rows.iter().enumerate() {
        out.push_str(if row_index == 0 { "{" } else { ",{" });
        for (index, (key, cell)) in keys.iter().zip(row).enumerate() {
            out.extend([if index == 0 { "" } else { "," }, key, ":", cell.as_deref().unwrap_or("null")]);
        }
        out.push('}');
    }
    out + "]"
}

/// Gives a repeated name the first suffix that no other column has.
fn distinct_keys(columns: &[Column]) -> Vec<String> {
    let names: HashSet<&str> = columns.iter().map(|column| column.name.as_str()).collect();
    let mut used = HashSet::new();
    let key_for = |column: &Column| {
        let mut key = column.name.clone();
        let mut suffix = 0;
        while (suffix > 0 && names.contains(key.as_str())) || !used.insert(key.clone()) {
            suffix += 1;
            key = format!("{}_{suffix}", column.name);
        }
        key
    };
    columns.iter().map(key_for).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_names_get_a_suffix_that_is_free_and_digits_survive() {
        let columns = ["a", "a", "a_1"].map(|name| Column { name: name.into(), type_name: "bigint".into() }).to_vec();
        let rows = vec![vec![Some("9007199254740993".into()), None, Some("3".into())]];
        let document = json_document([&ResultSet { columns, row_count: 1, rows, cursor: None }]);
        assert!(document.ends_with(r#""rowCount":1,"rows":[{"a":9007199254740993,"a_2":null,"a_1":3}]}]}"#));
    }
}
