//! SQL of the sizes that tools write, and SQL past the limits.

use crate::client::Client;

crate::in_both_builds!(long_statements_run, excess_is_refused_and_the_engine_lives);

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn long_statements_run(client: &mut dyn Client) {
    client.rows("CREATE TABLE t AS SELECT id FROM range(20000)");
    let branches = joined(1000, " UNION ALL ", |n| format!("SELECT {n} AS n"));
    assert_eq!(client.value(&format!("SELECT sum(n) FROM ({branches})")), "499500");
    let terms = joined(5000, " OR ", |n| format!("id = {}", n * 2));
    assert_eq!(client.value(&format!("SELECT count(*) FROM t WHERE {terms}")), "5000");
    let pairs = joined(5000, " OR ", |n| format!("(id > {n} AND id % 7 = 9 - {n})"));
    assert_eq!(client.value(&format!("SELECT count(*) FROM t WHERE id < 70 AND ({pairs})")), "63");
    let exclusions = joined(5000, " AND ", |n| format!("id % 10000 <> {n}"));
    assert_eq!(client.value(&format!("SELECT count(*) FROM t WHERE {exclusions}")), "10000");
    let columns = joined(1000, ", ", |n| format!("id + {n} AS c{n}"));
    client.rows(&format!("CREATE MATERIALIZED LAKE VIEW wide AS SELECT {columns} FROM t WHERE id < 10"));
    assert_eq!(client.rows("SELECT * FROM wide ORDER BY c0")[9][999].as_deref(), Some("1008"));
    let rows = joined(100_000, ", ", |n| format!("({n}, 'v{n}', DATE '2026-01-01', {n}.5)"));
    client.rows(&format!("CREATE TABLE many (n INT, s STRING, d DATE, x DOUBLE); INSERT INTO many VALUES {rows}"));
    assert_eq!(client.value("SELECT count(DISTINCT s) FROM many WHERE x > n"), "100000");
    assert_eq!(client.value(&format!("SELECT {} FROM t WHERE id = 1", joined(2000, " + ", |_| "id".into()))), "2000");
    let cases = joined(2000, " ", |n| format!("WHEN id = {n} THEN 'v{n}'"));
    assert_eq!(client.value(&format!("SELECT CASE {cases} END FROM t WHERE id = 1999")), "v1999");
    // Written out in full, the last step's column would mention the first's 2^39 times.
    let steps = joined(39, ", ", |n| format!("c{} AS (SELECT id + id AS id FROM c{n})", n + 1));
    let doubled = format!("WITH c0 AS (SELECT id FROM t WHERE id < 3), {steps} SELECT min(id) FROM c39 WHERE id > 0");
    assert_eq!(client.value(&doubled), (1u64 << 39).to_string());
    let nested = (0..90)
        .fold("SELECT id FROM t".to_owned(), |inner, _| format!("SELECT id + 1 AS id FROM ({inner}) WHERE id >= 0"));
    assert_eq!(client.value(&format!("SELECT min(id) FROM ({nested})")), "90");
    assert_eq!(client.value(&format!("SELECT {}id{} FROM t WHERE id = 3", "abs(".repeat(90), ")".repeat(90))), "3");
}

fn excess_is_refused_and_the_engine_lives(client: &mut dyn Client) {
    let deep = 100_000;
    let too_deep = [
        format!("SELECT {}1{}", "(".repeat(deep), ")".repeat(deep)),
        format!("SELECT {}true", "NOT ".repeat(deep)),
        format!("SELECT {}1", "- ".repeat(deep)),
        format!("SELECT array(1){}", "[0]".repeat(deep)),
        format!("SELECT CAST(NULL AS {}INT{})", "ARRAY<".repeat(deep), " >".repeat(deep)),
        format!("{}SELECT 1{}", "SELECT * FROM (".repeat(deep), ")".repeat(deep)),
        format!(
            "WITH c0 AS (SELECT 1 AS a), {} SELECT * FROM c60",
            joined(60, ", ", |n| format!("c{} AS (SELECT * FROM c{n} UNION ALL SELECT * FROM c{n})", n + 1))
        ),
    ];
    for query in too_deep {
        assert_eq!(client.error(&query).class, "MLV_NESTING_LIMIT", "{query:.60}");
    }
    for call in [
        "sequence(1, 2000000000)",
        "repeat('ab', 2000000000)",
        "array_repeat(1, 2000000000)",
        "lpad('a', 2000000000, 'b')",
    ] {
        assert_eq!(client.error(&format!("SELECT {call}")).class, "MLV_VALUE_TOO_LARGE", "{call}");
    }
    assert_eq!(client.value("SELECT 1"), "1");
}
