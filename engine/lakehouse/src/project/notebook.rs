//! Finds the SQL in a file, whatever its form, and remembers where each piece of it stood.

use crate::error::{Error, Result};
use mlv_api::{SourceFile, Span};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

const SQL_LANGUAGES: [&str; 3] = ["sql", "sparksql", "spark-sql"];

/// Text that is put together from stretches of a file.
#[derive(Clone, Default)]
pub(super) struct Excerpt {
    pub text: String,
    /// Where each stretch starts, here and in the file.
    starts: Vec<(usize, usize)>,
}

pub(super) enum Cell {
    Sql(Excerpt),
    /// With its language.
    Code(String, Excerpt),
    /// `%run`, with the notebook's name.
    Include(String, Excerpt),
}

#[derive(Default)]
pub(super) struct Notebook {
    pub cells: Vec<Cell>,
    /// The name by which its SQL knows its own lakehouse.
    pub lakehouse: Option<String>,
}

impl Excerpt {
    pub fn push(&mut self, text: &str, place: usize) {
        self.starts.push((self.text.len(), place));
        self.text += text;
    }

    fn place(&self, at: usize) -> usize {
        let stretch = self.starts.partition_point(|(start, _)| *start <= at).checked_sub(1);
        stretch.map_or(0, |stretch| self.starts[stretch].1 + at - self.starts[stretch].0)
    }

    pub fn in_file(&self, span: Span) -> Span {
        let start = self.place(span.start);
        Span { start, end: if span.end > span.start { self.place(span.end - 1) + 1 } else { start } }
    }

    /// That of its first line of text.
    pub fn head(&self) -> Span {
        let start = self.text.len() - self.text.trim_start().len();
        self.in_file(Span { start, end: start + self.text[start..].lines().next().map_or(0, str::len) })
    }

    fn slice(&self, start: usize, end: usize) -> Self {
        let later = self.starts.iter().filter(|(at, _)| (start + 1..end).contains(at));
        let starts = [(0, self.place(start))].into_iter().chain(later.map(|(at, place)| (at - start, *place)));
        Self { starts: starts.collect(), text: self.text[start..end].into() }
    }
}

impl Notebook {
    pub fn read(file: &SourceFile) -> Result<Self> {
        if file.has_suffix(".ipynb") {
            return Self::from_json(&file.text);
        } else if let Some(prefix) = file.notebook_prefix() {
            return Ok(Self::from_lines(&file.text, prefix));
        }
        let (mut whole, mut notebook) = (Excerpt::default(), Self::default());
        whole.push(&file.text, 0);
        match file.is_plain_sql() {
            true => notebook.cells.push(Cell::Sql(whole)),
            false => notebook.add(whole, "python"),
        }
        Ok(notebook)
    }

    /// `language` is the cell's unless a magic says otherwise.
    fn add(&mut self, cell: Excerpt, language: &str) {
        let text = cell.text.trim_start();
        let (first, start) = (text.split_whitespace().next().unwrap_or_default(), cell.text.len() - text.len());
        let language = first.strip_prefix("%%").unwrap_or(language).to_lowercase();
        let body = cell.slice(start + if first.starts_with("%%") { first.len() } else { 0 }, cell.text.len());
        let is_comment = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
        let is_note = |line: &str| is_comment(line) || line.trim_start().starts_with("--");
        if text.lines().find(|line| !is_note(line)).is_some_and(|line| line.trim_start().starts_with("%run ")) {
            for rest in text.lines().filter_map(|line| line.trim_start().strip_prefix("%run ")) {
                let name = rest.split('{').next().unwrap_or_default().trim().trim_matches(['"', '\'']);
                // With an option, it runs a file of code among the notebook's resources.
                let code = || Cell::Code("%run".into(), cell.clone());
                self.cells.push(if name.starts_with('-') { code() } else { Cell::Include(name.into(), cell.clone()) });
            }
        } else if SQL_LANGUAGES.contains(&language.as_str()) {
            self.cells.push(Cell::Sql(body));
        } else if let Some(statements) = literal_sql(&body).filter(|_| language.starts_with("py")) {
            self.cells.extend(statements.into_iter().map(Cell::Sql));
        } else if !["md", "markdown"].contains(&language.as_str()) && !body.text.lines().all(is_comment) {
            self.cells.push(Cell::Code(language, cell));
        }
    }

    fn from_lines(text: &str, prefix: &str) -> Self {
        let (mut sections, mut place) = (Vec::<(&str, Vec<(&str, usize)>)>::new(), 0);
        for line in text.split_inclusive('\n') {
            let marker = line.trim_end().strip_prefix(prefix).and_then(|rest| rest.strip_suffix(&"*".repeat(20)));
            let marker =
                marker.map(str::trim).filter(|it| ["CELL", "PARAMETERS CELL", "MARKDOWN", "METADATA"].contains(it));
            match (marker, sections.last_mut()) {
                (Some(marker), _) => sections.push((marker, Vec::new())),
                (None, Some((_, lines))) => lines.push((line, place)),
                (None, None) => {}
            }
            place += line.len();
        }
        let (magic, meta) = (format!("{prefix} MAGIC"), format!("{prefix} META"));
        let metadata = |at: usize| -> Value {
            let lines =
                sections.get(at).filter(|(marker, _)| *marker == "METADATA").map_or(&[][..], |(_, lines)| lines);
            let json: String = lines.iter().filter_map(|(line, _)| line.strip_prefix(&meta)).collect();
            serde_json::from_str(&json).unwrap_or_default()
        };
        let mut notebook = Self { lakehouse: lakehouse_in(&metadata(0)), cells: Vec::new() };
        for (at, (_, lines)) in sections.iter().enumerate().filter(|(_, (marker, _))| marker.ends_with("CELL")) {
            let (mut cell, own) = (Excerpt::default(), metadata(at + 1));
            for (line, place) in lines {
                let code = line.strip_prefix(&magic).map_or(*line, |code| code.strip_prefix(' ').unwrap_or(code));
                cell.push(code, place + line.len() - code.len());
            }
            let default = match prefix {
                "--" => "sql",
                "#" => "python",
                _ => "scala",
            };
            if own["frozen"] != true {
                notebook.add(cell, own["language"].as_str().unwrap_or(default));
            }
        }
        notebook
    }

    fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Document<'a> {
            #[serde(borrow)]
            cells: Vec<JsonCell<'a>>,
            #[serde(default)]
            metadata: Value,
        }
        #[derive(Deserialize)]
        struct JsonCell<'a> {
            cell_type: String,
            #[serde(borrow)]
            source: &'a RawValue,
            #[serde(default)]
            metadata: Value,
        }
        let malformed = |error| Error::new("MLV_BAD_NOTEBOOK", format!("It is not a notebook in nbformat 4: {error}."));
        let Document { cells, metadata } =
            serde_json::from_str(text.trim_start_matches('\u{FEFF}')).map_err(malformed)?;
        let mut notebook = Self { lakehouse: lakehouse_in(&metadata), cells: Vec::new() };
        let default = language_in(&metadata).or(metadata["language_info"]["name"].as_str()).unwrap_or("python");
        for JsonCell { source, metadata, .. } in cells.into_iter().filter(|cell| cell.cell_type == "code") {
            let mut cell = Excerpt::default();
            for line in serde_json::from_str(source.get()).unwrap_or_else(|_| vec![source]) {
                let (raw, mut done): (&str, _) = (RawValue::get(line), 1);
                for c in serde_json::from_str::<String>(raw).map_err(malformed)?.chars() {
                    cell.push(c.encode_utf8(&mut [0; 4]), raw.as_ptr().addr() - text.as_ptr().addr() + done);
                    done += match &raw.as_bytes()[done..] {
                        [b'\\', b'u', ..] => 6 * c.len_utf16(),
                        [b'\\', ..] => 2,
                        _ => c.len_utf8(),
                    };
                }
            }
            if metadata["frozen"] != true && metadata["run_control"]["frozen"] != true {
                notebook.add(cell, language_in(&metadata).unwrap_or(default));
            }
        }
        Ok(notebook)
    }
}

fn language_in(metadata: &Value) -> Option<&str> {
    metadata["microsoft"]["language"].as_str()
}

fn lakehouse_in(metadata: &Value) -> Option<String> {
    metadata["dependencies"]["lakehouse"]["default_lakehouse_name"]
        .as_str()
        .filter(|name| !name.is_empty())
        .map(Into::into)
}

/// The texts of a cell that only calls `spark.sql` on strings in which Python would change nothing.
fn literal_sql(cell: &Excerpt) -> Option<Vec<Excerpt>> {
    let (mut rest, mut found) = (cell.text.trim_start(), Vec::new());
    while !rest.is_empty() {
        if rest.starts_with('#') {
            rest = rest.split_once('\n').map_or("", |(_, after)| after.trim_start());
            continue;
        }
        let argument = rest.strip_prefix("spark.sql(")?.trim_start();
        let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| argument.starts_with(quote))?;
        let (sql, after) = argument[quote.len()..].split_once(quote).filter(|(sql, _)| !sql.contains('\\'))?;
        let start = cell.text.len() - argument.len() + quote.len();
        found.push(cell.slice(start, start + sql.len()));
        rest = after.trim_start().strip_prefix(')')?.trim_start_matches(';').trim_start();
    }
    Some(found)
}

/// The views that code defines, by decorator or in SQL. A name that it computes is `None`.
pub(super) fn views_in_code(code: &str) -> Vec<Option<String>> {
    let name = |text: &str| mlv_spark::parse_name(text).ok().map(|name| name.to_string());
    let decorated = code.split("materialized_lake_view(").skip(1).map(|call| {
        let call = call.split("\ndef ").next()?;
        let argument = call.split_once("name=").or(call.split_once("name =")).map_or(call, |(_, value)| value);
        name(argument.trim_start().strip_prefix(['"', '\''])?.split(['"', '\'']).next()?)
    });
    // A word that touches a quote is no name, since code may add to it.
    let lower = code.to_lowercase().replace("\\n", " ").replace(['\\', '('], " ");
    let bare = |word: &'_ str| {
        word.trim_start_matches("f\"").trim_start_matches("f'").trim_matches(['"', '\'', '+']).to_owned()
    };
    let (written, words): (Vec<&str>, Vec<String>) =
        lower.split_whitespace().map(|it| (it, bare(it))).filter(|(_, it)| !it.is_empty()).unzip();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let is_verb = |at: &usize| words[*at].ends_with("create") || words[*at] == "replace";
    let created = (0..words.len()).filter(is_verb).filter_map(|at| {
        let rest = words[at + 1..]
            .strip_prefix(&["materialized", "lake"])
            .unwrap_or(&words[at + 1..])
            .strip_prefix(&["view"])?;
        let rest = rest.strip_prefix(&["if", "not", "exists"]).unwrap_or(rest);
        Some(written.get(words.len() - rest.len()).copied().and_then(name))
    });
    decorated.chain(created).collect()
}
