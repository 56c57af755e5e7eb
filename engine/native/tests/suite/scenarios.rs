//! Runs `tests/scenarios/*.sql`, each on a fresh lake. `tests/scenarios/README.md` has the format.

use crate::client::{Client, script};
use mlv_api::{Diagnostic, Event, Request, Response, ResultSet};

const EXPECTED: &str = "-->";
/// They differ from run to run.
const MASKED_COLUMNS: [&str; 10] = [
    "bytes_read",
    "bytes_to_read",
    "source_bytes",
    "duration_ms",
    "started_at",
    "refreshed_at",
    "run_id",
    "table_size_after_restore",
    "removed_files_size",
    "restored_files_size",
];

crate::in_both_builds!(every_scenario_prints_what_it_expects);

fn every_scenario_prints_what_it_expects(client: &mut dyn Client) {
    let mut files = crate::files_under(&crate::repository().join("tests/scenarios"));
    files.retain(|file| file.extension().is_some_and(|extension| extension == "sql"));
    assert!(!files.is_empty());
    let mut failures = Vec::new();
    for file in files {
        client.reset();
        let text = std::fs::read_to_string(&file).unwrap();
        let steps: Vec<&str> = text.trim_end().split("\n\n").collect();
        let outputs: Vec<String> = steps.iter().map(|step| replay(client, step)).collect();
        if crate::is_recording() {
            std::fs::write(&file, outputs.join("\n\n") + "\n").unwrap();
            continue;
        }
        let wrong = steps.iter().zip(&outputs).filter(|(step, output)| step != output);
        failures.extend(wrong.map(|(step, output)| format!("{} expects:\n{step}\nand got:\n{output}", file.display())));
    }
    assert!(failures.is_empty(), "{} steps differ\n\n{}", failures.len(), failures.join("\n\n"));
}

/// The step, with what it printed this time in the place of what it expects.
fn replay(client: &mut dyn Client, step: &str) -> String {
    let input: Vec<&str> = step.lines().filter(|line| !line.starts_with(EXPECTED)).collect();
    let mut output = Vec::new();
    for directive in input.iter().filter_map(|line| line.strip_prefix("--! ")) {
        output.extend(obey(client, directive));
    }
    let text = input.join("\n");
    let (response, events) = client.request(script(&text), &[]);
    let Response::Sql(outcome) = response else { panic!("{text}\ngave {response:?}") };
    output.extend(events.iter().filter_map(|event| {
        if let Event::Notice { message } = event { Some(format!("notice: {message}")) } else { None }
    }));
    for statement in &outcome.statements {
        output.extend(statement.result.iter().flat_map(table).chain(statement.message.clone()));
    }
    output.extend(outcome.error.iter().flat_map(|error| describe(error, &text)));
    let output =
        output.iter().flat_map(|text| text.split('\n')).map(|line| format!("{EXPECTED} {line}").trim_end().to_owned());
    input.into_iter().map(str::to_owned).chain(output).collect::<Vec<_>>().join("\n")
}

fn obey(client: &mut dyn Client, directive: &str) -> Vec<String> {
    match directive.splitn(3, ' ').collect::<Vec<_>>()[..] {
        ["reopen"] => client.reopen(),
        ["simulated"] => client.reset_to_simulated(),
        ["put", path, contents] => client.put(path, serde_json::from_str::<String>(contents).unwrap().as_bytes()),
        ["lineage"] => {
            let (Response::Lineage(lineage), _) = client.request(Request::Lineage, &[]) else { panic!("no lineage") };
            let line = |node: &mlv_api::LineageNode| {
                let (stale, problem) =
                    (if node.stale { ", stale" } else { "" }, node.problem.as_deref().unwrap_or_default());
                format!("{} ({}{stale}) reads [{}] {problem}", node.name, node.kind.label(), node.sources.join(", "))
            };
            return lineage.nodes.iter().map(line).collect();
        }
        _ => panic!("unknown directive: {directive}"),
    }
    Vec::new()
}

fn table(result: &ResultSet) -> Vec<String> {
    let header =
        result.columns.iter().map(|column| format!("{}: {}", column.name, column.type_name)).collect::<Vec<_>>();
    let cell = |(cell, column): (&Option<String>, &mlv_api::Column)| match cell.as_deref() {
        _ if MASKED_COLUMNS.contains(&column.name.as_str()) => "*".to_owned(),
        Some("") => "''".to_owned(),
        cell => cell.unwrap_or("NULL").to_owned(),
    };
    let rows = result.rows.iter().map(|row| row.iter().zip(&result.columns).map(cell).collect::<Vec<_>>());
    [header].into_iter().chain(rows).map(|cells| cells.join(" | ")).collect()
}

fn describe(error: &Diagnostic, text: &str) -> Vec<String> {
    let (span, _) = error.span.zip(error.location).unwrap_or_else(|| panic!("{error:?} has no place"));
    let underlined = text[span.start..span.end].lines().next().unwrap_or_default();
    [format!("error {} at «{underlined}»", error.class), error.message.clone()]
        .into_iter()
        .chain(error.help.clone())
        .collect()
}

#[test]
fn what_show_create_prints_makes_the_same_thing_again() {
    let mut client = crate::client::Native::new();
    client.rows(
        r#"CREATE SCHEMA s; USE s; SET TIME ZONE '+02:00';
           CREATE TABLE t (`a b` CHAR(2) NOT NULL COMMENT 'it\'s \\', s STRUCT<`x y`: INT>, p INT) PARTITIONED BY (p);
           CREATE VIEW plain (n) COMMENT ';' AS SELECT p FROM t;
           CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT `not null` CHECK ((p) IS NOT NULL) ON MISMATCH DROP)
           COMMENT "a 'quote'" TBLPROPERTIES ('a b' = '\\') PARTITIONED BY (p) AS (SELECT `a b`, p FROM t) -- end"#,
    );
    for object in ["MATERIALIZED LAKE VIEW s.v", "VIEW s.plain", "TABLE s.t"] {
        client.reopen();
        let statement = client.value(&format!("SHOW CREATE {object}"));
        client.rows(&format!("DROP {object}; {statement}"));
        assert_eq!(client.value(&format!("SHOW CREATE {object}")), statement);
    }
}
