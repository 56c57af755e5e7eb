//! The lake as one statement or run sees it. Each name is read once, and keeps that version.

use super::{DEFAULT_SCHEMA, Lake, PlainView, Shortcut, TableName, in_parallel};
use crate::error::{Error, Result, bail};
use crate::scan::ReadLog;
use crate::system;
use crate::views::Handover;
use futures::StreamExt;
use mlv_delta::{Snapshot, Table};
use object_store::path::Path;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

const TABLES: &str = "Tables";

#[derive(Clone)]
pub(crate) enum Object {
    /// A table or a materialized lake view.
    Table(Arc<Snapshot>),
    View(Arc<PlainView>),
    Shortcut(Arc<Shortcut>),
}

pub(crate) struct Pins {
    lake: Arc<Lake>,
    index: Mutex<Option<Arc<Index>>>,
    objects: Mutex<HashMap<TableName, Result<Option<Object>>>>,
    /// The tables behind shortcuts, by address.
    followed: Mutex<HashMap<String, Arc<Snapshot>>>,
    pub reads: Arc<ReadLog>,
    /// The changes of the views that this run has refreshed, by where each lies.
    handovers: Mutex<HashMap<String, Handover>>,
}

/// The names in the lake. Other tools' folders may be in any letter case.
#[derive(Clone, Default)]
pub(super) struct Index {
    /// Each with its folder, if it has one.
    schemas: BTreeMap<String, Option<Path>>,
    folders: BTreeMap<TableName, Vec<Path>>,
    plain_views: BTreeSet<TableName>,
    shortcuts: BTreeSet<TableName>,
    imagined: BTreeSet<TableName>,
}

impl Index {
    async fn read(lake: &Lake) -> Result<Self> {
        lake.finish_moves().await?;
        let mut index = Self::default();
        index.schemas.insert(DEFAULT_SCHEMA.into(), None);
        let (top, schemas, views, shortcuts) = futures::try_join!(
            subfolders(lake, TABLES.into()),
            lake.record_names("schemas"),
            lake.record_names("views"),
            lake.record_names("shortcuts")
        )?;
        index.schemas.extend(schemas.into_iter().flatten().map(|schema| (schema, None)));
        let name = |parts: &Vec<String>| Some(TableName::new(parts.first()?, parts.get(1)?));
        index.plain_views.extend(views.iter().filter_map(name));
        index.shortcuts.extend(shortcuts.iter().filter_map(name));
        index.schemas.extend(index.plain_views.iter().chain(&index.shortcuts).map(|view| (view.schema.clone(), None)));
        let listings: Vec<_> = top.iter().map(|folder| subfolders(lake, folder.clone())).collect();
        for (folder, children) in top.iter().zip(in_parallel(listings).await) {
            let (children, name) = (children?, last_part(folder));
            // A lakehouse without schemas keeps its tables right under `Tables/`.
            if children.iter().any(|child| last_part(child) == "_delta_log") {
                index.folders.entry(TableName::new(DEFAULT_SCHEMA, name)).or_default().push(folder.clone());
                continue;
            }
            index.schemas.insert(name.to_lowercase(), Some(folder.clone()));
            for child in children {
                index.folders.entry(TableName::new(name, last_part(&child))).or_default().push(child);
            }
        }
        Ok(index)
    }

    fn names(&self) -> impl Iterator<Item = &TableName> {
        self.folders.keys().chain(&self.plain_views).chain(&self.shortcuts).chain(&self.imagined)
    }
}

async fn subfolders(lake: &Lake, folder: Path) -> Result<Vec<Path>> {
    let mut folders = lake.store.list_with_delimiter(Some(&folder)).await?.common_prefixes;
    folders.retain(|folder| !last_part(folder).starts_with('.'));
    Ok(folders)
}

fn no_table_at(path: &str) -> Error {
    let error = Error::new(
        "DELTA_MISSING_DELTA_TABLE",
        format!("There is no Delta table at '{path}': no _delta_log can be read there."),
    );
    if path.starts_with("http") {
        error.with_help("A host may hide files from a request that lacks its key. A browser hides them if the host sends no Access-Control-Allow-Origin header.")
    } else {
        error
    }
}

fn last_part(path: &Path) -> &str {
    path.filename().unwrap_or_default()
}

impl Pins {
    pub fn new(lake: Arc<Lake>) -> Self {
        Self {
            lake,
            index: Mutex::default(),
            objects: Mutex::default(),
            followed: Mutex::default(),
            reads: Arc::default(),
            handovers: Mutex::default(),
        }
    }

    async fn index(&self) -> Result<Arc<Index>> {
        if let Some(index) = self.index.lock().clone() {
            return Ok(index);
        }
        let index = Arc::new(Index::read(&self.lake).await?);
        *self.lake.last_index.lock() = Some(index.clone());
        Ok(self.index.lock().get_or_insert(index).clone())
    }

    /// Others that start from what these have seen or imagined.
    pub fn fork(&self) -> Self {
        let (index, objects) = (self.index.lock().clone().into(), self.objects.lock().clone().into());
        Self { index, objects, followed: self.followed.lock().clone().into(), ..Self::new(self.lake.clone()) }
    }

    async fn change_index(&self, change: impl FnOnce(&mut Index)) -> Result<()> {
        self.index().await?;
        self.index.lock().iter_mut().next().map(Arc::make_mut).map(change);
        Ok(())
    }

    /// Makes a name stand for something, or for nothing, to these pins alone.
    pub async fn imagine(&self, name: TableName, object: Option<Object>) -> Result<()> {
        self.objects.lock().insert(name.clone(), Ok(object));
        self.change_index(|index| _ = index.imagined.insert(name)).await
    }

    pub async fn imagine_schema(&self, schema: String) -> Result<()> {
        self.change_index(|index| _ = index.schemas.entry(schema).or_default()).await
    }

    /// Every name, and each schema's with no table.
    pub async fn names(&self) -> Result<HashSet<TableName>> {
        let index = self.index().await?;
        Ok(index.names().cloned().chain(index.schemas.keys().map(|schema| TableName::new(schema, ""))).collect())
    }

    pub async fn schemas(&self) -> Result<Vec<String>> {
        Ok(self.index().await?.schemas.keys().cloned().collect())
    }

    pub async fn require_schema(&self, schema: &str) -> Result<()> {
        let index = self.index().await?;
        if schema == system::SCHEMA || index.schemas.contains_key(schema) {
            return Ok(());
        }
        let error = Error::new("SCHEMA_NOT_FOUND", format!("There is no schema `{schema}`."));
        let error = error.with_help(format!("Make it with CREATE SCHEMA {}.", mlv_spark::quote_identifier(schema)));
        Err(error.suggesting(schema, index.schemas.keys().map(String::as_str)))
    }

    pub async fn get(&self, name: &TableName) -> Result<Option<Object>> {
        if let Some(pinned) = self.objects.lock().get(name) {
            return pinned.clone();
        }
        let object = match name.is_path() {
            _ if name.is_files() => Ok(None),
            true => self.at_path(&name.name, None).await.map(|snapshot| snapshot.map(Object::Table)),
            false => self.find(name).await,
        };
        self.objects.lock().entry(name.clone()).or_insert(object).clone()
    }

    /// What is still where it was last seen needs no listing, whose time grows with the lake.
    async fn find(&self, name: &TableName) -> Result<Option<Object>> {
        let earlier = self.lake.last_index.lock().clone().filter(|_| self.index.lock().is_none());
        if let Some(earlier) = earlier.filter(|earlier| earlier.folders.contains_key(name)) {
            self.lake.finish_moves().await?;
            if let Ok(Some(object)) = self.read(&earlier, name).await {
                return Ok(Some(object));
            }
        }
        self.read(&*self.index().await?, name).await
    }

    async fn at_path(&self, path: &str, secret: Option<&str>) -> Result<Option<Arc<Snapshot>>> {
        self.lake.load(&self.lake.table_in(self.lake.locate(path, secret.map(crate::storage::Key::Secret))?)).await
    }

    pub async fn follow(&self, shortcut: &Shortcut) -> Result<Arc<Snapshot>> {
        if let Some(pinned) = self.followed.lock().get(&shortcut.address) {
            return Ok(pinned.clone());
        }
        let snapshot = self
            .at_path(&shortcut.address, shortcut.secret.as_deref())
            .await?
            .ok_or_else(|| no_table_at(&shortcut.address))?;
        Ok(self.followed.lock().entry(shortcut.address.clone()).or_insert(snapshot).clone())
    }

    /// The Delta table that an object is or leads to, which a plain view has not.
    pub async fn rows_of(&self, object: &Object) -> Result<Option<Arc<Snapshot>>> {
        match object {
            Object::Table(snapshot) => Ok(Some(snapshot.clone())),
            Object::Shortcut(shortcut) => self.follow(shortcut).await.map(Some),
            Object::View(_) => Ok(None),
        }
    }

    async fn read(&self, index: &Index, name: &TableName) -> Result<Option<Object>> {
        let mut found = Vec::new();
        for folder in index.folders.get(name).into_iter().flatten() {
            let snapshot =
                self.lake.load(&self.lake.table(folder.clone())).await.map_err(|error| error.within(name))?;
            found.extend(snapshot.map(|snapshot| (folder.clone(), Object::Table(snapshot))));
        }
        if index.plain_views.contains(name) {
            let path = PlainView::path(name);
            found.extend(self.lake.read_record(&path).await?.map(|view| (path, Object::View(Arc::new(view)))));
        }
        if index.shortcuts.contains(name) {
            let path = Shortcut::path(name);
            found.extend(
                self.lake.read_record(&path).await?.map(|shortcut| (path, Object::Shortcut(Arc::new(shortcut)))),
            );
        }
        if let [(first, _), (second, _), ..] = &found[..] {
            bail!("MLV_AMBIGUOUS_TABLE", "{name} could be {first} or {second}. Rename one of them.");
        }
        Ok(found.pop().map(|(_, object)| object))
    }

    pub async fn require(&self, name: &TableName) -> Result<Object> {
        if let Some(object) = self.get(name).await? {
            return Ok(object);
        } else if name.is_files() {
            bail!("EXPECT_TABLE_NOT_FILES", "{name} names files, which can only be queried. This needs a Delta table.");
        } else if name.is_path() {
            return Err(no_table_at(&name.name));
        }
        let index = self.index().await?;
        let others = || index.names().filter(|other| *other != name);
        let error = Error::new("TABLE_OR_VIEW_NOT_FOUND", format!("There is no table or view {name}."));
        let namesake = others().find(|other| other.name == name.name);
        let in_schema = others().filter(|other| other.schema == name.schema).map(|other| other.name.as_str());
        let nearest = mlv_spark::nearest(&name.name, in_schema).map(|nearest| TableName::new(&name.schema, nearest));
        Err(match namesake.cloned().or(nearest) {
            Some(other) => error.with_help(format!("Did you mean {other}?")),
            None => error,
        })
    }

    /// Everything in a schema, or in all. One that cannot be read comes with the reason.
    pub async fn all(&self, schema: Option<&str>) -> Result<Vec<(TableName, Result<Object>)>> {
        let index = self.index().await?;
        let names = index.names().filter(|name| schema.is_none_or(|only| name.schema == only));
        let names: BTreeSet<&TableName> = names.collect();
        let reads: Vec<_> = names.iter().map(|name| self.get(name)).collect();
        let objects = names.into_iter().zip(in_parallel(reads).await);
        Ok(objects.filter_map(|(name, object)| Some((name.clone(), object.transpose()?))).collect())
    }

    /// Where a new table of this name goes.
    pub async fn new_table(&self, name: &TableName) -> Result<Table> {
        if name.is_path() {
            let table = self.lake.table_in(self.lake.locate(&name.name, None)?);
            // A vacuum would take the files that are there for the table's own leftovers.
            if table.store.list(Some(&table.root)).next().await.transpose()?.is_some() {
                bail!(
                    "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION",
                    "'{}' holds files already, and is not a Delta table.",
                    name.name
                );
            }
            return Ok(table);
        }
        let index = self.index().await?;
        let schema = index.schemas.get(&name.schema).cloned().flatten();
        let schema = schema.map_or_else(|| format!("{TABLES}/{}", name.schema), String::from);
        let root = Path::parse(format!("{schema}/{}", name.name)).map_err(object_store::Error::from)?;
        if index.folders.values().flatten().any(|table| root.prefix_matches(table) && root != *table) {
            bail!(
                "MLV_AMBIGUOUS_TABLE",
                "{schema} is a table's folder, so it cannot also hold the schema `{}`.",
                name.schema
            );
        }
        Ok(self.lake.table(root))
    }

    pub fn hand_over(&self, place: &str, handover: Handover) {
        self.handovers.lock().insert(place.into(), handover);
    }

    pub fn handed_over(&self, place: &str) -> Option<Handover> {
        self.handovers.lock().get(place).cloned()
    }

    /// Frees a view's change, once all its children have had it.
    pub fn forget_handover(&self, place: &str) {
        self.handovers.lock().remove(place);
    }

    /// Moves a pin to a version that this statement made or found.
    pub fn advance(&self, name: &TableName, snapshot: &Arc<Snapshot>) {
        self.lake.remember(snapshot);
        self.objects.lock().insert(name.clone(), Ok(Some(Object::Table(snapshot.clone()))));
    }
}
