//! Random graphs of views under random changes. After each step every view holds what its query gives, and no view was
//! rebuilt without cause. `MLV_STEPS` sets how many steps are taken, and `MLV_SEED` the first graph.

use crate::client::{Chromium, Client, Native};
use crate::random_views::{self, POISON, TABLES, View, pick};
use fastrand::Rng;
use object_store::memory::InMemory;
use std::collections::HashSet;

const STEPS_A_GRAPH: u64 = 12;
const VIEWS: usize = 5;

struct Trial<'a> {
    client: &'a mut dyn Client,
    random: Rng,
    views: Vec<View>,
    /// Those whose sources have been written since their last refresh, and those that must be rebuilt.
    stale: HashSet<String>,
    cut_off: HashSet<String>,
    script: String,
}

impl Trial<'_> {
    fn run(&mut self, sql: &str) {
        self.script += &format!("{sql};\n");
        let error = self.client.run(sql).error;
        assert!(error.is_none(), "{}{error:?}", self.script);
    }

    fn readers_of(&self, name: &str) -> Vec<String> {
        let readers = self.views.iter().filter(|view| view.sources.iter().any(|source| source == name));
        readers.map(|view| view.name.clone()).collect()
    }

    fn change(&mut self) {
        let (table, view) = (pick(&mut self.random, &TABLES), format!("v{}", self.random.usize(..VIEWS)));
        let sql = match self.random.u8(..40) {
            0..3 => {
                let days = self.random.u8(1..3);
                return self.run(&format!("ADVANCE CLOCK BY INTERVAL {days} DAYS"));
            }
            3 => return self.run(&format!("OPTIMIZE {view}; OPTIMIZE {table}")),
            4 => return self.client.reopen(),
            // Its children then find its change in its files.
            5..8 => return self.refresh(&format!("VIEW {view}")),
            8 => return self.refresh(&format!("VIEW {view} FULL")),
            9 => {
                self.cut_off.extend(self.readers_of(table));
                format!("DROP TABLE {table}; {}", random_views::create_table(&mut self.random, table))
            }
            10..12 => {
                let latest: u64 = self.client.value(&format!("DESCRIBE HISTORY {table} LIMIT 1")).parse().unwrap();
                format!("RESTORE {table} TO VERSION AS OF {}", self.random.u64(..=latest))
            }
            12 => format!("INSERT INTO {table} (k, v) VALUES (1, {POISON})"),
            13..15 => format!("DELETE FROM {table} WHERE v = {POISON}"),
            _ => random_views::change(&mut self.random, table),
        };
        self.stale.extend(self.readers_of(table));
        self.run(&sql);
    }

    fn refresh(&mut self, scope: &str) {
        let sql = format!("REFRESH MATERIALIZED LAKE {scope} VERIFY");
        self.script += &format!("{sql};\n");
        let outcome = self.client.run(&sql);
        let result = outcome.result_sets().next().unwrap_or_else(|| panic!("{}{:?}", self.script, outcome.error));
        for row in result.rows.clone() {
            let cell = |name: &str| {
                row[result.columns.iter().position(|column| column.name == name).unwrap()].clone().unwrap_or_default()
            };
            let (name, context) = (cell("view").replace("dbo.", ""), format!("{}{row:?}", self.script));
            let view = self.views.iter().find(|view| view.name == name).unwrap();
            let (expected, dropped, reads_clock) = (view.expected.clone(), view.dropped.clone(), view.reads_clock);
            if cell("status") == "Skipped" {
                continue;
            } else if cell("status") == "Failed" {
                assert!(cell("error").contains("MLV_CONSTRAINT_NOT_MET"), "{context}");
                let count = |query| self.client.value(&format!("SELECT count(*) FROM ({query}) WHERE v = {POISON}"));
                assert_ne!(expected.map(count).as_deref(), Some("0"), "{context}");
                continue;
            }
            let (was_stale, was_cut_off) = (self.stale.remove(&name), self.cut_off.remove(&name));
            let allowed: &[&str] = match () {
                () if was_cut_off || scope.ends_with("FULL") => &["FullRefresh"],
                () if was_stale || reads_clock => &["IncrementalRefresh", "NoRefresh"],
                () => &["NoRefresh"],
            };
            assert!(allowed.contains(&cell("policy").as_str()), "{context}");
            if cell("policy") == "FullRefresh" || cell("rows_added") != "0" || cell("rows_removed") != "0" {
                self.stale.extend(self.readers_of(&name));
            }
            for (stored, query) in [(name.clone(), expected), (format!("dropped_rows('{name}')"), dropped)] {
                if let Some(query) = query {
                    assert_eq!(self.bag(&stored), self.bag(&format!("({query})")), "{context}");
                }
            }
        }
    }

    /// The last digits of a float, and the sign of its zero, depend on the order of a sum.
    fn bag(&mut self, relation: &str) -> Vec<mlv_api::Row> {
        let mut rows =
            self.client.rows(&format!("SELECT k, nullif(g, ''), v, round(f + 1e-7 / 3, 5) + 0, d, m FROM {relation}"));
        rows.sort();
        rows
    }
}

fn follow_a_graph(client: &mut dyn Client, seed: u64) {
    let mut random = Rng::with_seed(seed);
    let tables = TABLES.map(|table| random_views::create_table(&mut random, table));
    let views = random_views::graph(&mut random, VIEWS);
    let setup = Vec::from_iter(tables.into_iter().chain(views.iter().map(|view| view.create.clone())));
    let (stale, cut_off) = Default::default();
    let mut trial = Trial { client, random, views, stale, cut_off, script: format!("-- MLV_SEED={seed}\n") };
    setup.iter().for_each(|sql| trial.run(sql));
    for _ in 0..STEPS_A_GRAPH {
        (0..trial.random.u8(1..4)).for_each(|_| trial.change());
        trial.refresh("VIEWS");
    }
}

#[test]
fn views_follow_random_changes() {
    let number = |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, steps) = (number("MLV_SEED", 0), number("MLV_STEPS", 120));
    let fails = |seed: &u64| {
        let trial = || {
            follow_a_graph(&mut Native::in_memory(InMemory::new()).sibling(|world| world.is_simulated = true), *seed)
        };
        std::panic::catch_unwind(trial).is_err()
    };
    let failed = Vec::from_iter((first..first + steps.div_ceil(STEPS_A_GRAPH)).filter(fails).take(10));
    assert!(failed.is_empty(), "seeds {failed:?}");
}

#[test]
fn views_follow_random_changes_in_chromium() {
    let mut client = Chromium::new();
    for seed in 1_000_000..1_000_003 {
        client.reset_to_simulated();
        follow_a_graph(&mut client, seed);
    }
}
