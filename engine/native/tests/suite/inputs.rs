//! Loads the files of `../shared/inputs`, which are saved as people and tools save them.

use crate::client::Client;
use mlv_api::Row;
use serde_json::Value;

crate::in_both_builds!(a_file_loads_right_or_names_the_cause, brackets_are_a_glob_unless_a_file_or_folder_has_them);

fn a_file_loads_right_or_names_the_cause(client: &mut dyn Client) {
    let Some(inputs) = crate::shared("inputs") else { return };
    let scripts: Vec<_> = crate::files_under(&inputs).into_iter().filter(|file| file.ends_with("load.sql")).collect();
    assert!(!scripts.is_empty());
    let mut failures = Vec::new();
    for script in scripts {
        let (case, sql) = (script.parent().unwrap(), std::fs::read_to_string(&script).unwrap());
        let expected: Value = serde_json::from_slice(&std::fs::read(case.join("expected.json")).unwrap()).unwrap();
        client.reset();
        client.put_folder(&case.join("Files"));
        let outcome = client.run(&sql);
        let is_right = match &outcome.error {
            Some(error) => {
                let (text, mentions) = (error.to_string().to_lowercase(), expected["error_mentions"].as_array());
                let is_empty = client.run("SELECT * FROM t").result_sets().all(|result| result.rows.is_empty());
                is_empty
                    && mentions
                        .is_some_and(|mentions| mentions.iter().all(|word| text.contains(word.as_str().unwrap())))
            }
            None => {
                let result = outcome.result_sets().last().unwrap();
                let names: Vec<_> = result.columns.iter().map(|column| column.name.as_str()).collect();
                expected["columns"] == Value::from(names)
                    && serde_json::from_value::<Vec<Row>>(expected["rows"].clone()).unwrap() == result.rows
            }
        };
        failures.extend(
            (!is_right).then(|| format!("{}: {:?} {:?}", case.display(), outcome.error, outcome.result_sets().last())),
        );
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_date_far_down_a_file_settles_the_order_of_those_above() {
    let mut client = crate::client::Native::new();
    client.put("Files/a.csv", format!("day\n{}04/13/2026\n", "03/04/2026\n".repeat(9000)).as_bytes());
    client.rows(
        "CREATE TABLE t (day DATE); COPY INTO t FROM 'Files/a.csv' FILEFORMAT = CSV FORMAT_OPTIONS (header = true)",
    );
    assert_eq!(client.value("SELECT min(day) FROM t"), "2026-03-04");
}

fn brackets_are_a_glob_unless_a_file_or_folder_has_them(client: &mut dyn Client) {
    let files = ["x/a.csv", "x/b.csv", "x/c.csv", "x/[bc].csv", "y[1]/a.csv", "y[1]/c.csv", "y1/a.csv", "y2/a.csv"];
    for file in files {
        client.put(&format!("Files/{file}"), format!("name\n{file}\n").as_bytes());
    }
    let copy =
        |source: &str| format!("COPY INTO t FROM 'Files/{source}' FILEFORMAT = CSV FORMAT_OPTIONS (header = true)");
    for (source, loaded) in [
        ("x/[ab].csv", "x/a.csv x/b.csv"),
        ("x/[^a-b].csv", "x/c.csv"),
        ("y[12]", "y1/a.csv y2/a.csv"),
        ("y[12]/a.csv", "y1/a.csv y2/a.csv"),
        ("x/[bc].csv", "x/[bc].csv"),
        ("y[1]", "y[1]/a.csv y[1]/c.csv"),
        ("y[1]/*.csv", "y[1]/a.csv y[1]/c.csv"),
        ("y[1]/[ab].csv", "y[1]/a.csv"),
    ] {
        client.rows(&format!("CREATE OR REPLACE TABLE t (name STRING); {}", copy(source)));
        assert_eq!(client.value("SELECT concat_ws(' ', sort_array(collect_list(name))) FROM t"), loaded, "{source}");
    }
    for source in ["x/[de].csv", "x/[a"] {
        assert_eq!(client.error(&copy(source)).class, "COPY_INTO_SOURCE_SCHEMA_INFERENCE_FAILED", "{source}");
    }
}
