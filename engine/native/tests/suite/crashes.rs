//! Kills each kind of statement at every one of its writes. The lake must then be as before, or as after.

use crate::client::{Client, Native};
use crate::faulty_store::FaultyStore;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};

const SETUP: &str = "
    CREATE TABLE t (id INT, part STRING) PARTITIONED BY (part) TBLPROPERTIES (delta.checkpointInterval = 2);
    INSERT INTO t VALUES (1, 'a'), (-2, 'b');
    CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT positive CHECK (id > 0) ON MISMATCH DROP) AS SELECT id FROM t;
    INSERT INTO t VALUES (3, 'a'), (-4, 'c');
    INSERT INTO t VALUES (5, 'a');
    CREATE VIEW p AS SELECT 1 AS id";

fn prepared() -> Native {
    let mut client = Native::new();
    client.rows(SETUP);
    client.put("Files/in/1.csv", b"id,part\n7,z\n");
    client
}

/// Everything that can be read from the lake, by a new session.
fn contents(client: &mut Native) -> Vec<String> {
    client.reopen();
    let queries = ["SHOW TABLES"].into_iter().map(String::from).chain(
        ["t", "v", "p", "moved", "dropped_rows('v')", "dropped_rows('moved')"]
            .map(|source| format!("SELECT * FROM {source} ORDER BY ALL")),
    );
    let read = |query: String| {
        let outcome = client.run(&query);
        format!(
            "{query}: {:?} {:?}",
            outcome.result_sets().next().map(|result| &result.rows),
            outcome.error.as_ref().map(|error| &error.class)
        )
    };
    queries.map(read).collect()
}

fn survives_a_crash_anywhere(statement: &str) {
    let mut client = prepared();
    let before = contents(&mut client);
    client.rows(statement);
    let after = contents(&mut client);
    assert_ne!(before, after);
    for writes in 0.. {
        let (mut client, writes_left) = (prepared(), Arc::new(AtomicIsize::new(writes)));
        let mut doomed = client.sibling(|world| {
            world.store = Arc::new(FaultyStore { inner: world.store.clone(), writes_left: writes_left.clone() })
        });
        let has_succeeded = doomed.run(statement).error.is_none();
        let found = contents(&mut client);
        if found == before && !has_succeeded {
            client.rows(statement);
        }
        assert_eq!(contents(&mut client), after, "after {writes} writes, the lake held {found:#?}");
        assert_eq!(client.value("SELECT count(*) FROM sys.runs WHERE status = 'InProgress'"), "0");
        if writes_left.load(Ordering::SeqCst) >= 0 {
            return assert!(writes > 0);
        }
    }
}

macro_rules! crash_tests {
    ($($name:ident: $statement:literal,)+) => {$(
        #[test]
        fn $name() {
            survives_a_crash_anywhere($statement);
        }
    )+};
}

crash_tests! {
    insert: "INSERT INTO t VALUES (8, 'a'), (9, 'b')",
    load: "COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')",
    refresh: "REFRESH MATERIALIZED LAKE VIEW v",
    replace: "CREATE OR REPLACE MATERIALIZED LAKE VIEW v (CONSTRAINT big CHECK (id > 1) ON MISMATCH DROP) AS SELECT id, part FROM t",
    rename_table: "ALTER TABLE t RENAME TO moved",
    rename_lake_view: "ALTER MATERIALIZED LAKE VIEW v RENAME TO moved",
    rename_plain_view: "ALTER VIEW p RENAME TO moved",
    drop_lake_view: "DROP MATERIALIZED LAKE VIEW v",
}
