//! Compares answers with those recorded on Spark, in the format of `../shared/conformance`.

use crate::client::Client;
use mlv_api::{Column, Row};
use serde_json::Value;
use std::path::{Path, PathBuf};

crate::in_both_builds!(the_corpus_gets_sparks_answers, the_further_cases_get_sparks_answers);

fn the_corpus_gets_sparks_answers(client: &mut dyn Client) {
    let Some(corpus) = crate::shared("conformance") else { return };
    check(client, Some(&corpus.join("setup.sql")), &corpus.join("cases.jsonl"), 1.0);
}

fn the_further_cases_get_sparks_answers(client: &mut dyn Client) {
    let Some(corpus) = crate::shared("conformance") else { return };
    check(client, Some(&corpus.join("setup.sql")), &crate::repository().join("tests/conformance/cases.jsonl"), 1.0);
}

/// `./dev test --full` records these on Spark first. Beside `x.jsonl` may lie `x.setup.sql` and `x.files/`.
#[test]
#[ignore = "needs MLV_CASES, a file of recorded cases"]
fn recorded_cases() {
    let cases = PathBuf::from(std::env::var_os("MLV_CASES").expect("MLV_CASES names the cases"));
    let required = std::env::var("MLV_PASS_RATE").map_or(1.0, |rate| rate.parse().unwrap());
    let mut client: Box<dyn Client> = match std::env::var_os("MLV_IN_CHROMIUM") {
        Some(_) => Box::new(crate::client::Chromium::new()),
        None => Box::new(crate::client::Native::new()),
    };
    if cases.with_extension("files").exists() {
        client.put_folder(&cases.with_extension("files"));
    }
    let setup = cases.with_extension("setup.sql");
    check(client.as_mut(), setup.exists().then_some(&setup), &cases, required);
}

fn check(client: &mut dyn Client, setup: Option<&Path>, cases: &Path, required: f64) {
    if let Some(setup) = setup {
        client.rows(&std::fs::read_to_string(setup).unwrap());
    }
    let cases: Vec<Value> =
        std::fs::read_to_string(cases).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let describe =
        |case: &Value| Some(format!("{}: {}\n  {}", case["id"], case["sql"].as_str()?, difference(client, case)?));
    let failures: Vec<String> = cases.iter().filter_map(describe).collect();
    let passed = cases.len() - failures.len();
    println!("{}\n{passed} of {} cases match Spark", failures.join("\n"), cases.len());
    assert!(!cases.is_empty() && passed as f64 >= required * cases.len() as f64);
}

fn difference(client: &mut dyn Client, case: &Value) -> Option<String> {
    let outcome = client.run(case["sql"].as_str().unwrap());
    match (case["error"].as_str(), &outcome.error) {
        (Some(expected), Some(error)) => {
            return (!is_same_class(expected, &error.class)).then(|| format!("CLASS {expected}, got {error}"));
        }
        (Some(expected), None) => return Some(format!("ACCEPTED, although Spark gives {expected}")),
        (None, Some(error)) => return Some(format!("REFUSED: {error}")),
        (None, None) => {}
    }
    let result = outcome.result_sets().last().unwrap();
    let columns: Vec<Column> = serde_json::from_value(case["columns"].clone()).unwrap();
    if let Some((expected, got)) = first_difference(&columns, &result.columns) {
        return Some(format!("WRONG column: expected {expected:?}, got {got:?}"));
    }
    let (mut expected, mut rows) =
        (serde_json::from_value::<Vec<Row>>(case["rows"].clone()).unwrap(), result.rows.clone());
    if case["ordered"] != true {
        expected.sort();
        rows.sort();
    }
    first_difference(&expected, &rows)
        .map(|(expected, got)| format!("WRONG row: expected {expected:?}\n                  got {got:?}"))
}

fn first_difference<'a, T: PartialEq>(expected: &'a [T], got: &'a [T]) -> Option<(Option<&'a T>, Option<&'a T>)> {
    (0..expected.len().max(got.len())).map(|at| (expected.get(at), got.get(at))).find(|(expected, got)| expected != got)
}

/// Subclasses are not compared. Where Spark's error has no class of its own, any refusal that is not a fault will do.
fn is_same_class(expected: &str, got: &str) -> bool {
    let is_unnamed = expected == "UNCLASSIFIED" || expected.starts_with("_LEGACY_ERROR");
    if is_unnamed { got != "INTERNAL_ERROR" } else { expected.split('.').next() == got.split('.').next() }
}
