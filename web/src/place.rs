//! Which lake a playground is on. Only [`Place::Stored`] reads or writes the lakes and scripts that the browser keeps.

use crate::content::{Content, Lesson, Sample};
use crate::lakes::Record;
use crate::server;
use leptos::prelude::*;
use serde::Deserialize;
use web_sys::{Url, UrlSearchParams};

#[derive(Clone)]
pub enum Place {
    Stored(Record),
    Server,
    /// From `?lake=`, with the changes in memory.
    Published(String),
    /// A link's script, in memory, on a sample or on a published lake.
    Shared {
        script: String,
        sample: Option<Sample>,
        url: Option<String>,
    },
    Lesson(Lesson),
    /// With the function that opens its lake.
    Embedded(Embedding, js_sys::Function),
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Embedding {
    pub script: String,
    panels: Vec<String>,
    pub is_read_only: bool,
}

const EMBEDDED_PANELS: [&str; 2] = ["editor", "results"];

fn parameter(list: Result<String, wasm_bindgen::JsValue>, name: &str) -> Option<String> {
    UrlSearchParams::new_with_str(list.ok()?.get(1..)?).ok()?.get(name)
}

/// The playground's address with these in its fragment.
pub fn link(file: &str, parameters: &[(&str, Option<&str>)]) -> String {
    let pair =
        |(name, value): &(&str, Option<&str>)| Some(format!("{name}={}", js_sys::encode_uri_component((*value)?)));
    let fragment = Vec::from_iter(parameters.iter().filter_map(pair)).join("&");
    let address = Url::new_with_base(file, &location().href().unwrap_or_default()).map(|url| url.href());
    format!("{}{}{fragment}", address.unwrap_or_default(), if fragment.is_empty() { "" } else { "#" })
}

impl Place {
    pub fn of_page(content: &Content) -> Self {
        let in_fragment = |name| parameter(location().hash(), name);
        let absolute = |given: String| Url::new_with_base(&given, &link("./", &[])).map_or(given, |url| url.href());
        let url = parameter(location().search(), "lake").map(absolute);
        let lesson = in_fragment("lesson").and_then(|name| content.lessons.iter().find(|lesson| lesson.name == name));
        match (lesson, in_fragment("sql"), url) {
            _ if server::is_present() => Self::Server,
            (Some(lesson), ..) => Self::Lesson(lesson.clone()),
            (_, Some(script), url) => {
                let url = in_fragment("lake").map(absolute).or(url);
                Self::Shared { script, sample: content.sample(in_fragment("sample").as_deref()), url }
            }
            (_, _, Some(url)) => Self::Published(url),
            _ => Self::Stored(Record::current()),
        }
    }

    pub fn record(&self) -> Option<Record> {
        if let Self::Stored(record) = self { Some(record.clone()) } else { None }
    }

    pub fn is_embedded(&self) -> bool {
        matches!(self, Self::Embedded(..))
    }

    pub fn is_read_only(&self) -> bool {
        matches!(self, Self::Embedded(embedding, _) if embedding.is_read_only)
    }

    pub fn shows(&self, panel: &str) -> bool {
        match self {
            Self::Embedded(Embedding { panels, .. }, _) if panels.is_empty() => EMBEDDED_PANELS.contains(&panel),
            Self::Embedded(Embedding { panels, .. }, _) => panels.iter().any(|own| own.eq_ignore_ascii_case(panel)),
            _ => true,
        }
    }

    /// What its scripts are kept under, if they are kept.
    pub fn scripts_key(&self) -> Option<String> {
        match self {
            Self::Stored(record) => Some(record.scripts_key()),
            Self::Server => Some("server-scripts".into()),
            _ => None,
        }
    }

    pub fn first_script(&self, content: &Content) -> String {
        match self {
            Self::Stored(record) => content.sample(record.sample.as_deref()).map(|it| it.script).unwrap_or_default(),
            Self::Server | Self::Published(_) => "SELECT * FROM sys.views;\n".into(),
            Self::Shared { script, .. } | Self::Embedded(Embedding { script, .. }, _) => script.clone(),
            Self::Lesson(lesson) => lesson.starter.clone(),
        }
    }
}
