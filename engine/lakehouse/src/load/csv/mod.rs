//! CSV as people save it. A row that has no one reading fails the load, unless a lenient mode was asked for.

mod layout;
mod records;
mod text;

use super::options::{CsvOptions, Mode, Options};
use super::text_values::{AMBIGUOUS_DATE, ColumnReader, unread_rows};
use crate::error::{Error, Result};
use crate::execution::BATCH_ROWS;
use crate::statements::counted;
use arrow::array::{ArrayRef, BooleanArray, StringViewArray, StringViewBuilder};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use layout::Layout;
use mlv_spark::Type;
use object_store::{ObjectMeta, ObjectStore};
use records::{Record, Scan};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use text::Text;

const SAMPLE_BYTES: usize = 128 << 10;
const MAX_BATCH_BYTES: usize = 16 << 20;
const MALFORMED: &str = "MALFORMED_RECORD_IN_PARSING";
const LENIENT_MODES: &str = "'mode' = 'PERMISSIVE' loads such rows with NULLs, and 'DROPMALFORMED' leaves them out.";

#[derive(Debug, Clone)]
pub(super) struct CsvFile {
    store: Arc<dyn ObjectStore>,
    meta: ObjectMeta,
    options: CsvOptions,
    layout: Layout,
}

/// What the lenient modes let through.
#[derive(Debug, Default)]
pub(super) struct Leniency {
    dropped: AtomicU64,
    patched: AtomicU64,
}

pub(super) struct TextBatch {
    pub columns: Vec<StringViewArray>,
    /// The line that each row starts on.
    lines: Vec<usize>,
}

impl Leniency {
    pub fn notices(&self) -> impl Iterator<Item = String> {
        let counts = [(&self.dropped, "Left out"), (&self.patched, "Given NULLs or cut short")];
        let counts = counts.map(|(count, verb)| (count.load(Ordering::Relaxed), verb));
        counts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, verb)| format!("{verb}: {}.", counted(count, "malformed row")))
    }

    fn count(&self, mode: Mode, rows: usize) {
        let counter = if mode == Mode::DropMalformed { &self.dropped } else { &self.patched };
        counter.fetch_add(rows as u64, Ordering::Relaxed);
    }
}

impl CsvFile {
    /// `expected` are the table's column names in lower case. `None` if the file holds only blank lines.
    pub async fn open(
        store: Arc<dyn ObjectStore>,
        meta: ObjectMeta,
        options: &CsvOptions,
        expected: &[String],
    ) -> Result<Option<Self>> {
        let mut text = Text::new(store.clone(), meta.clone(), options.encoding);
        let mut wanted = SAMPLE_BYTES;
        loop {
            text.fill(wanted).await?;
            let layout = Layout::find(text.rest(), text.is_complete(), options, expected)
                .map_err(|error| error.within(&meta.location))?;
            if layout.is_some() || text.is_complete() {
                return Ok(layout.map(|layout| Self { store, meta, options: options.clone(), layout }));
            }
            wanted *= 4;
        }
    }

    pub fn names(&self) -> &[String] {
        &self.layout.names
    }

    pub fn note(&self) -> Option<String> {
        Some(format!("{}: {}", self.meta.location, self.layout.note.as_ref()?))
    }

    pub fn texts(&self, leniency: Arc<Leniency>) -> BoxStream<'static, Result<TextBatch>> {
        let text = Text::new(self.store.clone(), self.meta.clone(), self.options.encoding);
        let reader = RowReader { file: self.clone(), text, is_in_body: false, leniency };
        let next = |mut reader: RowReader| async move { Ok(reader.batch().await?.map(|batch| (batch, reader))) };
        futures::stream::try_unfold(reader, next).boxed()
    }

    pub fn values(
        &self,
        types: Vec<Type>,
        options: Arc<Options>,
        leniency: Arc<Leniency>,
    ) -> BoxStream<'static, Result<Vec<ArrayRef>>> {
        let (file, readers) = (Arc::new(self.clone()), types.into_iter().map(ColumnReader::new).collect::<Vec<_>>());
        let batches = self.texts(leniency.clone());
        let next = move |(mut batches, mut readers): (BoxStream<'static, Result<TextBatch>>, Vec<ColumnReader>)| {
            let (file, options, leniency) = (file.clone(), options.clone(), leniency.clone());
            async move {
                let Some(batch) = batches.try_next().await? else { return Ok(None) };
                let mut values = file.convert(&batch, &mut readers, &options, &leniency);
                if values.as_ref().is_err_and(|error| error.is(AMBIGUOUS_DATE)) {
                    file.learn_date_orders(&mut readers, &options).await?;
                    values = file.convert(&batch, &mut readers, &options, &leniency);
                }
                Ok(Some((values?, (batches, readers))))
            }
        };
        futures::stream::try_unfold((batches, readers), next).boxed()
    }

    /// Shows the readers all of the file's dates, since a late one may tell day from month.
    async fn learn_date_orders(&self, readers: &mut [ColumnReader], options: &Options) -> Result<()> {
        let mut batches = self.texts(Arc::default());
        while let Some(batch) = batches.try_next().await? {
            for (texts, reader) in batch.columns.iter().zip(readers.iter_mut()) {
                if reader.ty.is_datetime() {
                    reader.read(texts, &options.text).ok();
                }
            }
        }
        Ok(())
    }

    fn convert(
        &self,
        batch: &TextBatch,
        readers: &mut [ColumnReader],
        options: &Options,
        leniency: &Leniency,
    ) -> Result<Vec<ArrayRef>> {
        let (path, mode) = (&self.meta.location, self.options.mode);
        let (mut columns, mut is_whole) = (Vec::new(), vec![true; batch.lines.len()]);
        for ((texts, reader), name) in batch.columns.iter().zip(readers).zip(self.names()) {
            let values = reader
                .read(texts, &options.text)
                .map_err(|error| error.within(format_args!("{path}, column `{name}`")))?;
            for row in unread_rows(texts, &values) {
                if mode == Mode::FailFast {
                    let value: String = texts.value(row).chars().take(80).collect();
                    let message = format!(
                        "{path}, line {}, column `{name}`: '{value}' cannot be read as {}.",
                        batch.lines[row],
                        reader.ty.sql()
                    );
                    return Err(
                        Error::new(MALFORMED, message).with_help(format!("{} {LENIENT_MODES}", reader.advice()))
                    );
                }
                is_whole[row] = false;
            }
            columns.push(values);
        }
        leniency.count(mode, is_whole.iter().filter(|is_whole| !**is_whole).count());
        if mode != Mode::DropMalformed {
            return Ok(columns);
        }
        let kept = BooleanArray::from(is_whole);
        columns.iter().map(|column| Ok(arrow::compute::filter(column, &kept)?)).collect()
    }
}

struct RowReader {
    file: CsvFile,
    text: Text,
    is_in_body: bool,
    leniency: Arc<Leniency>,
}

impl RowReader {
    async fn batch(&mut self) -> Result<Option<TextBatch>> {
        if !std::mem::replace(&mut self.is_in_body, true) {
            self.text.fill(self.file.layout.body_start).await?;
            self.text.consume(self.file.layout.body_start);
        }
        let mut builders: Vec<_> = self.file.names().iter().map(|_| StringViewBuilder::new()).collect();
        let (mut record, mut lines, mut bytes) = (Record::default(), Vec::new(), 0);
        while lines.len() < BATCH_ROWS && bytes < MAX_BATCH_BYTES {
            let Layout { dialect, names, .. } = &self.file.layout;
            let (length, problem) =
                match dialect.scan(self.text.rest(), self.text.is_complete(), Some(names.len()), &mut record) {
                    Scan::Whole(length) => (length, None),
                    Scan::Broken(length, problem) => (length, Some(problem)),
                    Scan::Unfinished if self.text.is_complete() => break,
                    Scan::Unfinished => {
                        self.text.read_on().await?;
                        continue;
                    }
                };
            if self.admits(&record, problem)? {
                builders.iter_mut().enumerate().for_each(|(at, builder)| builder.append_option(self.cell(&record, at)));
                lines.push(self.text.line());
                bytes += length + 16 * builders.len();
            }
            self.text.consume(length);
        }
        Ok((!lines.is_empty())
            .then(|| TextBatch { columns: builders.iter_mut().map(StringViewBuilder::finish).collect(), lines }))
    }

    fn admits(&self, record: &Record, quote_problem: Option<&str>) -> Result<bool> {
        let (width, mode) = (self.file.names().len(), self.file.options.mode);
        let fail = |problem: String, help: String| {
            Err(Error::new(MALFORMED, format!("{}, line {}: {problem}", self.file.meta.location, self.text.line()))
                .with_help(help))
        };
        match quote_problem {
            None if record.is_blank() => return Ok(false),
            None if record.fits(width) => return Ok(true),
            None if mode == Mode::FailFast => {
                let title =
                    if self.text.line() <= 10 { " If lines stand above the header, set 'skipRows'." } else { "" };
                let help = format!(
                    "A value that holds the separator must be in quotes.{title} In FORMAT_OPTIONS, {LENIENT_MODES}"
                );
                return fail(
                    format!("The row has {}, where the first has {width}.", counted(record.len() as u64, "field")),
                    help,
                );
            }
            Some(problem) if mode != Mode::DropMalformed => {
                return fail(
                    problem.to_owned(),
                    "A quote inside quotes must be doubled. If quotes are plain text here, set 'quote' = ''.".into(),
                );
            }
            _ => self.leniency.count(mode, 1),
        }
        Ok(mode == Mode::Permissive)
    }

    fn cell<'r>(&self, record: &'r Record, at: usize) -> Option<&'r str> {
        let (options, mut text) = (&self.file.options, record.get(at)?);
        text = if options.trim_start.unwrap_or(self.file.layout.is_spaced) { text.trim_start() } else { text };
        text = if options.trim_end { text.trim_end() } else { text };
        (!text.is_empty() && Some(text) != options.null_value.as_deref()).then_some(text)
    }
}
