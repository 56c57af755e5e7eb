//! Seeded random inputs, each checked against what must hold for all of them.

use crate::client::{Client, Native};
use crate::random_views::pick;
use fastrand::Rng;

#[test]
fn skipping_files_never_changes_an_answer() {
    let columns: [(&str, &[&str]); 6] = [
        ("i", &["NULL", "-2147483648", "0", "7", "2147483647"]),
        ("s", &["NULL", "''", "'a'", "'é'", "'zz'", "repeat('z', 100)"]),
        ("f", &["NULL", "double('nan')", "double('-inf')", "-0.0D", "0.0D", "1.5D"]),
        ("d", &["NULL", "-0.01", "0.10", "9999999999999999.99"]),
        (
            "ts",
            &[
                "NULL",
                "TIMESTAMP '0001-01-01 00:00:00'",
                "TIMESTAMP '2026-01-01 00:00:00.000999'",
                "TIMESTAMP '9999-12-31 23:59:59.999999'",
            ],
        ),
        ("part", &["NULL", "'a/b'", "'x=1 %'", "'é'"]),
    ];
    let (mut client, mut random) = (Native::new(), Rng::with_seed(1));
    client.rows(
        "CREATE TABLE t (i INT, s STRING, f DOUBLE, d DECIMAL(18,2), ts TIMESTAMP, part STRING) PARTITIONED BY (part)",
    );
    for _ in 0..14 {
        let mut row = || format!("({})", columns.map(|(_, values)| pick(&mut random, values)).join(", "));
        client.rows(&format!("INSERT INTO t VALUES {}, {}", row(), row()));
    }
    client.reopen();
    for _ in 0..300 {
        let joiner = pick(&mut random, &["AND", "OR", "AND NOT"]);
        let mut term = || {
            let (column, values) = columns[random.usize(..columns.len())];
            format!(
                "({column} {} {})",
                pick(&mut random, &["=", "<", "<=", ">", ">=", "<>", "<=>"]),
                pick(&mut random, values)
            )
        };
        let filter = format!("{} {joiner} {}", term(), term());
        // Inside an aggregate the condition reaches no scan.
        assert_eq!(
            client.value(&format!("SELECT count(*) FROM t WHERE {filter}")),
            client.value(&format!("SELECT count_if({filter}) FROM t")),
            "{filter}"
        );
    }
}

#[test]
fn strings_survive_a_table_however_much_they_repeat() {
    let mut client = Native::new();
    for distinct in [1, 7, 500, 600, 40_000] {
        let text = format!("nullif(repeat('é', id % {distinct} % 9) || id % {distinct}, 'ééé3')");
        client.rows(&format!("CREATE OR REPLACE TABLE t AS SELECT id, {text} AS s FROM range(40000)"));
        assert_eq!(client.value(&format!("SELECT count_if(s <=> {text}) FROM t")), "40000");
        let largest = client.value("SELECT max(s) FROM t");
        assert_ne!(client.value(&format!("SELECT count(*) FROM t WHERE s = '{largest}'")), "0");
    }
}

#[test]
fn any_text_survives_a_csv_file() {
    let (mut client, mut random) = (Native::new(), Rng::with_seed(2));
    let pieces = ["a", "é", "😀", " ", ",", ";", "\t", "|", "\"", "\\", "\n", "\r\n", "#", "0"];
    for round in 0..24 {
        let (separator, line_break) =
            (pick(&mut random, &[",", ";", "\t", "|"]), pick(&mut random, &["\n", "\r\n", "\r"]));
        // One file is large enough to be read in several pieces.
        let count = if round == 0 { 200_000 } else { random.usize(1..30) };
        let mut cell = || (0..random.usize(1..6)).map(|_| pick(&mut random, &pieces)).collect::<String>();
        let rows: Vec<_> = (0..count).map(|id| vec![Some(id.to_string()), Some(cell()), Some(cell())]).collect();
        let quoted = |cell: &Option<String>| format!("\"{}\"", cell.as_ref().unwrap().replace('"', "\"\""));
        let lines = rows.iter().map(|row| row.iter().map(quoted).collect::<Vec<_>>().join(separator));
        let text = [["id", "a", "b"].join(separator)].into_iter().chain(lines).collect::<Vec<_>>().join(line_break);
        client.put("Files/in.csv", text.as_bytes());
        let loaded = client.rows(
            "CREATE OR REPLACE TABLE t (id INT, a STRING, b STRING);
             COPY INTO t FROM 'Files/in.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
             SELECT * FROM t ORDER BY id",
        );
        assert!(loaded == rows, "{text:.400?}");
    }
}

#[test]
fn mangled_sql_is_never_a_fault() {
    let cases = std::fs::read_to_string(crate::repository().join("tests/conformance/cases.jsonl")).unwrap();
    let Some(corpus) = crate::shared("conformance") else { return };
    let (mut client, mut random, mut faults) = (Native::new(), Rng::with_seed(3), Vec::new());
    client.rows(&std::fs::read_to_string(corpus.join("setup.sql")).unwrap());
    let rounds = if std::env::var_os("MLV_FULL").is_some() { 60 } else { 5 };
    for line in std::iter::repeat_n(cases.lines(), rounds).flatten() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let mut words: Vec<&str> = case["sql"].as_str().unwrap().split_inclusive([' ', '(', ',']).collect();
        let (at, other) = (random.usize(..words.len()), random.usize(..words.len()));
        match random.u8(..4) {
            0 => drop(words.remove(at)),
            1 => words.swap(at, other),
            2 => words[at] = words[other],
            _ => {
                words[at] =
                    pick(&mut random, &["NULL ", "NULL,", "* ", "'é' ", "-1,", "(SELECT 1) ", "count(*) ", "'", "/*"])
            }
        }
        let sql = words.concat();
        faults.extend(
            client
                .run(&sql)
                .error
                .filter(|error| error.class == "INTERNAL_ERROR")
                .map(|error| format!("{sql}\n  {}", error.message)),
        );
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
