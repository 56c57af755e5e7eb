//! `mlv shell`: one session, a statement at a time.

use crate::client::{Client, Failure};
use mlv_api::{Request, Response, mask_for_keeping, quote_identifier};
use parking_lot::Mutex;
use reedline::{
    ColumnarMenu, Completer, CompletionResult, DefaultPrompt, DefaultPromptSegment, Emacs, FileBackedHistory, History,
    HistoryItem, KeyCode, KeyModifiers, MenuBuilder, Reedline, ReedlineEvent, ReedlineMenu, Signal, Span, Suggestion,
    ValidationResult, Validator,
};
use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

const HISTORY_ENTRIES: usize = 2000;
const MENU: &str = "completions";
const LEAVING: [&str; 3] = ["exit", "quit", "\\q"];
const KEYWORDS: &str = "ALTER AND APPLY BETWEEN CASE CAST CHECK CONSTRAINT COPY CREATE DELETE DESCRIBE DISTINCT DROP EXISTS \
    EXPECT EXPLAIN FROM FULL GIVEN GROUP HAVING HISTORY INSERT INTO JOIN LAKE LEFT LIMIT MATERIALIZED MERGE MISMATCH \
    OPTIMIZE ORDER PARTITIONED REFRESH REPLACE SCHEDULE SCHEMA SELECT SHOW TABLE TABLES TBLPROPERTIES TEST UNION UPDATE \
    VACUUM VALIDATE VALUES VIEW VIEWS WHEN WHERE WITH";

#[derive(Clone, Default)]
struct Names(Arc<Mutex<BTreeSet<String>>>);

impl Completer for Names {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let start = line[..cursor].trim_end_matches(|c: char| c.is_alphanumeric() || "_.".contains(c)).len();
        let starting = |start: usize| {
            let (typed, names) = (line[start..cursor].to_lowercase(), self.0.lock());
            let suggestion = |name: &String| Suggestion {
                value: name.clone(),
                span: Span::new(start, cursor),
                ..Suggestion::default()
            };
            Vec::from_iter(names.iter().filter(|name| name.to_lowercase().starts_with(&typed)).map(suggestion))
        };
        // After an alias, what follows the dot is a column.
        CompletionResult::fresh(match (starting(start), line[start..cursor].rfind('.')) {
            (none, Some(dot)) if none.is_empty() => starting(start + dot + 1),
            (found, _) => found,
        })
    }
}

struct Statements;

impl Validator for Statements {
    fn validate(&self, text: &str) -> ValidationResult {
        if is_farewell(text) || mlv_engine::is_complete(text) {
            ValidationResult::Complete
        } else {
            ValidationResult::Incomplete
        }
    }
}

fn is_farewell(text: &str) -> bool {
    LEAVING.contains(&text.trim().trim_end_matches(';').to_lowercase().as_str())
}

fn stored_history() -> Option<FileBackedHistory> {
    let file =
        std::env::var_os("MLV_HISTORY").map(Into::into).or(std::env::home_dir().map(|home| home.join(".mlv_history")));
    FileBackedHistory::with_file(HISTORY_ENTRIES, file?).ok()
}

/// The editor's own history stays in memory, since it would store each line before it could be looked at.
fn editor(names: Names, stored: Option<&FileBackedHistory>) -> Reedline {
    let mut keys = reedline::default_emacs_keybindings();
    let complete = ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu(MENU.into()), ReedlineEvent::MenuNext]);
    keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, complete);
    let mut editor = Reedline::create()
        .with_edit_mode(Box::new(Emacs::new(keys)))
        .with_menu(ReedlineMenu::EngineCompleter(Box::new(ColumnarMenu::default().with_name(MENU))))
        .with_completer(Box::new(names))
        .with_quick_completions(true)
        .with_partial_completions(true)
        .with_validator(Box::new(Statements))
        .use_bracketed_paste(true);
    let everything = || reedline::SearchQuery::everything(reedline::SearchDirection::Forward, None);
    for item in stored.iter().flat_map(|stored| stored.search(everything())).flatten() {
        editor.history_mut().save(HistoryItem::from_command_line(item.command_line)).ok();
    }
    editor
}

impl Client {
    pub async fn shell(&mut self) -> Result<(), Failure> {
        if !io::stdin().is_terminal() {
            return Err(Failure::Usage(
                "The shell needs a terminal. `mlv run -` reads SQL from standard input.".into(),
            ));
        }
        writeln!(
            io::stderr(),
            "A statement ends with a semicolon. Tab completes, Ctrl+R searches, and Ctrl+D leaves."
        )?;
        let (names, mut stored) = (Names::default(), stored_history());
        let mut editor = editor(names.clone(), stored.as_ref());
        loop {
            let prompt =
                DefaultPrompt::new(DefaultPromptSegment::Basic(self.learn(&names).await?), DefaultPromptSegment::Empty);
            let text = match tokio::task::block_in_place(|| editor.read_line(&prompt))? {
                Signal::Success(text) if !is_farewell(&text) => text,
                Signal::CtrlC(..) => continue,
                _ => return Ok(()),
            };
            // A statement that holds a key is not kept.
            if let Some(stored) = stored.as_mut().filter(|_| mask_for_keeping(&text) == text) {
                stored.save(HistoryItem::from_command_line(&text)).ok();
                stored.sync().ok();
            }
            let engine = self.engine.clone();
            let canceling = tokio::spawn(async move {
                while tokio::signal::ctrl_c().await.is_ok() {
                    engine.handle(Request::Cancel, Default::default(), Arc::new(drop)).await;
                }
            });
            let outcome = self.statements(self.script(text.clone(), Vec::new()), Some(("sql".into(), text))).await;
            canceling.abort();
            _ = outcome.and(self.print_waiting().await).map_err(Failure::tell);
        }
    }

    /// Looks at the lake's names again, and gives the prompt.
    async fn learn(&self, names: &Names) -> Result<String, Failure> {
        let (Response::Catalog(catalog), Response::Functions { functions }) =
            (self.request(Request::Catalog).await?, self.request(Request::Functions).await?)
        else {
            return Ok("mlv".into());
        };
        let mut all: BTreeSet<String> = KEYWORDS.split_whitespace().map(str::to_owned).collect();
        all.extend(functions.into_iter().map(|function| function.name + "("));
        for (schema, table) in
            catalog.schemas.iter().flat_map(|schema| schema.tables.iter().map(move |table| (schema, table)))
        {
            all.insert(table.sql_name.clone());
            let bare = (schema.name == catalog.current_schema).then_some(&table.name);
            all.extend(
                table
                    .columns
                    .iter()
                    .map(|column| &column.name)
                    .chain(bare)
                    .map(|name| quote_identifier(name).into_owned()),
            );
        }
        all.retain(|name| !name.contains(char::is_control));
        *names.0.lock() = all;
        Ok(crate::output::printable(&format!("{}.{}", catalog.lake, catalog.current_schema)))
    }
}
