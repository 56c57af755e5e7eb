//! A project's definitions in the order in which they are rehearsed, each with what it does to a name.

use super::items::{Item, Loaded};
use super::order::{self, Role};
use super::rehearsal::Rehearsal;
use super::{plan, portability};
use crate::catalog::TableName;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::views::Definitions;
use itertools::Itertools;
use mlv_api::{Finding, Severity};
use std::collections::HashSet;

pub(super) struct Outline {
    pub items: Vec<Item>,
    roles: Vec<Role>,
    /// The stored views that it defines.
    pub views: HashSet<TableName>,
    /// An error for each view that depends on itself through the files alone.
    pub cycles: Vec<Finding>,
}

impl Outline {
    /// Takes the items out of `loaded`.
    pub fn of(job: &Job, loaded: &mut Loaded) -> Self {
        let items = order::last_definitions(job, std::mem::take(&mut loaded.items), &mut loaded.findings);
        let (items, cycles) = order::ordered(job, items, &HashSet::new());
        let roles = items.iter().map(|item| Role::of(job, item)).collect_vec();
        let views = roles.iter().filter(|role| role.is_view).filter_map(|role| role.target.clone());
        let views = views.filter(|name| !name.schema.is_empty()).collect();
        Self { items, roles, views, cycles }
    }

    /// The names at which [`Outline::cycles`] are reported.
    pub fn names_on_cycles(&self) -> Vec<TableName> {
        let is_blamed = |item: &Item| {
            let mut cycles = self.cycles.iter();
            cycles
                .any(|cycle| cycle.file.as_ref() == Some(&item.file) && cycle.diagnostic.span == Some(item.place(None)))
        };
        let blamed = self.items.iter().zip(&self.roles).filter(|(item, _)| is_blamed(item));
        blamed.filter_map(|(_, role)| role.target.clone()).collect()
    }

    pub async fn rehearse_definitions(&self, rehearsal: &mut Rehearsal) -> Result<()> {
        for item in &self.items {
            if item.statement.as_ref().map_or(true, plan::is_definition) {
                rehearsal.take(item).await?;
            }
        }
        Ok(())
    }

    /// Gives a warning of each thing that Fabric would refuse or rebuild.
    pub async fn rehearse_all(&self, job: &Job, rehearsal: &mut Rehearsal) -> Result<Vec<Finding>> {
        let (mut recipes, mut findings) = (Vec::new(), Vec::new());
        for item in &self.items {
            recipes.push((item, rehearsal.take(item).await?));
        }
        for (item, mut recipe) in recipes {
            if let Some(recipe) = &mut recipe {
                recipe.see_tables_as(&rehearsal.job).await;
            }
            let warnings = portability::warnings(&item.job(job), item, recipe.as_ref());
            findings.extend(warnings.into_iter().map(|warning| item.finding(Severity::Warning, warning)));
        }
        Ok(findings)
    }

    /// Errors for the cycles that pass through stored views. `wanted` sees the lake as the files would have it.
    pub async fn cycles_through_lake(&self, wanted: &Job) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for (name, error) in Definitions::of(wanted).await?.cycles(wanted).await {
            let own = self.items.iter().zip(&self.roles).find(|(_, role)| role.target.as_ref() == Some(&name));
            let own = own.filter(|_| self.cycles.is_empty());
            findings.extend(own.map(|(item, _)| item.finding(Severity::Error, error)));
        }
        Ok(findings)
    }

    /// An error for the first view that is among the names whose columns are `unknown`.
    pub fn first_unplanned(&self, unknown: &HashSet<TableName>) -> Option<Finding> {
        let views = self.items.iter().zip(&self.roles).filter(|(_, role)| role.is_view);
        let mut named = views.filter_map(|(item, role)| Some((item, role.target.as_ref()?)));
        let (item, name) = named.find(|(_, name)| unknown.contains(*name))?;
        let error =
            Error::new("MLV_SOURCE_NOT_READY", format!("{name} reads something whose columns are not known yet."));
        Some(item.finding(Severity::Error, error.with_help("Make or load that first.")))
    }
}
