//! The samples and the lessons, as `www/js/tools/content.mjs` writes them.

use serde::Deserialize;

/// Paths in the lake, with their texts.
pub type Files = Vec<(String, String)>;

#[derive(Default, Deserialize)]
pub struct Content {
    pub samples: Vec<Sample>,
    pub lessons: Vec<Lesson>,
}

#[derive(Clone, Deserialize)]
pub struct Sample {
    pub name: String,
    pub title: String,
    pub summary: String,
    pub files: Files,
    pub setup: String,
    pub schedules: String,
    pub script: String,
}

#[derive(Clone, Deserialize)]
pub struct Lesson {
    pub name: String,
    pub title: String,
    pub summary: String,
    /// These three are HTML, made from Markdown that cannot hold any of its own.
    pub prose: String,
    pub task: String,
    pub hint: String,
    pub files: Files,
    pub setup: String,
    pub starter: String,
    pub solution: String,
    pub check: String,
}

impl Content {
    pub fn sample(&self, name: Option<&str>) -> Option<Sample> {
        self.samples.iter().find(|sample| Some(&*sample.name) == name).cloned()
    }
}
