//! How a view that ingests files follows its folder.

use super::LakeView;
use super::definition::Definition;
use crate::catalog::TableName;
use crate::error::{Result, bail};
use crate::job::Job;
use crate::load::Folder;
use crate::planning::Version;
use crate::write::Target;
use mlv_spark::ast::ParsedQuery;
use mlv_spark::{Plan, Resolver};
use std::collections::BTreeMap;

/// The folder as a view's plan will read it.
pub(crate) struct Intake {
    pub folder: Folder,
    pub name: TableName,
    pub version: Version,
    /// `APPEND_ONLY`: files are recorded as they are loaded.
    pub keeps_records: bool,
    /// The view as it stands, if the folder holds only the files to add to it.
    pub appends_to: Option<Target>,
    pub is_fixed: bool,
}

fn mode(properties: &BTreeMap<String, String>, key: &str, choices: &[&'static str]) -> Result<&'static str> {
    let Some((_, value)) = properties.iter().find(|(held, _)| held.eq_ignore_ascii_case(key)) else {
        return Ok(choices[0]);
    };
    match choices.iter().find(|choice| choice.eq_ignore_ascii_case(value)) {
        Some(choice) => Ok(choice),
        None => bail!("MLV_INVALID_OPTION", "The property `{key}` takes {}, not '{value}'.", choices.join(" or ")),
    }
}

impl Definition {
    /// What lineage calls its folder.
    pub fn folder_name(&self, job: &Job) -> Option<TableName> {
        let (files, context) = (self.files.as_ref()?, self.query.context().ok()?);
        Some(TableName::of_files(files.get("format")?, &Folder::path(files, &job.lake.name, &context)))
    }
}

impl Intake {
    /// `None` for a view that ingests no files.
    pub async fn list(
        job: &Job,
        definition: &Definition,
        properties: &BTreeMap<String, String>,
    ) -> Result<Option<Self>> {
        let Some(options) = &definition.files else { return Ok(None) };
        let folder = Folder::list(job, options, &definition.query.context()?).await?;
        let refresh_mode = mode(properties, "refresh_mode", &["MIRROR", "APPEND_ONLY", "FULL"])?;
        Ok(Some(Self {
            name: definition.folder_name(job).ok_or_else(|| mlv_spark::Error::internal("the folder has no name"))?,
            version: Version { id: folder.fingerprint(), version: 0 },
            keeps_records: refresh_mode == "APPEND_ONLY" && !folder.is_one_file,
            appends_to: None,
            is_fixed: mode(properties, "schema_mode", &["DYNAMIC", "FIXED"])? == "FIXED",
            folder,
        }))
    }

    pub async fn of(job: &Job, view: &LakeView) -> Result<Option<Self>> {
        Self::list(job, &view.definition, &view.snapshot.metadata.configuration).await
    }

    pub fn plan(&mut self, job: &Job, resolver: &mut Resolver, query: &ParsedQuery) -> Result<Plan> {
        let plan = self.folder.plan(resolver, &query.query)?;
        if self.keeps_records && plan.combines_rows() {
            bail!(query.query.span => "MLV_INVALID_OPTION", "APPEND_ONLY sees each file once, so its query cannot group rows or use a window. Use MIRROR.");
        }
        let Some(view) = &mut self.appends_to else { return Ok(plan) };
        if self.is_fixed && plan.columns().len() != view.metadata.schema()?.fields.len() {
            bail!(
                "MLV_SCHEMA_MISMATCH",
                "The new files have other columns than the view, and its schema_mode is FIXED."
            );
        }
        self.folder.fit(job, resolver, plan, view)
    }

    /// Narrows it to what a refresh of the view must read, and says whether there is anything.
    pub async fn has_news_for(&mut self, view: &LakeView) -> Result<bool> {
        if !view.is_intact().await? {
            return Ok(true);
        } else if !self.keeps_records {
            return Ok(view.state.sources.get(&self.name.to_string()) != Some(&self.version));
        }
        self.appends_to = Some(Target::existing(view.name.clone(), view.snapshot.clone()));
        Ok(self.folder.leave_out_loaded(&view.snapshot))
    }
}
