//! Tables' health as people read it in a terminal.

use mlv_api::{Column, HISTOGRAMS, ResultSet, TableHealth};
use std::fmt::Write;

const BAR_WIDTH: u64 = 30;

/// `before` adds each table's earlier figure, where it differs.
pub fn overview(tables: &[TableHealth], before: &[TableHealth]) -> ResultSet {
    let row = |now: &TableHealth| {
        let then = before.iter().find(|then| then.table == now.table).unwrap_or(now);
        let cell = |figure: &dyn Fn(&TableHealth) -> String| match (figure(then), figure(now)) {
            (then, now) if then == now => Some(now),
            (then, now) => Some(format!("{then} → {now}")),
        };
        vec![
            Some(now.table.clone()),
            cell(&TableHealth::verdict),
            cell(&|health| health.files.to_string()),
            cell(&|health| indicatif::HumanBytes(health.bytes).to_string()),
            cell(&|health| health.physical_rows.to_string()),
            cell(&|health| health.deleted_rows.to_string()),
        ]
    };
    let column = |(at, name): (usize, &str)| Column {
        name: name.into(),
        type_name: if at < 2 { "string" } else { "bigint" }.into(),
    };
    let columns = ["table", "health", "files", "size", "stored rows", "deleted rows"]
        .into_iter()
        .enumerate()
        .map(column)
        .collect();
    ResultSet { columns, row_count: tables.len(), rows: tables.iter().map(row).collect(), cursor: None }
}

/// For each table that has or had an anomaly, or for all: the evidence and the histograms.
pub fn details(tables: &[TableHealth], before: &[TableHealth], of_all: bool) -> String {
    let mut text = String::new();
    for now in tables {
        let then = before.iter().find(|then| then.table == now.table && then.histograms != now.histograms);
        if !of_all && now.anomalies.is_empty() && now.problem.is_none() && then.is_none() {
            continue;
        }
        writeln!(text, "\n{}", now.table).ok();
        let evidence = now.anomalies.iter().map(|it| format!("{} ({}): {}", it.description, it.code, it.evidence));
        evidence.chain(now.problem.clone()).for_each(|line| _ = writeln!(text, "  {line}"));
        for (at, histogram) in HISTOGRAMS.iter().enumerate().filter(|_| now.files > 0 || then.is_some()) {
            writeln!(text, "  {}", histogram.title).ok();
            for (bin, (label, _)) in histogram.bins.iter().enumerate() {
                let (count, earlier) = (now.histograms[at][bin], then.map(|then| then.histograms[at][bin]));
                if count > 0 || earlier.is_some_and(|count| count > 0) {
                    let counts = earlier.map_or(count.to_string(), |earlier| format!("{earlier} → {count}"));
                    let bar = "█".repeat((count * BAR_WIDTH).div_ceil(now.files.max(1)) as usize);
                    writeln!(text, "{}", format!("    {label:<15} {counts:>14} {bar}").trim_end()).ok();
                }
            }
        }
    }
    text
}
