//! Files read where they are, as in ``parquet.`Files/trips` ``.

use super::options::Options;
use super::source::FileSource;
use crate::error::{Result, bail};
use crate::job::Job;
use datafusion::catalog::TableProvider;
use mlv_spark::Context;
use mlv_spark::ast::{CopyInto, Ident, Name};
use std::sync::Arc;

/// They are read as `COPY INTO` reads them when it is given no option.
pub(crate) async fn provider(job: &Job, format: &str, path: &str, context: &Context) -> Result<Arc<dyn TableProvider>> {
    let word = |value: &str| Ident { value: value.to_owned(), span: Default::default() };
    let copy = CopyInto {
        table: Name { parts: Vec::new(), span: Default::default() },
        select: None,
        source: word(path),
        format: word(format),
        files: Vec::new(),
        pattern: None,
        format_options: Vec::new(),
        copy_options: Vec::new(),
    };
    let options = Arc::new(Options::parse(&copy, &context.settings)?);
    let files = super::files::select(job, &copy, &options).await?;
    match FileSource::open(job, files, options, None).await? {
        Some(source) => Ok(Arc::new(source)),
        None => bail!("UNABLE_TO_INFER_SCHEMA", "The files there are empty."),
    }
}
