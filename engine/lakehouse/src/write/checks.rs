//! The conditions that every row written to a table must meet.

use crate::error::{Error, Result};
use crate::job::Job;
use crate::planning::Sources;
use arrow::array::RecordBatch;
use itertools::Itertools;
use mlv_api::CellFormat;
use mlv_delta::{Metadata, Schema};
use mlv_spark::ast::Condition;
use mlv_spark::{OutputColumn, RowTest, Settings, parse_expression, render_cells};

pub(crate) struct Checks {
    columns: Vec<OutputColumn>,
    settings: Settings,
    /// Each with an error class, and what to call it in a message.
    tests: Vec<(RowTest, &'static str, String)>,
}

pub(crate) fn columns_of(schema: &Schema) -> Vec<OutputColumn> {
    crate::rows::output_columns(&schema.logical)
}

impl Checks {
    pub fn none(job: &Job, metadata: &Metadata) -> Result<Self> {
        Ok(Self {
            columns: columns_of(&*metadata.schema()?),
            settings: job.context.settings.clone(),
            tests: Vec::new(),
        })
    }

    /// The table's `CHECK` constraints and invariants.
    pub fn of(job: &Job, metadata: &Metadata) -> Result<Self> {
        let mut checks = Self::none(job, metadata)?;
        for (name, text) in metadata.constraints()? {
            let label = format!("the constraint `{name}` ({text})");
            let added = parse_expression(&text).map_err(Error::from).and_then(|expr| {
                checks.add(job, &Condition { expr, text }, "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES", label.clone())
            });
            added.map_err(|error| error.unplaced().within(format_args!("In {label}")))?;
        }
        Ok(checks)
    }

    pub fn add(&mut self, job: &Job, condition: &Condition, class: &'static str, label: String) -> Result<()> {
        let test = Sources::default().resolver(job, &job.context).row_test(&self.columns, &condition.expr)?;
        self.tests.push((test, class, label));
        Ok(())
    }

    /// `batch` starts with the table's columns.
    pub fn verify(&self, batch: &RecordBatch) -> Result<()> {
        for (test, class, label) in &self.tests {
            let Some(row) = test.first_failure(batch).map_err(|error| Error::from(error).unplaced())? else { continue };
            let value = |at: &usize| -> Result<String> {
                let OutputColumn { name, ty } = &self.columns[*at];
                let cell = render_cells(&batch.column(*at).slice(row, 1), ty, CellFormat::Text, &self.settings)?
                    .pop()
                    .flatten();
                Ok(format!("{name} = {}", cell.as_deref().unwrap_or("NULL").chars().take(80).collect::<String>()))
            };
            let values = test.columns.iter().map(value).collect::<Result<Vec<_>>>()?;
            let with = if values.is_empty() { String::new() } else { format!(" with {}", values.iter().join(", ")) };
            return Err(Error::new(class, format!("A row{with} breaks {label}.")));
        }
        Ok(())
    }
}
