//! The nodes and edges to draw, once schemas are collapsed and a focus is applied.

use mlv_api::Lineage;
use std::collections::{BTreeSet, HashMap};

#[derive(Default, PartialEq)]
pub struct Outline {
    /// Names, each with those that it reads. A collapsed schema is one node, under its own name.
    pub links: Vec<(String, Vec<String>)>,
    /// The members of each collapsed schema.
    pub groups: HashMap<String, Vec<String>>,
}

pub fn schema_of(name: &str) -> &str {
    name.split_once('.').map_or(name, |(schema, _)| schema)
}

/// Upstream first.
pub fn schemas(lineage: &Lineage) -> Vec<String> {
    let mut seen = BTreeSet::new();
    lineage
        .nodes
        .iter()
        .map(|node| schema_of(&node.name))
        .filter(|schema| seen.insert(*schema))
        .map(Into::into)
        .collect()
}

impl Outline {
    pub fn of(lineage: &Lineage, folded: &BTreeSet<String>, focus: Option<String>) -> Self {
        let centre = lineage.nodes.iter().find(|node| Some(&node.name) == focus.as_ref());
        let is_near = |node: &&mlv_api::LineageNode| {
            centre.is_none_or(|it| {
                it.name == node.name || it.sources.contains(&node.name) || node.sources.contains(&it.name)
            })
        };
        let shown_as =
            |name: &String| Some(schema_of(name)).filter(|schema| folded.contains(*schema)).unwrap_or(name).to_owned();
        let (mut outline, mut places) = (Self::default(), HashMap::new());
        for node in lineage.nodes.iter().filter(is_near) {
            let name = shown_as(&node.name);
            if name != node.name {
                outline.groups.entry(name.clone()).or_default().push(node.name.clone());
            }
            let at = *places.entry(name.clone()).or_insert_with(|| {
                outline.links.push((name.clone(), Vec::new()));
                outline.links.len() - 1
            });
            let sources = &mut outline.links[at].1;
            for source in node.sources.iter().map(shown_as).filter(|source| *source != name) {
                sources.extend((!sources.contains(&source)).then_some(source));
            }
        }
        outline
    }
}
