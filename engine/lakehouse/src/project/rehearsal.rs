//! Goes through statements without running them. What they would make is imagined: an empty table in memory, which
//! only the rehearsal's own pins know of. So it needs no rows and changes nothing.

use super::items::Item;
use super::order::Role;
use crate::catalog::{Object, TableName, schema_name};
use crate::error::{Error, Result};
use crate::job::{Job, Session};
use crate::planning::Sources;
use crate::statements::{self, Claim};
use crate::views::{self, Definitions, LakeView, Recipe};
use mlv_api::{Finding, Lint, ObjectKind, Severity};
use mlv_spark::ast::{Alteration, CreateTable, IfExists, Name, Statement};
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// A source is yet to be loaded, which is no mistake in what reads it.
const NOT_READY: [&str; 3] = ["DELTA_READ_TABLE_WITHOUT_COLUMNS", "PATH_NOT_FOUND", "UNABLE_TO_INFER_SCHEMA"];

pub(super) struct Rehearsal {
    pub job: Job,
    real: Job,
    /// Otherwise it is of an editor's script.
    is_project: bool,
    /// Names whose columns cannot be known. What reads them is not checked.
    pub unknown: HashSet<TableName>,
    /// The files in which a script or a variable has come before, so that a name that is not found may well be there.
    blind: HashSet<String>,
    /// The stored names whose columns change or go, each with the place of the statement that does it.
    reshaped: HashMap<TableName, Finding>,
    defined: HashSet<TableName>,
    pub findings: Vec<Finding>,
}

impl Rehearsal {
    pub fn new(real: &Job, is_project: bool) -> Self {
        let session = real.session.lock();
        let session = Session { context: session.context.clone(), temporary_views: session.temporary_views.clone() };
        let job = Job { session: Arc::new(Mutex::new(session)), listener: Arc::new(drop), ..real.repinned() };
        let (unknown, reshaped, defined, findings) = Default::default();
        Self { job, real: real.clone(), is_project, unknown, blind: HashSet::new(), reshaped, defined, findings }
    }

    /// Gives the plan of a lake view that the statement defines. Only a cancel is an error.
    pub async fn take(&mut self, item: &Item) -> Result<Option<Recipe>> {
        self.job.pace().await?;
        let (job, role) = (item.job(&self.job), Role::of(&self.job, item));
        // A half-typed address must not be fetched.
        let is_unknown =
            |name: &TableName| self.unknown.contains(name) || (!self.is_project && name.name.contains("://"));
        let outcome = match &item.statement {
            Ok(_) if role.reads.iter().any(is_unknown) => None,
            Ok(statement) => Some(Box::pin(self.statement(&job, item, statement)).await),
            Err(error) => Some(Err(error.clone())),
        };
        self.defined.extend(role.target.clone().filter(|_| role.creates));
        let error = match outcome {
            Some(Ok(recipe)) => return Ok(recipe),
            Some(Err(error)) => Some(error),
            None => None,
        };
        self.unknown.extend(role.target.filter(|name| role.creates && !name.name.is_empty()));
        match error {
            Some(error) if error.is(Error::CANCELED) => return Err(error),
            Some(error)
                if self.blind.contains(&item.file)
                    && !(self.is_project && role.creates)
                    && !error.is("PARSE_SYNTAX_ERROR") => {}
            Some(error) if NOT_READY.iter().any(|class| error.is(class)) => {
                let error = error.within("It cannot be checked yet");
                self.findings.extend(self.is_project.then(|| item.finding(Severity::Warning, error)));
            }
            error => self.findings.extend(error.map(|error| item.finding(Severity::Error, error))),
        }
        Ok(None)
    }

    /// A taken name is no mistake: files say what there should be, and a script may have been run already.
    async fn claim(&self, job: &Job, name: &Name, kind: ObjectKind, if_exists: IfExists) -> Result<Option<TableName>> {
        let stored = self.real.pins.get(&job.qualify(name)?).await?.map(|object| object.kind());
        let is_source = |kind| matches!(kind, ObjectKind::Table | ObjectKind::Shortcut);
        if let Some(stored) =
            stored.filter(|it| self.is_project && *it != kind && !(kind == ObjectKind::Table && is_source(*it)))
        {
            let error = statements::wrong_kind(&job.qualify(name)?, stored, kind).within("In the lake");
            return Err(error.with_help("Drop it there first, or choose another name.").at(name.span));
        }
        let if_exists = match kind {
            _ if !self.is_project && if_exists != IfExists::Fail => if_exists,
            ObjectKind::Table => IfExists::Skip,
            _ => IfExists::Replace,
        };
        Ok(match job.claim(name, kind, if_exists).await? {
            Claim::Free(name) | Claim::Replacing(name, _) => Some(name),
            Claim::Taken(_) => None,
        })
    }

    async fn statement(&mut self, job: &Job, item: &Item, statement: &Statement) -> Result<Option<Recipe>> {
        match statement {
            Statement::Query(query) | Statement::Explain(query) | Statement::DescribeQuery(query) => {
                job.plan(query).await?;
            }
            Statement::Insert(insert) => drop((job.writable(&insert.table).await?, job.plan(&insert.query).await?)),
            Statement::Change(change) => drop(job.writable(&change.table).await?),
            Statement::CopyInto(copy) => {
                let target = job.writable(&copy.table).await?;
                let may_widen = copy.copy_options.iter().any(|it| it.key.value.eq_ignore_ascii_case("mergeSchema"));
                self.unknown.extend((may_widen && !self.is_project).then_some(target.name));
            }
            Statement::CreateSchema { name, .. } => {
                job.pins.imagine_schema(schema_name(name, &job.lake.name, &job.context)?).await?
            }
            Statement::DropSchema { name, cascade: true, .. } => {
                for (name, _) in job.pins.all(Some(&schema_name(name, &job.lake.name, &job.context)?)).await? {
                    self.put(item, name, None).await?;
                }
            }
            Statement::CreateTable(create) => {
                if let Some(name) = self.claim(job, &create.name, ObjectKind::Table, create.if_exists).await? {
                    let (target, _) = statements::table_of(job, name.clone(), None, create).await?;
                    self.put(item, name, Some(Object::Table(target.in_memory(job, None).await?))).await?;
                } else if self.is_project && create.query.is_none() {
                    let differs = difference_from_lake(job, create).await?;
                    self.findings.extend(differs.map(|warning| item.finding(Severity::Warning, warning)));
                }
            }
            Statement::CreateView(create) if create.temporary => {
                statements::execute(job, statement.clone()).await?;
            }
            Statement::CreateView(create) => {
                if let Some(name) = self.claim(job, &create.name, ObjectKind::View, create.if_exists).await? {
                    self.put(item, name, Some(Object::View(statements::view_of(job, create).await?.into()))).await?;
                }
            }
            Statement::CreateLakeView(create) => {
                let claimed = self.claim(job, &create.name, ObjectKind::MaterializedLakeView, create.if_exists);
                if let Some(name) = claimed.await? {
                    let (recipe, target) = views::prepare(job, name.clone(), None, create).await?;
                    self.put(item, name, Some(Object::Table(recipe.empty(job, target).await?))).await?;
                    return Ok(Some(recipe));
                }
            }
            Statement::CreateShortcut(create) if self.is_project => {
                if let Some(name) = self.claim(job, &create.name, ObjectKind::Shortcut, create.if_exists).await? {
                    self.put(item, name, Some(Object::Shortcut(statements::shortcut_of(job, create).await?.into())))
                        .await?;
                }
            }
            Statement::CreateShortcut(create) => _ = self.unknown.insert(job.qualify(&create.name)?),
            Statement::Drop { name, .. } if job.temporary_view(name).is_some() => {
                job.session.lock().temporary_views.remove(&name.parts[0].to_lowercase());
            }
            Statement::Drop { name, if_exists, .. } => {
                if !if_exists && !self.unknown.contains(&job.qualify(name)?) {
                    job.object(name).await?;
                }
                self.put(item, job.qualify(name)?, None).await?;
            }
            Statement::Rename { name, to, .. } => {
                let (name, object) = job.object(name).await?;
                let to = if let [only] = &to.parts[..] { TableName::new(&name.schema, only) } else { job.qualify(to)? };
                self.put(item, name, None).await?;
                self.put(item, to, Some(object)).await?;
            }
            // In a project it is how the table came to be what the lake has.
            Statement::Alter(name, alteration)
                if self.is_project
                    && !matches!(alteration, Alteration::SetProperties(_))
                    && self.real.pins.get(&job.qualify(name)?).await?.is_some() => {}
            Statement::Test(test) => {
                for name in test.given.iter().map(|(name, _)| name).chain(test.expectations.iter().map(|it| &it.view)) {
                    job.object(name).await?;
                }
            }
            Statement::Alter(name, alteration) => {
                let target = statements::altered(job, name, alteration).await?;
                self.put(item, target.name.clone(), Some(Object::Table(target.snapshot()?))).await?;
            }
            Statement::Script(_) | Statement::Declare(_) | Statement::Project(..) => {
                _ = self.blind.insert(item.file.clone())
            }
            _ => {}
        }
        Ok(None)
    }

    async fn put(&mut self, item: &Item, name: TableName, object: Option<Object>) -> Result<()> {
        let is_reshaped = match (self.real.pins.get(&name).await.ok().flatten(), &object) {
            (Some(Object::Table(old)), Some(Object::Table(new))) => old.schema.logical != new.schema.logical,
            (old, _) => old.is_some(),
        };
        if is_reshaped {
            self.reshaped.insert(name.clone(), item.finding(Severity::Warning, Error::new(Lint::BREAKS, "")));
        } else {
            self.reshaped.remove(&name);
        }
        self.unknown.remove(&name);
        self.job.pins.imagine(name, object).await
    }

    /// Warns of each stored view that refreshes now and would not afterwards, and gives their names.
    pub async fn warn_of_breaks(&mut self) -> Result<Vec<TableName>> {
        if self.reshaped.is_empty() {
            return Ok(Vec::new());
        }
        let (definitions, mut broken) = (Definitions::of(&self.job).await?, Vec::new());
        for (name, object) in definitions.upstream_first().into_iter().filter(|(name, _)| !self.defined.contains(name))
        {
            let sources = &definitions.reads[name];
            let cause = sources.iter().find_map(|source| self.reshaped.get(source)).cloned();
            let Some(mut cause) = cause.filter(|_| !sources.iter().any(|source| self.unknown.contains(source))) else {
                continue;
            };
            match replanned(&self.job, name, object).await {
                Ok(object) => {
                    self.job.pins.imagine(name.clone(), Some(object)).await?;
                    self.reshaped.entry(name.clone()).or_insert(cause);
                }
                Err(error) if replanned(&self.real, name, object).await.is_ok() => {
                    cause.diagnostic.message = format!("This breaks {name}: {}", error.0.message);
                    self.findings.push(cause);
                    broken.push(name.clone());
                }
                Err(_) => {}
            }
        }
        Ok(broken)
    }
}

async fn difference_from_lake(job: &Job, create: &CreateTable) -> Result<Option<Error>> {
    let (name, object) = job.object(&create.name).await?;
    let Some(table) = job.pins.rows_of(&object).await? else { return Ok(None) };
    let is_stored = |column: &&mlv_spark::ast::ColumnDefinition| {
        let mut fields = table.schema.logical.fields().iter();
        fields.any(|it| it.name().eq_ignore_ascii_case(&column.name.value) && *it.data_type() == column.ty.to_arrow())
    };
    let column = create.columns.iter().find(|column| !is_stored(column));
    let is_set = |property: &&mlv_spark::ast::Property| {
        let mut stored = table.metadata.configuration.iter();
        stored.any(|(key, value)| {
            key.eq_ignore_ascii_case(&property.key.value) && value.eq_ignore_ascii_case(&property.value)
        })
    };
    let lacking =
        column.map(|it| &it.name).or(create.options.properties.iter().find(|it| !is_set(it)).map(|it| &it.key));
    Ok(lacking.map(|word| {
        let message = format!("The lake's {name} differs in `{}`. It is used as it is there.", word.value);
        Error::new("MLV_TABLE_DIFFERS", message)
            .with_help("A table is never replaced. Change it with ALTER TABLE.")
            .at(word.span)
    }))
}

/// A view with the columns that its query now gives.
async fn replanned(job: &Job, name: &TableName, object: &Object) -> Result<Object> {
    if let Object::View(view) = object {
        let (query, context) = (view.query.parse()?, view.query.context()?);
        Sources::fetch(job, &query.tables, &context).await.resolver(job, &context).plan(&query.query)?;
        return Ok(object.clone());
    }
    let view = LakeView::require(job, name).await?;
    let recipe = Recipe::of(job, &view).await?;
    Ok(Object::Table(recipe.empty(job, recipe.target_for(job, &view)?).await?))
}
