//! The commands that take a project's files: `run`, `check`, `apply`, `test`, `export` and `format`.

use crate::arguments::{Format, Params};
use crate::client::{Client, Failure};
use crate::output::{Printer, printable};
use crate::{diagnostics, junit, sources};
use mlv_api::{
    Action, ExportFormat, Finding, Project, ProjectOutcome, Request, Response, ScriptOutcome, Severity, SourceFile,
};
use notify::{RecursiveMode, Watcher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// An editor's save is several events.
const SETTLING: Duration = Duration::from_millis(80);

fn say(text: &str) -> io::Result<()> {
    writeln!(io::stderr(), "{text}")
}

impl Client {
    async fn perform(&self, files: &[SourceFile], action: Action, params: &Params) -> Result<ProjectOutcome, Failure> {
        let (params, page_rows) = (params.values.iter().cloned().collect(), self.page_rows());
        let project = Project { files: files.to_vec(), action, params, cells: self.cells(), page_rows };
        match self.request(Request::Project(project)).await? {
            Response::Project(outcome) => Ok(outcome),
            _ => Ok(ProjectOutcome::default()),
        }
    }

    /// Fails if there is an error among them.
    fn report<'a>(&self, findings: impl IntoIterator<Item = &'a Finding>, files: &[SourceFile]) -> Result<(), Failure> {
        let findings = Vec::from_iter(findings);
        match self.format {
            Format::Github => findings.iter().try_for_each(|it| Printer::new().text(&diagnostics::annotation(it)))?,
            _ => diagnostics::render_all(&findings, files).iter().try_for_each(|text| say(&format!("{text}\n")))?,
        }
        if findings.iter().any(|finding| finding.severity == Severity::Error) { Err(Failure::Reported) } else { Ok(()) }
    }

    fn summarize(&self, outcome: &ProjectOutcome) -> io::Result<()> {
        outcome
            .statements
            .iter()
            .filter_map(|statement| statement.message.as_ref())
            .try_for_each(|message| say(message))
    }

    fn show_rows(&mut self, outcome: &ProjectOutcome) -> Result<(), Failure> {
        self.show(ScriptOutcome { statements: outcome.statements.clone(), error: None }, None)
    }

    /// A plain file runs as it is written. Notebooks and folders that follow one another run together, in dependency order.
    pub async fn run(&mut self, paths: &[PathBuf], params: &Params) -> Result<(), Failure> {
        let files = sources::gather(paths)?;
        let is_script = |file: &SourceFile| file.is_plain_sql() && file.in_folder.is_none();
        let (libraries, files): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| file.is_library);
        for group in files.chunk_by(|a, b| !is_script(a) && !is_script(b)) {
            if is_script(&group[0]) {
                self.scripts(vec![(group[0].path.clone(), group[0].text.clone())], params).await?;
            } else {
                let files = [group, &libraries].concat();
                let outcome = self.perform(&files, Action::Run, params).await?;
                self.show_rows(&outcome)?;
                self.report(&outcome.findings, &files)?;
            }
        }
        Ok(())
    }

    pub async fn check(&self, paths: &[PathBuf], params: &Params, is_strict: bool) -> Result<(), Failure> {
        let files = sources::gather(paths)?;
        let mut outcome = self.perform(&files, Action::Check, params).await?;
        for finding in outcome.findings.iter_mut().filter(|finding| is_strict && finding.severity == Severity::Warning)
        {
            finding.severity = Severity::Error;
        }
        if self.format == Format::Json {
            Printer::new().text(&serde_json::json!({ "findings": outcome.findings }).to_string())?;
            let is_clean = outcome.findings.iter().all(|finding| finding.severity != Severity::Error);
            return if is_clean { Ok(()) } else { Err(Failure::Reported) };
        }
        let verdict = self.report(&outcome.findings, &files);
        self.summarize(&outcome)?;
        verdict
    }

    /// Ends only with an interrupt.
    pub async fn keep_checking(&self, paths: &[PathBuf], params: &Params, is_strict: bool) -> Result<(), Failure> {
        let (sender, mut changes) = tokio::sync::mpsc::unbounded_channel();
        let cannot = |error: notify::Error| Failure::Usage(format!("Cannot watch the files: {error}"));
        let hear = move |event: notify::Result<notify::Event>| {
            let matters = |path: &PathBuf| path.extension().is_none() || SourceFile::is_source(&path.to_string_lossy());
            if event.is_ok_and(|event| !event.kind.is_access() && event.paths.iter().any(matters)) {
                sender.send(()).ok();
            }
        };
        let mut watcher = notify::recommended_watcher(hear).map_err(cannot)?;
        for path in paths.iter().map(std::path::absolute) {
            // An editor saves by putting a new file in the old one's place, which only its folder sees.
            let path = path?;
            match path.parent().filter(|_| path.is_file()) {
                Some(folder) => watcher.watch(folder, RecursiveMode::NonRecursive),
                None => watcher.watch(&path, RecursiveMode::Recursive),
            }
            .map_err(cannot)?;
        }
        let mut interrupt = tokio::spawn(tokio::signal::ctrl_c());
        loop {
            match self.check(paths, params, is_strict).await {
                Err(Failure::Output(error)) => return Err(error.into()),
                outcome => _ = outcome.map_err(Failure::tell),
            }
            say("Watching for changes. Ctrl+C stops.")?;
            tokio::select! {
                _ = changes.recv() => {}
                _ = &mut interrupt => return Ok(()),
            }
            while let Ok(Some(())) = tokio::time::timeout(SETTLING, changes.recv()).await {}
        }
    }

    pub async fn apply(
        &mut self,
        paths: &[PathBuf],
        params: &Params,
        prune: bool,
        is_dry: bool,
    ) -> Result<(), Failure> {
        let files = sources::gather(paths)?;
        let plan = self.perform(&files, Action::Plan { prune, with_rows: is_dry }, params).await?;
        self.show_rows(&plan)?;
        self.report(&plan.findings, &files)?;
        self.summarize(&plan)?;
        if !is_dry {
            let applied = self.perform(&files, Action::Apply { prune }, params).await?;
            self.report(applied.findings.iter().filter(|finding| !plan.findings.contains(finding)), &files)?;
            self.summarize(&applied)?;
        }
        Ok(())
    }

    pub async fn test(
        &self,
        paths: &[PathBuf],
        params: &Params,
        filter: String,
        junit: Option<&Path>,
    ) -> Result<(), Failure> {
        let files = sources::gather(paths)?;
        let outcome = self.perform(&files, Action::Test { filter }, params).await?;
        if let Some(path) = junit {
            let written = std::fs::File::create(path).and_then(|file| junit::write(file, &outcome));
            written.map_err(|error| Failure::Usage(format!("Cannot write {}: {error}", path.display())))?;
        }
        let line = |test: &mlv_api::TestOutcome| {
            format!("{} {}", if test.failure.is_none() { "ok    " } else { "FAILED" }, test.name)
        };
        match self.format {
            Format::Json => Printer::new()
                .text(&serde_json::json!({ "findings": outcome.findings, "tests": outcome.tests }).to_string())?,
            _ => outcome.tests.iter().try_for_each(|test| Printer::new().text(&printable(&line(test))))?,
        }
        let verdict =
            self.report(outcome.findings.iter().chain(outcome.tests.iter().flat_map(|test| &test.failure)), &files);
        self.summarize(&outcome)?;
        verdict
    }

    pub async fn export(
        &self,
        paths: &[PathBuf],
        params: &Params,
        format: ExportFormat,
        out: &Path,
        force: bool,
    ) -> Result<(), Failure> {
        let files = sources::gather(paths)?;
        let outcome = self.perform(&files, Action::Export { format }, params).await?;
        self.report(&outcome.findings, &files)?;
        let is_other =
            |file: &&SourceFile| std::fs::read(out.join(&file.path)).is_ok_and(|old| old != file.text.as_bytes());
        if let Some(file) = outcome.files.iter().find(is_other).filter(|_| !force) {
            let path = out.join(&file.path);
            return Err(Failure::Usage(format!(
                "{} is there already, and differs. --force overwrites it.",
                path.display()
            )));
        }
        for file in &outcome.files {
            let path = out.join(&file.path);
            let written =
                path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, &file.text));
            written.map_err(|error| Failure::Usage(format!("Cannot write {}: {error}", path.display())))?;
            Printer::new().text(&printable(&path.display().to_string()))?;
        }
        Ok(())
    }

    pub async fn format(&self, file: &Path) -> Result<(), Failure> {
        let file = sources::read(file)?;
        if !file.is_plain_sql() {
            return Err(Failure::Usage(format!("{} is a notebook, and only plain SQL is formatted.", file.path)));
        }
        let Response::Text { text } = self.request(Request::Format { text: file.text }).await? else { return Ok(()) };
        Ok(Printer::new().text(text.trim_end())?)
    }
}
