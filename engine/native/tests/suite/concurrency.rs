//! Sessions that share a lake, and cancelling.

use crate::client::{Client, Native, RUNTIME, script};
use mlv_api::{Event, Request, Response};
use std::sync::{Arc, mpsc};
use std::thread;

fn at_once(client: &Native, scripts: &[&str]) -> Vec<Option<String>> {
    let sessions: Vec<_> = scripts.iter().map(|text| (client.sibling(|_| {}), *text)).collect();
    thread::scope(|scope| {
        let threads: Vec<_> =
            sessions.into_iter().map(|(mut session, text)| scope.spawn(move || session.run(text).error)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap().map(|error| error.class)).collect()
    })
}

#[test]
fn racing_loads_take_each_file_once() {
    let mut client = Native::new();
    client.rows("CREATE TABLE t");
    (0..20).for_each(|n| client.put(&format!("Files/in/{n}.csv"), format!("id\n{n}\n").as_bytes()));
    let load = "COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true') COPY_OPTIONS ('mergeSchema' = 'true')";
    assert_eq!(at_once(&client, &[load; 4]), [None, None, None, None]);
    assert_eq!(client.value("SELECT count(*) || ' ' || count(DISTINCT id) FROM t"), "20 20");
}

#[test]
fn one_of_racing_creates_wins() {
    let mut client = Native::new();
    let errors = at_once(
        &client,
        &["CREATE TABLE t AS SELECT 1 AS id", "CREATE VIEW t AS SELECT 1 AS id", "CREATE TABLE t AS SELECT 1 AS id"],
    );
    assert_eq!(errors.iter().filter(|error| error.is_none()).count(), 1, "{errors:?}");
    assert_eq!(client.value("SELECT count(*) FROM t"), "1");
}

#[test]
fn an_insert_that_races_a_rename_either_fails_or_moves_with_the_table() {
    for _ in 0..8 {
        let mut client = Native::new();
        client.rows("CREATE TABLE t AS SELECT 1 AS id");
        let errors = at_once(&client, &["ALTER TABLE t RENAME TO u", "INSERT INTO t VALUES (2)"]);
        assert_eq!(errors[0], None);
        assert_eq!(client.value("SELECT sum(id) FROM u"), if errors[1].is_none() { "3" } else { "1" });
        assert_eq!(client.rows("SHOW TABLES").len(), 1);
    }
}

#[test]
fn readers_see_no_gap_while_a_view_is_replaced() {
    let mut client = Native::new();
    let replace =
        |n: usize| format!("CREATE OR REPLACE MATERIALIZED LAKE VIEW v AS SELECT id AS c{n} FROM range(100);");
    client.rows(&replace(0));
    let mut writer = client.sibling(|_| {});
    let writing = thread::spawn(move || writer.rows(&(1..15).map(replace).collect::<String>()));
    while !writing.is_finished() {
        assert_eq!(client.rows("SELECT * FROM v").len(), 100);
    }
    writing.join().unwrap();
}

#[test]
fn an_overlapping_run_skips_and_a_canceled_one_keeps_the_old_rows() {
    let mut client = Native::new();
    client.rows(
        "CREATE VIEW numbers AS SELECT id FROM range(3);
         CREATE MATERIALIZED LAKE VIEW v AS SELECT id FROM numbers WHERE id % 1000000 < 3;
         CREATE MATERIALIZED LAKE VIEW child AS SELECT * FROM v;
         CREATE OR REPLACE VIEW numbers AS SELECT id * 1000000 AS id FROM range(9000000000000)",
    );
    let (engine, (started, has_started)) = (client.engine.clone(), mpsc::channel());
    let listener = Arc::new(move |event| _ = matches!(event, Event::Progress { .. }).then(|| started.send(())));
    let endless = RUNTIME.spawn(async move {
        engine.handle(script("REFRESH MATERIALIZED LAKE VIEWS"), Default::default(), listener).await
    });
    has_started.recv().unwrap();

    let mut other = client.sibling(|_| {});
    assert_eq!(other.value("SELECT status FROM sys.runs LIMIT 1"), "InProgress");
    let statuses: Vec<_> =
        other.rows("REFRESH MATERIALIZED LAKE VIEWS").into_iter().map(|row| row[1].clone().unwrap()).collect();
    assert_eq!(statuses, ["Skipped", "Skipped"]);

    client.request(Request::Cancel, &[]);
    let Response::Sql(outcome) = RUNTIME.block_on(endless).unwrap() else { panic!("not an outcome") };
    assert_eq!(outcome.error.unwrap().class, "CANCELED");
    assert_eq!(client.value("SELECT count(*) FROM v"), "3");
    assert_eq!(client.value("SELECT count(*) FROM sys.runs WHERE status = 'Canceled'"), "1");
    let data_files = crate::files_under(&client.lake().join("Tables/dbo/v"))
        .into_iter()
        .filter(|file| file.extension().unwrap() == "parquet");
    assert_eq!(data_files.count(), 1);
}

#[test]
fn a_result_past_the_memory_limit_is_an_error() {
    let mut client = Native::new().sibling(|world| world.memory_bytes = 8 << 20);
    assert_eq!(client.error("SELECT id FROM range(100000000)").class, "MLV_OUT_OF_MEMORY");
    assert_eq!(client.value("SELECT sum(id) FROM range(10000000)"), "49999995000000");
}

#[test]
fn racing_changes_each_take_effect_once() {
    let mut client = Native::new();
    client.rows("CREATE TABLE t PARTITIONED BY (part) AS SELECT 0 AS n, 'a' AS part");
    let upsert = "MERGE INTO t USING (SELECT 'b' AS p) ON part = p WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT (n, part) VALUES (1, p);";
    let script = format!("UPDATE t SET n = n + 1 WHERE part = 'a'; {upsert}").repeat(3);
    assert_eq!(at_once(&client, &[script.as_str(); 4]), [None, None, None, None]);
    assert_eq!(client.rows("SELECT n FROM t").concat(), [Some("12".into()), Some("12".into())]);
}
