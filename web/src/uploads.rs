//! Files that the user drops or picks: SQL joins the script, and the rest go under `Files/uploads/`.

use crate::engine::describe;
use crate::state::{Report, State};
use js_sys::Uint8Array;
use leptos::prelude::*;
use mlv_api::{Catalog, Diagnostic, Request};
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, FileList};

/// The engine has 4 GiB in all, and a file passes through it whole.
const MAX_FILE_BYTES: f64 = (1u64 << 30) as f64;

pub fn receive(state: State, files: Option<FileList>) {
    let files: Vec<File> = files.iter().flat_map(|list| (0..list.length()).filter_map(|at| list.get(at))).collect();
    if files.is_empty() {
        return;
    }
    if state.busy.with_untracked(Option::is_some) {
        return state.report.update(|report| {
            report.notices.push("Nothing was added, because something is running. Add the files again.".into())
        });
    }
    state.perform("Adding files", async move {
        let mut report = Report::default();
        for file in files {
            if let Err(error) = add(state, &file, &mut report).await {
                report.error = Some(Diagnostic { message: format!("{}: {}", file.name(), error.message), ..error });
                break;
            }
        }
        Ok(report)
    });
}

async fn add(state: State, file: &File, report: &mut Report) -> Result<(), Diagnostic> {
    let name = file.name();
    if file.size() > MAX_FILE_BYTES {
        return Err(Diagnostic::new(
            "MLV_OUT_OF_MEMORY",
            "A browser takes files of up to 1 GiB. Split it, or use the mlv command.",
        ));
    }
    if name.to_lowercase().ends_with(".sql") {
        let text = JsFuture::from(file.text()).await.map_err(describe)?.as_string().unwrap_or_default();
        state.with_editor(|editor| editor.append(&text));
        report.notices.push(format!("{name} is now at the end of the script, selected."));
        return Ok(());
    }
    // A file that is already there may have been loaded, so it is never overwritten.
    let (stem, suffix) = name.rfind('.').map_or((name.as_str(), ""), |dot| name.split_at(dot));
    let is_free =
        |path: &String| state.catalog.with_untracked(|catalog| catalog.files.iter().all(|file| file.path != *path));
    let path = first_free(|number| format!("Files/uploads/{stem}{number}{suffix}"), is_free);
    let bytes = Uint8Array::new(&JsFuture::from(file.array_buffer()).await.map_err(describe)?);
    state.lake()?.send(&Request::PutFile { path: path.clone() }, Some(bytes), drop).await?;
    state.look_at_lake().await?;
    report.offers.push(state.catalog.with_untracked(|catalog| offer(catalog, &path)));
    Ok(())
}

/// The path, with SQL that loads it into a new table if it is of a kind that mlv loads.
pub fn offer(catalog: &Catalog, path: &str) -> (String, Option<String>) {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let (stem, suffix) = name.rsplit_once('.').unwrap_or((&name, ""));
    let words: Vec<&str> =
        stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(6).collect();
    let prefix = if words.first().is_some_and(|word| word.starts_with(char::is_alphabetic)) { "" } else { "file_" };
    let is_free =
        |table: &String| catalog.schemas.iter().flat_map(|schema| &schema.tables).all(|other| other.sql_name != *table);
    let table = first_free(|number| format!("bronze.{prefix}{}{number}", words.join("_")), is_free);
    let format = match suffix {
        "csv" | "tsv" | "txt" | "" => "CSV\nFORMAT_OPTIONS ('header' = 'true', 'inferSchema' = 'true')",
        "parquet" => "PARQUET",
        _ => return (path.to_owned(), None),
    };
    let source = path.replace('\\', "\\\\").replace('\'', "\\'");
    let sql = format!(
        "CREATE SCHEMA IF NOT EXISTS bronze;\nCREATE TABLE IF NOT EXISTS {table};\nCOPY INTO {table} FROM '{source}'\nFILEFORMAT = {format}\n\
         COPY_OPTIONS ('mergeSchema' = 'true');\nSELECT * FROM {table} LIMIT 1000;"
    );
    (path.to_owned(), Some(sql))
}

fn first_free(name: impl Fn(&str) -> String, is_free: impl Fn(&String) -> bool) -> String {
    let numbers = std::iter::once(String::new()).chain((2..).map(|number| format!("_{number}")));
    numbers.map(|number| name(&number)).find(is_free).unwrap_or_default()
}
