//! Reads the Delta tables that Spark and Databricks wrote, in `../shared/fixtures`.

use crate::client::{Client, Native};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use tempfile::TempDir;

crate::in_both_builds!(every_fixture_gives_its_rows_over_http);

fn unpacked() -> Option<TempDir> {
    let (archive, folder) = (crate::shared("fixtures")?.join("delta.tar.gz"), TempDir::new().unwrap());
    assert!(Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(folder.path()).status().unwrap().success());
    Some(folder)
}

/// `base` is the address of `folder`.
fn compare_all(client: &mut dyn Client, folder: &Path, base: &str) {
    let names: Vec<_> =
        std::fs::read_dir(folder.join("delta")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(names.len(), 30);
    for name in names.iter().map(|name| name.to_str().unwrap()) {
        let mut read = |source: String| {
            let outcome = client.run(&format!("SELECT * FROM {source}"));
            assert!(outcome.error.is_none(), "{name}: {:?}", outcome.error);
            let mut result = outcome.result_sets().next().unwrap().clone();
            result.rows.sort();
            (result.columns, result.rows)
        };
        let expected = read(format!("parquet.`{base}/delta/{name}/expected.parquet`"));
        assert!(!expected.1.is_empty());
        assert_eq!(read(format!("delta.`{base}/delta/{name}/table`")), expected, "{name}");
        let count = client.value(&format!("SELECT count(*) FROM delta.`{base}/delta/{name}/table`"));
        assert_eq!(count, expected.1.len().to_string(), "{name}");
    }
    let late = format!(
        "SELECT sum(id) FROM delta.`{base}/delta/timestamp-stats-truncated/table` WHERE ts_col > '1970-01-01T00:00:04.000400Z'"
    );
    assert_eq!(client.value(&late), "15");
}

#[test]
fn every_fixture_gives_its_rows_from_disk() {
    let Some(folder) = unpacked() else { return };
    compare_all(&mut Native::new(), folder.path(), folder.path().to_str().unwrap());
}

fn every_fixture_gives_its_rows_over_http(client: &mut dyn Client) {
    let Some(folder) = unpacked() else { return };
    let mut node = Command::new("node");
    node.arg(crate::repository().join("tests/browser/http-host.mjs")).arg(folder.path());
    let mut host = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let origin = BufReader::new(host.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    compare_all(client, folder.path(), &format!("{origin}/plain"));
    // Waiting closes its input, which ends it.
    host.wait().unwrap();
}

#[test]
fn a_time_names_the_version_that_stood_then() {
    let mut client = Native::new();
    client.rows("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2); ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (4)");
    let times = client.rows("SELECT timestamp FROM (DESCRIBE HISTORY u) ORDER BY version").concat();
    let at = |version: usize, shift: &str| {
        format!("SELECT sum(id) FROM u TIMESTAMP AS OF TIMESTAMP '{}' {shift}", times[version].as_ref().unwrap())
    };
    assert_eq!([0, 1, 2].map(|version| client.value(&at(version, ""))), ["1", "3", "7"]);
    assert_eq!(client.value(&at(2, "- INTERVAL 1 MILLISECOND")), "3");
    assert_eq!(client.error(&at(0, "- INTERVAL 1 MILLISECOND")).class, "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION");
    assert_eq!(client.error(&at(2, "+ INTERVAL 1 MILLISECOND")).class, "DELTA_TIMESTAMP_GREATER_THAN_COMMIT");
}
