//! What the user drops or picks. SQL and notebooks open in tabs, lakes and Delta tables are imported, and the rest goes under `Files/uploads/`.

use crate::browser::dropped_files;
use crate::engine::describe;
use crate::state::{Offer, Report, State};
use js_sys::{Array, Uint8Array};
use leptos::prelude::*;
use mlv_api::{Action, Catalog, Diagnostic, Project, Request, Response, Severity, SourceFile};
use std::collections::BTreeMap;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DataTransfer, File, FileList};

/// The engine has 4 GiB in all, and a file passes through it whole.
const MAX_FILE_BYTES: f64 = (1u64 << 30) as f64;

/// Each with its path, which starts with its folder if it came in one.
type Files = Vec<(String, File)>;

pub fn receive_picked(state: State, list: Option<FileList>) {
    let path = |file: &File| {
        js_sys::Reflect::get(file, &"webkitRelativePath".into()).ok()?.as_string().filter(|path| !path.is_empty())
    };
    let files = list.iter().flat_map(|list| (0..list.length()).filter_map(|at| list.get(at)));
    let files: Files = files.map(|file| (path(&file).unwrap_or(file.name()), file)).collect();
    if !files.is_empty() {
        receive(state, async { Ok(files) });
    }
}

pub fn receive_dropped(state: State, data: &DataTransfer) {
    let reading = JsFuture::from(dropped_files(data));
    let pair = |pair: JsValue| {
        (Array::from(&pair).get(0).as_string().unwrap_or_default(), Array::from(&pair).get(1).unchecked_into())
    };
    receive(state, async move { Ok(Array::from(&reading.await.map_err(describe)?).iter().map(pair).collect()) });
}

fn receive(state: State, files: impl Future<Output = Result<Files, Diagnostic>> + 'static) {
    if state.busy.with_untracked(Option::is_some) {
        return state.report.update(|report| {
            report.notices.push("Nothing was added, because something is running. Add the files again.".into())
        });
    }
    state.perform("Adding files", async move {
        let (mut report, mut items) = (Report::default(), BTreeMap::<String, Files>::new());
        for (path, file) in files.await? {
            items.entry(path.split('/').next().unwrap_or_default().to_owned()).or_default().push((path, file));
        }
        let all: Files = items.values().flatten().cloned().collect();
        for (name, files) in items {
            if let Err(error) = add(state, &name, &files, &mut report).await {
                report.error = Some(Diagnostic { message: format!("{name}: {}", error.message), ..error });
                return Ok(report);
            }
        }
        open_sources(state, &all, &mut report).await?;
        Ok(report)
    });
}

/// `name` is one file's or one folder's.
async fn add(state: State, name: &str, files: &Files, report: &mut Report) -> Result<(), Diagnostic> {
    let (is_delta, is_folder) = (
        files.iter().any(|(path, _)| path.contains("/_delta_log/") || path.ends_with("/_mlv/lake.json")),
        files[0].0 != name,
    );
    let sizes = files.iter().map(|(_, file)| file.size());
    if if is_delta { sizes.sum() } else { sizes.fold(0.0, f64::max) } > MAX_FILE_BYTES {
        return Err(Diagnostic::new(
            "MLV_OUT_OF_MEMORY",
            "A browser takes files of up to 1 GiB. Split it, or use the mlv command.",
        ));
    }
    let (stem, suffix) = name.rfind('.').filter(|_| !is_folder).map_or((name, ""), |dot| name.split_at(dot));
    match suffix.to_lowercase().as_str() {
        _ if is_delta => report.notices.push(crate::lakes::import(state, name, &zipped(files).await?).await?),
        ".zip" => report.notices.push(crate::lakes::import(state, name, &bytes_of(&files[0].1).await?).await?),
        _ if !is_folder && SourceFile::is_source(name) => {}
        _ => {
            // What is already there may have been loaded, so it is never overwritten.
            let is_other = |file: &str, path: &str| {
                file.strip_prefix(path).is_none_or(|rest| !rest.is_empty() && !rest.starts_with('/'))
            };
            let is_free = |path: &String| {
                state.catalog.with_untracked(|catalog| catalog.files.iter().all(|file| is_other(&file.path, path)))
            };
            let place = first_free(|number| format!("Files/uploads/{stem}{number}{suffix}"), is_free);
            for (path, file) in files {
                let request = Request::PutFile { path: format!("{place}{}", &path[name.len()..]) };
                state.lake()?.send(&request, Some(bytes_of(file).await?), drop).await?;
            }
            state.look_at_lake().await?;
            match files.iter().any(|(path, _)| is_source(path)) {
                true => report.project = Some(place),
                false => report.offers.push(offer(state, place).await),
            }
        }
    }
    Ok(())
}

async fn bytes_of(file: &File) -> Result<Uint8Array, Diagnostic> {
    Ok(Uint8Array::new(&JsFuture::from(file.array_buffer()).await.map_err(describe)?))
}

async fn zipped(files: &Files) -> Result<Uint8Array, Diagnostic> {
    let mut contents = Vec::new();
    for (path, file) in files {
        contents.push((path.clone(), bytes_of(file).await?.to_vec()));
    }
    crate::lakes::zipped(&contents)
}

fn is_source(path: &str) -> bool {
    SourceFile::is_source(path) && !path.split('/').any(SourceFile::is_ignored) && !path.contains("/Files/")
}

/// A plain file gets a tab as it is. Notebooks and folders share one, with their statements in dependency order.
async fn open_sources(state: State, all: &Files, report: &mut Report) -> Result<(), Diagnostic> {
    let mut files = Vec::new();
    for (path, file) in all.iter().filter(|(path, _)| is_source(path)) {
        let text = JsFuture::from(file.text()).await.map_err(describe)?.as_string().unwrap_or_default();
        let in_folder = path.split_once('/').map(|(_, rest)| rest.to_owned());
        let file = SourceFile { path: path.clone(), text: text.replace("\r\n", "\n"), in_folder, is_library: false };
        if file.is_plain_sql() && file.in_folder.is_none() {
            report.notices.push(format!("{path} is open in a new tab."));
            state.scripts.add(state, Some(path), file.text);
        } else {
            files.push(file);
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    let Some(name) = files.first().and_then(|file| file.path.split('/').next()).map(str::to_owned) else {
        return Ok(());
    };
    let project =
        Project { files, action: Action::Read, params: Default::default(), cells: Default::default(), page_rows: None };
    let Response::Project(outcome) = state.ask(Request::Project(project)).await? else { return Ok(()) };
    for finding in outcome.findings {
        let message = format!("{}: {}", finding.place().unwrap_or_default(), finding.diagnostic.message);
        match finding.severity {
            Severity::Error => report.error = Some(Diagnostic { message, location: None, ..finding.diagnostic }),
            _ => report.notices.push(message),
        }
    }
    for script in outcome.files.into_iter().filter(|script| !script.text.is_empty()) {
        report.notices.push(format!("The SQL of {name} is open in a new tab, in dependency order."));
        state.scripts.add(state, Some(&name), script.text);
    }
    Ok(())
}

/// A preview of a file or folder, with SQL that loads it into a new table.
pub async fn offer(state: State, path: String) -> Offer {
    let table = state.catalog.with_untracked(|catalog| table_for(catalog, &path));
    let load = state.ask(Request::Inspect { path: path.clone() }).await.and_then(|response| match response {
        Response::Inspection { clauses, preview } => {
            let sql = format!(
                "CREATE SCHEMA IF NOT EXISTS bronze;\nCREATE TABLE IF NOT EXISTS {table};\nCOPY INTO {table} {clauses}\n\
                 COPY_OPTIONS ('mergeSchema' = 'true');\nSELECT * FROM {table} LIMIT 1000;"
            );
            Ok((sql, preview))
        }
        _ => Err(Diagnostic::new("INTERNAL_ERROR", "The engine gave no preview.")),
    });
    // The error says which option to add, so there must be SQL to add it to.
    let quoted = mlv_api::quote_string(&path);
    let draft = format!(
        "CREATE SCHEMA IF NOT EXISTS bronze;\nCREATE TABLE IF NOT EXISTS {table};\nCOPY INTO {table} FROM {quoted}\nFILEFORMAT = CSV\n\
         FORMAT_OPTIONS ('header' = 'true', 'inferSchema' = 'true')\nCOPY_OPTIONS ('mergeSchema' = 'true');"
    );
    let is_csv = [".csv", ".tsv", ".txt"].iter().any(|suffix| path.to_lowercase().contains(suffix));
    match load {
        Ok((sql, preview)) => Offer { path, sql: Some(sql), preview: Ok(preview) },
        Err(error) => Offer { path, sql: is_csv.then_some(draft), preview: Err(error) },
    }
}

fn table_for(catalog: &Catalog, path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let stem = name.split('.').next().unwrap_or_default();
    let words: Vec<&str> =
        stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(6).collect();
    let prefix = if words.first().is_some_and(|word| word.starts_with(char::is_alphabetic)) { "" } else { "file_" };
    let is_free =
        |table: &String| catalog.schemas.iter().flat_map(|schema| &schema.tables).all(|other| other.sql_name != *table);
    first_free(|number| format!("bronze.{prefix}{}{number}", words.join("_")), is_free)
}

fn first_free(name: impl Fn(&str) -> String, is_free: impl Fn(&String) -> bool) -> String {
    let numbers = std::iter::once(String::new()).chain((2..).map(|number| format!("_{number}")));
    numbers.map(|number| name(&number)).find(is_free).unwrap_or_default()
}
