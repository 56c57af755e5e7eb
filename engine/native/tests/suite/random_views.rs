//! Random tables, changes and graphs of views. Every relation has the same columns, so any query fits any source.

use fastrand::Rng;

pub const TABLES: [&str; 3] = ["a", "b", "c"];
/// A value of `v` that some views' constraints fail on.
pub const POISON: &str = "666666";
const COLUMNS: &str = "k INT, g STRING, v BIGINT, f DOUBLE, d DATE, m DECIMAL(12, 2)";
const TYPED: &str = "CAST(k AS INT) k, CAST(g AS STRING) g, CAST(v AS BIGINT) v, CAST(f AS DOUBLE) f, CAST(d AS DATE) d, CAST(m AS DECIMAL(12, 2)) m";

/// `$x` and `$y` are sources.
const QUERIES: &[&str] = &[
    "SELECT * FROM $x",
    "SELECT k % 3 k, upper(g) g, v * 2 v, f, d, m + 1 m FROM $x WHERE v > 1 OR g IS NULL",
    "SELECT k, g, 1 v, 0.5D f, NULL d, NULL m FROM $x",
    "SELECT k, g, e v, f, d, m FROM $x LATERAL VIEW explode(array(v, k)) t AS e",
    "SELECT k, g, e v, f, d, m FROM $x LATERAL VIEW OUTER explode(filter(array(v, k), i -> i > 4)) t AS e",
    "SELECT * FROM $x UNION ALL SELECT * FROM $y",
    "SELECT * FROM $x UNION SELECT * FROM $y",
    "SELECT * FROM $x UNION ALL SELECT 1, 'z', 2, 0.5D, NULL, 1",
    "SELECT *, NULL f, NULL d, NULL m FROM (SELECT k, g, v % 2 v FROM $x EXCEPT ALL SELECT k, g, v % 2 FROM $y)",
    "SELECT *, 1 v, NULL f, NULL d, NULL m FROM (SELECT k, g FROM $x INTERSECT SELECT k, g FROM $y)",
    "SELECT DISTINCT k, g, NULL v, f, NULL d, NULL m FROM $x",
    "SELECT DISTINCT k, g, 0 v, NULL f, NULL d, NULL m FROM $x",
    "SELECT x.k, y.g, x.v + y.v v, y.f, x.d, y.m FROM $x x $join $y y ON $on",
    "SELECT y.k, x.g, y.v, x.f, y.d, x.m FROM $x x $join $y y ON $on WHERE x.v IS NULL OR x.v <> 3",
    "SELECT x.k, y.g, z.v, x.f, y.d, z.m FROM $x x $join $y y ON $on $join c z ON y.k = z.k AND y.g = z.g",
    "WITH t AS (SELECT * FROM $x WHERE k < 9) SELECT x.k, y.g, x.v, y.f, x.d, y.m FROM t x $join t y ON $on",
    "SELECT x.* FROM $x x LEFT SEMI JOIN $y y ON $on",
    "SELECT x.* FROM $x x LEFT ANTI JOIN $y y ON $on",
    "SELECT * FROM $x x WHERE EXISTS (SELECT 1 FROM $y y WHERE $on) OR v = 2",
    "SELECT * FROM $x WHERE k NOT IN (SELECT k FROM $y WHERE v > 6)",
    "SELECT * FROM $x WHERE k IN (SELECT k FROM $y GROUP BY k HAVING sum(v) > 5)",
    "SELECT * FROM $x WHERE v > (SELECT avg(v) FROM $y)",
    "SELECT k, g, (SELECT count(*) FROM $y y WHERE y.k = x.k) v, f, d, m FROM $x x",
    "SELECT * FROM $x x WHERE m >= (SELECT max(m) FROM $y y WHERE y.g = x.g)",
    "SELECT k, g, sum(v) v, sum(f) f, max(d) d, min(m) m FROM $x GROUP BY k, g",
    "SELECT k, min(g) g, count(*) v, max(f) f, min(d) d, sum(m) m FROM $x GROUP BY k",
    "SELECT count(v) k, g, count(DISTINCT k) v, avg(v) f, NULL d, avg(m) m FROM $x GROUP BY g",
    "SELECT k, NULL g, sum(v) v, avg(f) f, NULL d, NULL m FROM $x GROUP BY k HAVING count(*) > 1",
    "SELECT NULL k, NULL g, count(*) v, NULL f, NULL d, sum(m) m FROM $x GROUP BY k, g",
    "SELECT k, concat_ws(',', sort_array(collect_set(g))) g, NULL v, var_pop(v) f, NULL d, median(m) m FROM $x GROUP BY k",
    "SELECT NULL k, max(g) g, count(*) v, f, NULL d, NULL m FROM $x GROUP BY f",
    "SELECT count(*) k, max(g) g, sum(v) v, sum(f) f, min(d) d, avg(m) m FROM $x",
    "SELECT count(DISTINCT g) k, NULL g, sum(v) FILTER (WHERE k > 3) v, NULL f, NULL d, NULL m FROM $x WHERE v <> 0",
    "SELECT k, g, sum(v) v, NULL f, max(d) d, NULL m FROM $x GROUP BY ROLLUP (k, g)",
    "SELECT n k, NULL g, count(*) v, NULL f, NULL d, NULL m FROM (SELECT k, count(*) n FROM $x GROUP BY k) GROUP BY n",
    "SELECT x.k, y.g, sum(x.v) v, sum(y.f) f, max(y.d) d, NULL m FROM $x x $join $y y ON $on GROUP BY x.k, y.g",
    "SELECT k, g, rank() OVER (PARTITION BY g ORDER BY v) v, f, d, sum(m) OVER (PARTITION BY k ORDER BY d) m FROM $x",
    "SELECT k, g, v, sum(f) OVER (PARTITION BY k) f, d, m FROM $x",
    "SELECT x.k, y.g, y.v, x.f, x.d, x.m FROM $x x JOIN (SELECT k, g, count(*) OVER (PARTITION BY g) v FROM $y) y ON $on",
    "SELECT * FROM $x WHERE d > current_date() - 3",
    "SELECT k, NULL g, count(*) v, NULL f, max(d) d, NULL m FROM $x WHERE d BETWEEN date_sub(current_date(), 4) AND current_date() GROUP BY k",
    "SELECT x.k, y.g, x.v, y.f, y.d, x.m FROM $x x LEFT JOIN (SELECT * FROM $y WHERE d <= current_date() OR v = 1) y ON $on",
    "SELECT * FROM $x ORDER BY v",
];

/// SQL leaves their rows open where there are ties, so only the view's own rebuild can judge them.
const TIED_QUERIES: &[&str] = &[
    "SELECT k, g, v, f, d, m FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY d DESC) n FROM $x) WHERE n = 1",
    "SELECT k, g, v, f, lead(d) OVER (PARTITION BY k, g ORDER BY d) d, m FROM $x",
    "SELECT NULL k, g, row_number() OVER (PARTITION BY k ORDER BY g) v, lag(f) OVER (PARTITION BY g ORDER BY v) f, d, m FROM $x",
    "SELECT NULL k, g, sum(v) v, NULL f, NULL d, NULL m
     FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY d) n FROM $x) WHERE n <= 2 GROUP BY g",
];

pub fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn rows(random: &mut Rng, most: usize) -> String {
    let mut all = Vec::new();
    for _ in 0..random.usize(1..=most) {
        let values = [
            random.i32(0..12).to_string(),
            pick(random, &["'p'", "'q'", "'r'", "'a string that is too long to lie inline'"]).into(),
            random.i64(-2..9).to_string(),
            pick(random, &["0.1D", "0.5D", "-1.25D", "0.0D", "-0.0D", "1000.3D", "2D", "7.7D", "double('nan')"]).into(),
            format!("current_date() + {}", random.i32(-6..4)),
            pick(random, &["0.00", "1.10", "-1.10", "25.75"]).into(),
        ];
        let row =
            format!("({})", values.map(|value| if random.u8(..8) == 0 { "NULL".into() } else { value }).join(", "));
        all.extend(vec![row; if random.u8(..5) == 0 { 2 } else { 1 }]);
    }
    format!("SELECT {TYPED} FROM VALUES {} AS given (k, g, v, f, d, m)", all.join(", "))
}

fn layout(random: &mut Rng, more: &str) -> String {
    let partitions = if random.u8(..4) == 0 { "PARTITIONED BY (g)" } else { "" };
    let (feed, vectors) = (random.bool(), random.bool());
    format!(
        "{partitions} TBLPROPERTIES (delta.enableChangeDataFeed = {feed}, delta.enableDeletionVectors = {vectors}{more})"
    )
}

pub fn create_table(random: &mut Rng, table: &str) -> String {
    format!("CREATE TABLE {table} ({COLUMNS}) {}; INSERT INTO {table} {}", layout(random, ""), rows(random, 14))
}

/// One that a refresh can follow.
pub fn change(random: &mut Rng, table: &str) -> String {
    let condition = match random.u8(..4) {
        0 => format!("k % 4 = {}", random.u8(..4)),
        1 => format!("v >= {}", random.u8(3..9)),
        2 => format!("{} IS NULL", pick(random, &["k", "g", "v"])),
        _ => format!("k = {}", random.u8(..12)),
    };
    let assignment = pick(
        random,
        &["v = 5 - v", "k = (k + 1) % 12", "g = 'q'", "g = NULL", "f = -f", "d = d + 2", "v = NULL", "m = m"],
    );
    match random.u8(..22) {
        0..7 => format!("INSERT INTO {table} {}", rows(random, 4)),
        7..12 => format!("DELETE FROM {table} WHERE {condition}"),
        12..16 => format!("UPDATE {table} SET {assignment} WHERE {condition}"),
        16..18 => format!(
            "MERGE INTO {table} t USING ({}) s ON t.k = s.k
             WHEN MATCHED AND t.v = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
            rows(random, 1) + " LIMIT 1"
        ),
        18 => format!("INSERT OVERWRITE {table} {}", rows(random, 10)),
        19 if random.bool() => format!("TRUNCATE TABLE {table}"),
        _ => format!("INSERT INTO {table} {}; OPTIMIZE {table}", rows(random, 3)),
    }
}

pub struct View {
    pub name: String,
    pub create: String,
    /// A query for the rows that it must hold, if SQL settles them.
    pub expected: Option<String>,
    /// The same for those that it drops.
    pub dropped: Option<String>,
    pub sources: Vec<String>,
    pub reads_clock: bool,
    /// How many joins lie below it, each of which multiplies rows.
    joins: usize,
}

pub fn graph(random: &mut Rng, size: usize) -> Vec<View> {
    let mut views = Vec::<View>::new();
    while views.len() < size {
        let mut source = || match views.get(random.usize(..views.len() * 2 + 1)) {
            Some(view) => (view.name.clone(), view.joins),
            None => (pick(random, &TABLES).to_owned(), 0),
        };
        let ((x, x_joins), (y, y_joins)) = (source(), source());
        let at = random.usize(..QUERIES.len() + TIED_QUERIES.len());
        let (template, is_tied) = (QUERIES.iter().chain(TIED_QUERIES).nth(at).unwrap(), at >= QUERIES.len());
        let joins = x_joins + if template.contains("$y") { y_joins } else { 0 } + template.matches("$on").count();
        if joins > 2 {
            continue;
        }
        let conditions = [
            "x.k = y.k",
            "x.k = y.k",
            "x.k <=> y.k",
            "x.k = y.k AND x.g = y.g",
            "x.k = y.k AND x.v < y.v",
            "x.k = y.v",
            "x.k BETWEEN y.k AND y.k + 1 AND x.v > y.v + 2",
        ];
        let mut query = template.replace("$x", &x).replace("$y", &y).replace("$on", pick(random, &conditions));
        while query.contains("$join") {
            query = query.replacen("$join", pick(random, &["JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]), 1);
        }
        let (query, name) = (format!("SELECT {TYPED} FROM ({query})"), format!("v{}", views.len()));
        let (constraints, check) = match random.u8(..6) {
            0 => (
                "(CONSTRAINT small CHECK (v < 6) ON MISMATCH DROP, CONSTRAINT keyed CHECK (k <> 2) ON MISMATCH DROP)"
                    .into(),
                "v < 6 AND k <> 2",
            ),
            1 => (format!("(CONSTRAINT sound CHECK (NOT v <=> {POISON}))"), "true"),
            // No column is unique, so the hint is wrong.
            2 => ("(REFRESH_HINT pk UNIQUE (k))".into(), "true"),
            _ => (String::new(), "true"),
        };
        let layout = layout(random, ", mlv.refreshPolicy = incremental");
        let reads = [("$x", x), ("$y", y), (" c z", "c".into())];
        views.push(View {
            create: format!("CREATE MATERIALIZED LAKE VIEW {name} {constraints} {layout} AS {query}"),
            expected: (!is_tied).then(|| format!("SELECT * FROM ({query}) WHERE {check}")),
            dropped: (!is_tied && check != "true")
                .then(|| format!("SELECT * FROM ({query}) WHERE ({check}) IS NOT TRUE")),
            sources: reads.into_iter().filter(|(mark, _)| template.contains(mark)).map(|(_, name)| name).collect(),
            reads_clock: template.contains("current_date"),
            name,
            joins,
        });
    }
    views
}
