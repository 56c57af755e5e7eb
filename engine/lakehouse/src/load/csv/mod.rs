//! CSV as people save it. A row that has no one reading fails the load, unless a lenient mode was asked for.

mod layout;
mod quick;
mod records;

use super::files::SourceFile;
use super::findings::{Findings, LENIENT_MODES, MALFORMED, Misfit};
use super::options::{CsvOptions, Mode, Options};
use super::text::{Chunk, Chunks, ColumnReader, Text, unread_rows};
use crate::error::{Error, Result};
use crate::statements::counted;
use arrow::array::{ArrayRef, StringViewArray, StringViewBuilder};
use layout::Layout;
use mlv_spark::BATCH_ROWS;
use quick::Marks;
use records::{Record, Scan};

const SAMPLE_BYTES: usize = 128 << 10;
/// Of the views of one batch's cells, so that a wide file has short batches.
const MAX_BATCH_CELLS: usize = 1 << 20;

#[derive(Debug, Clone)]
pub(super) struct CsvFile {
    file: SourceFile,
    options: CsvOptions,
    layout: Layout,
}

pub(super) struct TextBatch {
    pub columns: Vec<StringViewArray>,
    /// Where in the chunk each row starts.
    starts: Vec<usize>,
}

impl CsvFile {
    /// `expected` are the table's column names in lower case. `None` if the file holds only blank lines.
    pub async fn open(file: &SourceFile, options: &Options, expected: &[String]) -> Result<Option<Self>> {
        let (mut text, mut wanted) = (Text::new(file, options.encoding)?, SAMPLE_BYTES);
        loop {
            text.fill(wanted).await?;
            let layout = Layout::find(text.rest(), text.is_complete(), &options.csv, expected)
                .map_err(|error| error.within(&file.name))?;
            if layout.is_some() || text.is_complete() {
                return Ok(layout.map(|layout| Self { file: file.clone(), options: options.csv.clone(), layout }));
            }
            wanted *= 2;
        }
    }

    pub fn names(&self) -> &[String] {
        &self.layout.names
    }

    pub fn rename(&mut self, names: &[String]) {
        self.layout.names = names.to_vec();
    }

    pub fn noting(mut self, note: Option<String>) -> Self {
        self.layout.note = note.into_iter().chain(self.layout.note).reduce(|first, second| format!("{first} {second}"));
        self
    }

    pub fn note(&self) -> Option<String> {
        Some(format!("{}: {}", self.file.name, self.layout.note.as_ref()?))
    }

    pub fn chunks(&self, options: &Options) -> Result<Chunks> {
        let (dialect, width) = (self.layout.dialect.clone(), self.names().len());
        let boundary = move |text: &str, is_complete: bool| {
            Ok(if is_complete { text.len() } else { dialect.whole_records(text, width) })
        };
        Ok(Text::new(&self.file, options.encoding)?.cut(self.layout.body_start, Box::new(boundary)))
    }

    pub fn texts(&self, chunk: &Chunk, mode: Mode, findings: &Findings) -> Result<Vec<TextBatch>> {
        let (text, dialect, width) = (chunk.text.as_str(), &self.layout.dialect, self.names().len());
        if self.options.separator.is_none() && dialect.separator != "," {
            findings.needs("sep", &dialect.separator);
        }
        let (mut marks, mut fields, mut record) = (Marks::new(text, dialect), Vec::new(), Record::default());
        let (mut batches, mut at, mut spans_lines, mut doubles_quotes) = (Vec::new(), 0, false, false);
        let batch_rows = BATCH_ROWS.min(MAX_BATCH_CELLS / width.max(1));
        let is_plain = !self.options.trim_start.unwrap_or(self.layout.is_spaced)
            && !self.options.trim_end
            && self.options.null_value.is_none();
        while at < text.len() {
            let capacity = batch_rows.min((text.len() - at) / width.max(1) + 1);
            let mut builders: Vec<_> = (0..width).map(|_| StringViewBuilder::with_capacity(capacity)).collect();
            let mut starts = Vec::with_capacity(capacity);
            while at < text.len() && starts.len() < batch_rows {
                let quick = marks.as_mut().and_then(|marks| marks.record(at, &mut fields));
                if let Some(end) = quick.filter(|_| {
                    fields.len() == width && fields.iter().any(|field| !text[field.clone()].trim_start().is_empty())
                }) {
                    for (builder, field) in builders.iter_mut().zip(&fields) {
                        let cell = &text[field.clone()];
                        builder.append_option(if is_plain && !cell.is_empty() { Some(cell) } else { self.cell(cell) });
                    }
                    starts.push(std::mem::replace(&mut at, end));
                    continue;
                }
                let (length, problem) = match dialect.scan(&text[at..], true, Some(width), &mut record) {
                    Scan::Whole(length) => (length, None),
                    Scan::Broken(length, problem) => (length, Some(problem)),
                    Scan::Unfinished => (text.len() - at, Some("A quote is never closed.")),
                };
                let is_short = problem.is_none() && self.leaves_off_last_fields(&record, &text[at..], length);
                findings.short_rows.fetch_add(is_short.into(), std::sync::atomic::Ordering::Relaxed);
                if is_short
                    || self
                        .admits(&record, problem, mode, findings)
                        .map_err(|error| error.within(format_args!("{}, line {}", self.file.name, chunk.line_at(at))))?
                {
                    builders.iter_mut().enumerate().for_each(|(at, builder)| {
                        builder.append_option(record.get(at).and_then(|cell| self.cell(cell)))
                    });
                    starts.push(at);
                    spans_lines |= record.cells().any(|cell| cell.contains(['\n', '\r']));
                    doubles_quotes |= record
                        .cells()
                        .any(|cell| cell.contains('"') && text[at..at + length].contains(&cell.replace('"', "\"\"")));
                }
                at += length;
                marks = marks.map(|marks| marks.from(at));
            }
            batches.push(TextBatch { columns: builders.iter_mut().map(StringViewBuilder::finish).collect(), starts });
        }
        let needs = [
            ("multiLine", "true", spans_lines && !self.options.multi_line),
            ("escape", "\"", doubles_quotes && self.options.escape.is_none()),
        ];
        needs.into_iter().filter(|(.., is_needed)| *is_needed).for_each(|(key, value, _)| findings.needs(key, value));
        Ok(batches)
    }

    pub fn values(
        &self,
        chunk: &Chunk,
        batch: &TextBatch,
        readers: &[ColumnReader],
        options: &Options,
        findings: &Findings,
    ) -> Result<Vec<ArrayRef>> {
        let (path, mut columns, mut misfits) = (&self.file.name, Vec::new(), Vec::new());
        for ((texts, reader), name) in batch.columns.iter().zip(readers).zip(self.names()) {
            let values = reader
                .read(texts, &options.text)
                .map_err(|error| error.within(format_args!("{path}, column `{name}`")))?;
            let misfit = |row| Misfit {
                row,
                column: name.clone(),
                value: texts.value(row).into(),
                expected: reader.ty.sql(),
                advice: reader.advice(),
            };
            misfits.extend(unread_rows(texts, &values).map(misfit));
            columns.push(values);
        }
        findings
            .settle(options.mode, columns, misfits, |row| format!("{path}, line {}", chunk.line_at(batch.starts[row])))
    }

    /// Some writers end a row at its last value. That is told from a footer by its length, from a file that was
    /// cut short by its line break, and from a row that is broken over two lines by the next. `text` starts with it.
    fn leaves_off_last_fields(&self, record: &Record, text: &str, length: usize) -> bool {
        let (width, mut next) = (self.names().len(), Record::default());
        let is_most = record.len() < width && record.len() * 2 > width && !record.is_blank();
        self.options.allows_short_rows && is_most && text[..length].ends_with(['\n', '\r']) && {
            self.layout.dialect.scan(&text[length..], true, None, &mut next);
            record.len() + next.len() != width + 1
        }
    }

    fn admits(&self, record: &Record, quote_problem: Option<&str>, mode: Mode, findings: &Findings) -> Result<bool> {
        let width = self.names().len();
        match quote_problem {
            None if record.is_blank() => return Ok(false),
            None if record.fits(width) => return Ok(true),
            None if mode == Mode::FailFast => {
                let problem =
                    format!("The row has {}, where the first has {width}.", counted(record.len() as u64, "field"));
                let help = format!(
                    "A value that holds the separator must be in quotes. If lines stand above the header, set 'skipRows'. In FORMAT_OPTIONS, {LENIENT_MODES}"
                );
                return Err(Error::new(MALFORMED, problem).with_help(help));
            }
            Some(problem) if mode != Mode::DropMalformed => {
                let help = "A quote inside quotes must be doubled. If quotes are plain text here, set 'quote' = ''.";
                return Err(Error::new(MALFORMED, problem).with_help(help));
            }
            _ => findings.count(mode, 1),
        }
        Ok(mode == Mode::Permissive)
    }

    fn cell<'t>(&self, mut text: &'t str) -> Option<&'t str> {
        let options = &self.options;
        text = if options.trim_start.unwrap_or(self.layout.is_spaced) { text.trim_start() } else { text };
        text = if options.trim_end { text.trim_end() } else { text };
        (!text.is_empty() && Some(text) != options.null_value.as_deref()).then_some(text)
    }
}
