//! The whole lake at a glance, for an explorer and for completion.

use super::{Object, TableName};
use crate::error::Result;
use crate::job::Job;
use crate::load;
use mlv_api::{Catalog, Column, FileEntry, ObjectKind, SchemaEntry, TableEntry};

pub(crate) async fn overview(job: &Job) -> Result<Catalog> {
    let mut schemas = Vec::new();
    for schema in job.pins.schemas().await? {
        let mut tables = Vec::new();
        for (name, object) in job.pins.all(Some(&schema)).await? {
            tables.push(entry(job, name, object).await);
        }
        schemas.push(SchemaEntry { name: schema, tables });
    }
    let files = job.lake.list(&load::FILES.into()).await?;
    let files = files.into_iter().map(|file| FileEntry { path: file.location.into(), size: file.size }).collect();
    let (lake, current_schema) = (job.lake.name.clone(), job.context.schema.clone());
    Ok(Catalog { lake, current_schema, simulated_time: job.lake.simulated_ms(), schemas, files })
}

async fn entry(job: &Job, name: TableName, object: Result<Object>) -> TableEntry {
    let (kind, rows, columns) = match &object {
        Ok(object) => match job.pins.rows_of(object).await {
            Ok(snapshot) => (object.kind(), snapshot.and_then(|table| table.row_count()), job.columns_of(object).await),
            Err(error) => (object.kind(), None, Err(error)),
        },
        Err(error) => (ObjectKind::Table, None, Err(error.clone())),
    };
    let problem = columns.as_ref().err().map(|error| error.0.message.clone());
    let columns =
        columns.into_iter().flatten().map(|column| Column { name: column.name, type_name: column.type_name }).collect();
    TableEntry { sql_name: name.to_string(), name: name.name, kind, columns, rows, problem }
}

impl Object {
    pub fn kind(&self) -> ObjectKind {
        match self {
            Self::View(_) => ObjectKind::View,
            Self::Shortcut(_) => ObjectKind::Shortcut,
            Self::Table(snapshot) if crate::views::is_lake_view(snapshot) => ObjectKind::MaterializedLakeView,
            Self::Table(_) => ObjectKind::Table,
        }
    }
}
