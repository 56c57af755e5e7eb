//! The commands that look after a lake: `runs`, `health`, `maintain`, `simulate`, `publish`, `import` and `lineage`.

use crate::arguments::Format;
use crate::client::{Client, Failure};
use crate::output::{Printer, printable};
use crate::{health, lineage};
use mlv_api::{Diagnostic, Request, Response, RunFilter, TableHealth};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

impl Client {
    pub async fn runs(&mut self, run: Option<String>, limit: u16) -> Result<(), Failure> {
        let Some(run) = run else {
            return self.query(format!("SELECT * FROM sys.runs LIMIT {limit}"), Vec::new()).await;
        };
        let of_run =
            |columns: &str, table: &str| format!("SELECT {columns} FROM sys.{table} WHERE startswith(run_id, :run)");
        let steps =
            of_run("concat(repeat('  ', depth), statement) AS step, input, output, status, duration_ms", "steps");
        let views = of_run(
            "view, status, policy, reason, rows_added, rows_removed, rows_dropped, rows_read, duration_ms, error",
            "view_runs",
        );
        let Response::Runs { runs } = self.request(Request::Runs { limit: usize::MAX }).await? else { return Ok(()) };
        let Some(found) = runs.iter().find(|other| other.id.starts_with(&run)) else {
            return Err(Diagnostic::new("MLV_RUN_NOT_FOUND", format!("No run's id starts with '{run}'.")).into());
        };
        let queries = [(steps, !found.steps.is_empty()), (views, !found.views.is_empty() || found.steps.is_empty())];
        let text =
            Vec::from_iter(queries.into_iter().filter_map(|(query, is_wanted)| is_wanted.then_some(query))).join(";");
        self.query(text, vec![("run".into(), run)]).await
    }

    async fn tables_health(&self, table: &Option<String>) -> Result<Vec<TableHealth>, Failure> {
        match self.request(Request::Health { table: table.clone() }).await? {
            Response::Health { tables } => Ok(tables),
            _ => Ok(Vec::new()),
        }
    }

    pub async fn health(&mut self, table: Option<String>, before: &[TableHealth]) -> Result<(), Failure> {
        if self.format != Format::Table {
            let source = if table.is_some() { "table_health(:table)" } else { "sys.table_health" };
            return self
                .query(format!("SELECT * FROM {source}"), Vec::from_iter(table.map(|name| ("table".into(), name))))
                .await;
        }
        let (tables, mut printer) = (self.tables_health(&table).await?, Printer::new());
        printer.table(&health::overview(&tables, before))?;
        let details = health::details(&tables, before, table.is_some());
        Ok(if details.is_empty() { Ok(()) } else { printer.text(printable(&details).trim_end()) }?)
    }

    pub async fn maintain(&mut self, table: Option<String>) -> Result<(), Failure> {
        let before = self.tables_health(&table).await?;
        let script = self.script(mlv_api::maintenance_script(table.as_deref()), Vec::new());
        let Response::Sql(outcome) = self.request(script).await? else { return Ok(()) };
        // The script ends at a table that fails, which must not keep the others waiting night after night.
        let failure = outcome.error.as_ref().filter(|error| table.is_none() && error.class != "CANCELED");
        for other in before.iter().filter(|other| failure.is_some() && !other.anomalies.is_empty()) {
            self.request(self.script(mlv_api::maintenance_script(Some(&other.table)), Vec::new())).await?;
        }
        self.health(table, &before).await?;
        outcome.error.map_or(Ok(()), |error| Err(error.into()))
    }

    pub async fn simulate(&mut self, minutes: u64) -> Result<(), Failure> {
        let advance = self.script(format!("ADVANCE CLOCK BY INTERVAL {minutes} MINUTES"), Vec::new());
        let Request::Sql(advance) = advance else { return Ok(()) };
        let advance = Request::Sql(mlv_api::Script { page_rows: None, ..advance });
        let Response::Sql(outcome) = self.request(advance).await? else { return Ok(()) };
        let failed_schedule = outcome.result_sets().find_map(|result| {
            let failures = result.columns.iter().position(|column| column.name == "failed")?;
            let row = result.rows.iter().find(|row| row[failures].as_deref() != Some("0"))?;
            row[0].as_deref().map(|name| name.trim_matches('"').to_owned())
        });
        self.show(outcome, None)?;
        let failures =
            RunFilter { days: 30, status: Some(mlv_api::Status::Failed), limit: 1000, ..RunFilter::default() };
        let Response::Monitor(monitor) = self.request(Request::Monitor(failures)).await? else { return Ok(()) };
        for insight in monitor.insights {
            writeln!(
                io::stderr(),
                "{}",
                printable(&format!("{}: {}. {}", insight.view, insight.title, insight.evidence))
            )?;
        }
        let Some(schedule) = failed_schedule else { return Ok(()) };
        let error =
            monitor.runs.into_iter().find(|run| run.schedule.as_ref() == Some(&schedule)).and_then(|run| run.error);
        let error =
            error.unwrap_or_else(|| Diagnostic::new("MLV_RUN_FAILED", "The run is older than the 30 days of history."));
        Err(Diagnostic { message: format!("The schedule {schedule} failed: {}", error.message), ..error }.into())
    }

    pub async fn publish(
        &mut self,
        destination: String,
        files: bool,
        dropped_rows: bool,
        history: bool,
    ) -> Result<(), Failure> {
        let extras = [(files, "FILES"), (dropped_rows, "DROPPED ROWS"), (history, "HISTORY")];
        let extras: Vec<_> = extras.into_iter().filter_map(|(is_wanted, words)| is_wanted.then_some(words)).collect();
        let with = if extras.is_empty() { String::new() } else { format!(" WITH {}", extras.join(", ")) };
        // In SQL, `files` would mean the lake's own folder.
        let destination = if destination.contains("://") {
            destination
        } else {
            std::path::absolute(destination)?.display().to_string()
        };
        self.query(format!("PUBLISH LAKE TO :destination{with}"), vec![("destination".into(), destination)]).await
    }

    pub async fn import(&self, file: &Path) -> Result<(), Failure> {
        let bytes =
            std::fs::read(file).map_err(|error| Failure::Usage(format!("Cannot read {}: {error}", file.display())))?;
        let request = Request::Import { name: file.file_stem().unwrap_or_default().to_string_lossy().into() };
        match self.engine.handle(request, bytes.into(), Arc::new(drop)).await {
            Response::Error { error } => Err(error.into()),
            Response::Imported { tables, .. } => Ok(writeln!(io::stderr(), "Imported {}", tables.join(", "))?),
            _ => Ok(()),
        }
    }

    pub async fn lineage(&self, mermaid: bool) -> Result<(), Failure> {
        let Response::Lineage(graph) = self.request(Request::Lineage).await? else { return Ok(()) };
        Ok(Printer::new().text(&match self.format {
            _ if mermaid => lineage::mermaid(&graph),
            Format::Json => serde_json::to_string(&graph).map_err(io::Error::from)?,
            _ => lineage::text(&graph),
        })?)
    }
}
