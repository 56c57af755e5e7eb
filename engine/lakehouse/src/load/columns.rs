//! The columns of all a load's files together. They are matched by name, in any order and letter case.

use super::MAX_COLUMNS;
use super::contents::Contents;
use super::findings::Findings;
use super::fitting::keeps_values;
use super::json::{self, Shape};
use super::options::{Format, Options};
use super::source::{Files, Unit, distribute};
use super::text::Inference;
use crate::error::{Error, Result, bail};
use crate::job::Job;
use arrow::array::StringViewArray;
use mlv_spark::Type;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The table's types, by lower-case name. Text is read straight into them.
pub(super) type Declared = HashMap<String, Type>;

#[derive(Default)]
struct Found {
    name: String,
    /// What the files themselves say it is.
    stored: Option<Type>,
    inference: Inference,
}

#[derive(Default)]
struct Columns {
    found: Vec<Found>,
    positions: HashMap<String, usize>,
}

/// What one thread has learnt from the text that it read.
#[derive(Default)]
struct Seen {
    texts: HashMap<String, Inference>,
    shape: Shape,
}

struct Survey {
    job: Job,
    files: Files,
    options: Arc<Options>,
    declared: Declared,
    /// Only the start of each thread's share is read.
    is_quick: bool,
    has_skipped: AtomicBool,
}

/// Also says whether the answer rests on only some of the rows, which it may if `is_quick`.
pub(super) async fn find(
    job: &Job,
    files: &Files,
    options: &Arc<Options>,
    declared: &Declared,
    is_quick: bool,
) -> Result<(Vec<(String, Type)>, bool)> {
    let mut columns = Columns::default();
    for (file, contents) in files.iter() {
        if let Contents::Csv(csv) = contents {
            csv.names().iter().for_each(|name| _ = columns.entry(name));
        }
        let stored = contents
            .stored_columns()
            .and_then(|stored| stored.into_iter().flatten().try_for_each(|(name, ty)| columns.add_stored(&name, ty)));
        stored.map_err(|error| error.within(&file.name))?;
    }
    let (is_json, mut has_skipped) = (options.format == Format::Json, false);
    if is_json || (options.csv.infer_schema && columns.positions.keys().any(|name| !declared.contains_key(name))) {
        let survey = Survey {
            job: job.clone(),
            files: files.clone(),
            options: options.clone(),
            declared: declared.clone(),
            is_quick: is_quick && is_json && !options.drops_null_fields,
            has_skipped: false.into(),
        };
        let (survey, mut shape) = (Arc::new(survey), Shape::Null);
        let tasks: Vec<_> = distribute(files, options, job.lake.threads)?
            .into_iter()
            .map(|units| job.spawn(survey.clone().look(units)))
            .collect();
        for seen in futures::future::try_join_all(tasks).await? {
            seen.texts.into_iter().for_each(|(name, inference)| columns.entry(&name).inference.merge(inference));
            shape.merge(seen.shape);
        }
        // A table's columns are NULL where the rows lack them, so there is no need to know which they have.
        declared.keys().filter(|_| is_json).for_each(|name| _ = columns.entry(name));
        if options.drops_null_fields {
            shape.drop_null_fields();
        }
        shape
            .fields(options.primitives_as_string)
            .into_iter()
            .for_each(|(name, ty)| columns.entry(&name).stored = Some(ty));
        has_skipped = survey.has_skipped.load(Ordering::Relaxed);
    }
    for (name, value) in files.iter().flat_map(|(file, _)| &file.partition) {
        columns.entry(name).inference.see(&StringViewArray::from(vec![value.as_deref()]), &options.text)?;
    }
    if columns.found.len() > MAX_COLUMNS {
        bail!("MLV_LIMIT", "The files have over {MAX_COLUMNS} columns.");
    }
    let settled = |found: Found| {
        let ty = found.stored.or_else(|| declared.get(&found.name.to_lowercase()).cloned());
        (found.name, ty.unwrap_or_else(|| found.inference.conclusion()))
    };
    Ok((columns.found.into_iter().map(settled).collect(), has_skipped))
}

impl Survey {
    async fn look(self: Arc<Self>, units: Vec<Unit>) -> Result<Seen> {
        const QUICK_BYTES: usize = 1 << 20;
        let (mut seen, unheard, mut bytes) =
            (Seen { shape: Shape::ignoring(self.declared.keys()), ..Seen::default() }, Findings::default(), 0);
        for unit in units {
            let (file, contents) = &self.files[unit.file];
            let Some(chunks) = unit.chunks(&self.files, &self.options)? else { continue };
            while let Some(chunk) = chunks.next().await? {
                if self.is_quick && bytes > QUICK_BYTES {
                    self.has_skipped.store(true, Ordering::Relaxed);
                    return Ok(seen);
                }
                bytes += chunk.text.len();
                if let Contents::Csv(csv) = contents {
                    for batch in csv.texts(&chunk, self.options.mode, &unheard)? {
                        for (name, texts) in csv
                            .names()
                            .iter()
                            .zip(&batch.columns)
                            .filter(|(name, _)| !self.declared.contains_key(&name.to_lowercase()))
                        {
                            seen.texts.entry(name.clone()).or_default().see(texts, &self.options.text)?;
                        }
                    }
                } else {
                    for row in json::rows(file, &chunk, &self.options, &unheard) {
                        let (start, row) = row?;
                        seen.shape.see(&row, 0).map_err(|error| {
                            error.within(format_args!("{}, line {}", file.name, chunk.line_at(start)))
                        })?;
                    }
                }
                self.job.pace().await?;
            }
        }
        Ok(seen)
    }
}

impl Columns {
    fn entry(&mut self, name: &str) -> &mut Found {
        let at = *self.positions.entry(name.to_lowercase()).or_insert(self.found.len());
        if at == self.found.len() {
            self.found.push(Found { name: name.to_owned(), ..Found::default() });
        }
        &mut self.found[at]
    }

    fn add_stored(&mut self, name: &str, ty: Type) -> Result<()> {
        let stored = &mut self.entry(name).stored;
        let earlier = stored.take().unwrap_or(Type::Null);
        let clash = || {
            Error::new(
                "CANNOT_MERGE_SCHEMAS",
                format!("Column `{name}` is {} here and {} in an earlier file.", ty.sql(), earlier.sql()),
            )
        };
        *stored = Some(wider(&earlier, &ty).ok_or_else(clash)?);
        Ok(())
    }
}

fn wider(a: &Type, b: &Type) -> Option<Type> {
    match (a, b) {
        _ if a == b => return Some(a.clone()),
        (Type::Null, known) | (known, Type::Null) => return Some(known.clone()),
        (Type::Array(a), Type::Array(b)) => return wider(a, b).map(Type::array),
        (Type::Struct(a), Type::Struct(b)) => {
            let mut fields = Columns::default();
            a.iter().chain(b.iter()).try_for_each(|field| fields.add_stored(&field.name, field.ty.clone())).ok()?;
            return Some(Type::structure(
                fields.found.into_iter().map(|field| (field.name, field.stored.unwrap_or(Type::Null))),
            ));
        }
        _ => {}
    }
    let size = |ty: &Type| {
        (ty.to_arrow().primitive_width(), if let Type::Decimal(precision, _) = ty { *precision } else { 0 })
    };
    let (narrow, wide) = if size(a) <= size(b) { (a, b) } else { (b, a) };
    (narrow.is_numeric() && wide.is_numeric() && keeps_values(narrow, wide)).then(|| wide.clone())
}
