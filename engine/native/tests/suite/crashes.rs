//! Fails each kind of statement at every one of its store operations. The lake must then be as before, or as after.

use crate::client::{Client, Native};
use crate::faulty_store::{Fault, FaultyStore};
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};

const SETUP: &str = "
    CREATE TABLE t (id INT, part STRING) PARTITIONED BY (part) TBLPROPERTIES (delta.checkpointInterval = 2);
    INSERT INTO t VALUES (1, 'a'), (-2, 'b');
    CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT positive CHECK (id > 0) ON MISMATCH DROP) AS SELECT id FROM t;
    INSERT INTO t VALUES (3, 'a'), (-4, 'c');
    INSERT INTO t VALUES (5, 'a');
    CREATE TABLE masked TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true) AS SELECT * FROM t;
    CREATE TABLE delta.`Files/outside` AS SELECT 1 AS id;
    CREATE SHORTCUT far TO 'Files/outside';
    CREATE VIEW p AS SELECT 1 AS id";

fn prepared() -> Native {
    let mut client = Native::in_memory(Default::default());
    client.rows(SETUP);
    client.put("Files/in/1.csv", b"id,part\n7,z\n");
    client
}

fn copy_of(original: &Native) -> Native {
    Native::in_memory(original.memory.as_ref().unwrap().fork())
}

/// Everything that can be read from the lake, by a new session.
fn contents(client: &mut Native) -> Vec<String> {
    client.reopen();
    let queries = ["SHOW TABLES"].into_iter().map(String::from).chain(
        [
            "t",
            "v",
            "p",
            "masked",
            "table_changes('masked', 0)",
            "far",
            "moved",
            "dropped_rows('v')",
            "dropped_rows('moved')",
        ]
        .map(|source| {
            format!(
                "SELECT {} FROM {source} ORDER BY ALL",
                if source.contains("changes") { "id, _change_type" } else { "*" }
            )
        }),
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

fn survives_a_fault_anywhere(statement: &str, fault: Fault) {
    let original = prepared();
    let mut client = copy_of(&original);
    let before = contents(&mut client);
    client.rows(statement);
    let after = contents(&mut client);
    assert_ne!(before, after);
    for operations in 0.. {
        let (mut client, operations_left) = (copy_of(&original), Arc::new(AtomicIsize::new(isize::MAX)));
        let mut doomed = client.sibling(|world| {
            world.store =
                Arc::new(FaultyStore { inner: world.store.clone(), fault, operations_left: operations_left.clone() })
        });
        operations_left.store(operations, Ordering::SeqCst);
        let has_succeeded = doomed.run(statement).error.is_none();
        let mut found = contents(&mut client);
        if found == before && !has_succeeded {
            client.rows(statement);
            found = contents(&mut client);
        }
        assert_eq!(found, after, "{fault:?} after {operations} operations");
        assert_eq!(client.value("SELECT count(*) FROM sys.runs WHERE status = 'InProgress'"), "0");
        if operations_left.load(Ordering::SeqCst) >= 0 {
            return assert!(operations > 0);
        }
    }
}

macro_rules! crash_tests {
    ($($name:ident: $statement:literal,)+) => {$(
        #[test]
        fn $name() {
            survives_a_fault_anywhere($statement, Fault::Dies);
            survives_a_fault_anywhere($statement, Fault::LosesOneAnswer);
        }
    )+};
}

crash_tests! {
    insert: "INSERT INTO t VALUES (8, 'a'), (9, 'b')",
    load: "COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')",
    refresh: "REFRESH MATERIALIZED LAKE VIEW v",
    replace: "CREATE OR REPLACE MATERIALIZED LAKE VIEW v (CONSTRAINT big CHECK (id > 1) ON MISMATCH DROP) AS SELECT id, part FROM t",
    merge: "MERGE INTO t USING range(2, 5) s ON t.id = s.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)",
    update_with_vectors_and_feed: "UPDATE masked SET id = 0 WHERE id = 1",
    delete: "DELETE FROM t WHERE id < 0",
    overwrite: "INSERT OVERWRITE t PARTITION (part = 'a') VALUES (6)",
    truncate: "TRUNCATE TABLE t",
    restore: "RESTORE t TO VERSION AS OF 1",
    alter: "ALTER TABLE t ADD COLUMN note STRING",
    create_table: "CREATE TABLE moved AS SELECT 1 AS id",
    drop_table: "DROP TABLE masked",
    rename_shortcut: "ALTER SHORTCUT far RENAME TO moved",
    rename_table: "ALTER TABLE t RENAME TO moved",
    rename_lake_view: "ALTER MATERIALIZED LAKE VIEW v RENAME TO moved",
    rename_plain_view: "ALTER VIEW p RENAME TO moved",
    drop_lake_view: "DROP MATERIALIZED LAKE VIEW v",
}
