//! Inside one table: its versions on a timeline, what differs between two, each commit's files and log, and its dropped rows.

use super::grid::Grid;
use super::results::{add_to_script, failure};
use super::{dropped_rows_sql, select, tabs};
use crate::following::Answer;
use crate::state::State;
use leptos::prelude::*;
use mlv_api::{ObjectKind, Row, quote_string};

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Changes,
    Rows,
    Files,
    Log,
    Dropped,
}

const PARTS: [(Part, &str); 5] = [
    (Part::Changes, "Changes"),
    (Part::Rows, "Rows"),
    (Part::Files, "Files"),
    (Part::Log, "Log entry"),
    (Part::Dropped, "Dropped rows"),
];

#[derive(Clone, PartialEq)]
struct Commit {
    version: u64,
    time: String,
    operation: String,
}

fn commit(row: &Row) -> Option<Commit> {
    Some(Commit {
        version: row[0].as_ref()?.parse().ok()?,
        time: row[1].clone()?,
        operation: row[2].clone().unwrap_or_default(),
    })
}

#[component]
pub fn Inspector() -> impl IntoView {
    let (state, part) = (State::get(), RwSignal::new(Part::Changes));
    let tables = Memo::new(move |_| {
        let catalog = state.catalog.read();
        let stored =
            catalog.schemas.iter().flat_map(|schema| &schema.tables).filter(|table| table.kind != ObjectKind::View);
        Vec::from_iter(stored.map(|table| (table.sql_name.clone(), table.kind == ObjectKind::MaterializedLakeView)))
    });
    let table = Memo::new(move |_| {
        tables.with(|all| all.iter().find(|(name, _)| *name == state.inspected.get()).or(all.first()).cloned())
    });
    let choices = move || Vec::from_iter(tables.get().into_iter().map(|(name, _)| (name.clone(), name)));
    view! {
        <section class="panel page inspector">
            <div class="bar">
                {move || select("Table", state.inspected, &choices())}
                <p class="hint">"Each write makes a version. Choose one to see what it did"</p>
            </div>
            {move || match table.get() {
                Some((name, is_view)) => inside(name, is_view, part).into_any(),
                None => view! { <p class="empty">"This lake has no tables yet."</p> }.into_any(),
            }}
        </section>
    }
}

fn inside(name: String, is_view: bool, part: RwSignal<Part>) -> impl IntoView {
    let (state, name) = (State::get(), StoredValue::new(name));
    let history = state.live_result(move || {
        let columns = "version, date_format(timestamp, 'yyyy-MM-dd HH:mm:ss'), operation";
        Some(format!(
            "SELECT {columns} FROM (DESCRIBE HISTORY {} LIMIT {})",
            name.get_value(),
            crate::actions::PAGE_ROWS
        ))
    });
    let commits = Memo::new(move |_| {
        history.with(|it| Vec::from_iter(it.iter().flatten().flat_map(|(result, _)| &result.rows).filter_map(commit)))
    });
    // `None` is the newest version, and the one before the chosen one.
    let (chosen, earlier) = (RwSignal::new(None), RwSignal::new(None));
    let version = Memo::new(move |_| chosen.get().or(commits.with(|all| Some(all.first()?.version))));
    let part_shown = move || Some(part.get()).filter(|part| is_view || *part != Part::Dropped).unwrap_or(Part::Changes);
    let sql = Memo::new(move |_| {
        let (version, quoted) = (version.get()?, quote_string(&name.get_value()));
        Some(match (part_shown(), earlier.get().or(version.checked_sub(1))) {
            (Part::Changes, Some(earlier)) => format!("SELECT * FROM table_diff({quoted}, {earlier}, {version})"),
            (Part::Changes, None) => {
                format!("SELECT *, 'insert' AS _change_type FROM {} VERSION AS OF 0 LIMIT 1000", name.get_value())
            }
            (Part::Rows, _) => super::preview_sql(&format!("{} VERSION AS OF {version}", name.get_value())),
            (Part::Files, _) => {
                format!("SELECT action, path, bytes, rows FROM table_log({quoted}, {version}) WHERE path IS NOT NULL")
            }
            (Part::Log, _) => format!("SELECT action, entry FROM table_log({quoted}, {version})"),
            (Part::Dropped, _) => dropped_rows_sql(&name.get_value()),
        })
    });
    let stop = move |Commit { version: own, time, operation }: Commit| {
        let choose = move |_| {
            chosen.set(Some(own));
            earlier.set(None);
        };
        view! {
            <li><button aria-pressed=move || (version.get() == Some(own)).to_string() on:click=choose>
                <b>"Version " {own}</b><small>{time}</small><span>{operation}</span>
            </button></li>
        }
    };
    let comparison = move || {
        let older = commits.get().into_iter().filter(|commit| Some(commit.version + 1) < version.get());
        let older = older.map(|commit| (format!("version {}", commit.version), Some(commit.version)));
        let choices = Vec::from_iter([("the version before".to_owned(), None)].into_iter().chain(older));
        (part_shown() == Part::Changes && choices.len() > 1)
            .then(|| view! { <label>"since " {select("Compare with", earlier, &choices)}</label> })
    };
    let parts = move || {
        PARTS
            .into_iter()
            .filter(|(part, _)| is_view || *part != Part::Dropped)
            .map(|(it, name)| (it, name.into()))
            .collect()
    };
    let rows = state.live_result(move || sql.get());
    view! {
        <div class="inside">
            <ol class="versions" aria-label="Versions">{move || commits.get().into_iter().map(stop).collect_view()}</ol>
            <div class="pane">
                <div class="bar">{tabs("What to show", parts, part_shown, move |it| part.set(it))} <p class="hint"></p> {comparison}</div>
                {move || history.get().and_then(Result::err).map(failure)}
                {move || sql.get().map(|sql| view! { <div class="sql"><pre>{sql.clone()}</pre> {add_to_script(&sql)}</div> })}
                {move || rows.get().map(answer)}
            </div>
        </div>
    }
}

fn answer(answer: Answer) -> AnyView {
    match answer {
        Ok((result, duration_ms)) => view! { <Grid result duration_ms /> }.into_any(),
        Err(error) => failure(error).into_any(),
    }
}
