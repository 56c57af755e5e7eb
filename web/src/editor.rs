//! CodeMirror, through `app.js`.

use js_sys::{Object, Reflect};
use mlv_api::{Catalog, Finding, FunctionEntry};
use serde_json::{Map, Value, json};
use wasm_bindgen::prelude::*;

#[wasm_bindgen(raw_module = "../app.js")]
extern "C" {
    #[wasm_bindgen(js_name = createEditor)]
    fn create_editor(parent: &web_sys::HtmlElement, options: &Object) -> Editor;
}

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    pub type Editor;
    #[wasm_bindgen(method)]
    pub fn text(this: &Editor) -> String;
    #[wasm_bindgen(method, js_name = setText)]
    pub fn set_text(this: &Editor, text: &str);
    #[wasm_bindgen(method)]
    pub fn open(this: &Editor, key: u32, text: &str);
    #[wasm_bindgen(method, js_name = showFindingsJson)]
    fn show_findings_json(this: &Editor, json: &str);
    #[wasm_bindgen(method, js_name = setFunctionsJson)]
    fn set_functions_json(this: &Editor, json: &str);
    #[wasm_bindgen(method)]
    pub fn selection(this: &Editor) -> Selection;
    #[wasm_bindgen(method)]
    pub fn insert(this: &Editor, text: &str);
    #[wasm_bindgen(method)]
    pub fn append(this: &Editor, text: &str);
    #[wasm_bindgen(method)]
    pub fn focus(this: &Editor);
    #[wasm_bindgen(method, js_name = showError)]
    pub fn show_error(this: &Editor, from: usize, to: usize, message: &str);
    #[wasm_bindgen(method, js_name = clearError)]
    pub fn clear_error(this: &Editor);
    #[wasm_bindgen(method, js_name = setSchemaJson)]
    fn set_schema_json(this: &Editor, json: &str);

    pub type Selection;
    #[wasm_bindgen(method, getter, js_name = from)]
    pub fn start(this: &Selection) -> usize;
    #[wasm_bindgen(method, getter)]
    pub fn text(this: &Selection) -> String;
}

impl Editor {
    pub fn new(
        parent: &web_sys::HtmlElement,
        is_read_only: bool,
        on_change: impl Fn(String) + 'static,
        on_move: impl Fn() + 'static,
        on_command: impl Fn(String) + 'static,
    ) -> Self {
        let options = Object::new();
        for (key, value) in [
            ("doc", "".into()),
            ("isReadOnly", is_read_only.into()),
            ("onChange", Closure::<dyn Fn(String)>::new(on_change).into_js_value()),
            ("onMove", Closure::<dyn Fn()>::new(on_move).into_js_value()),
            ("onCommand", Closure::<dyn Fn(String)>::new(on_command).into_js_value()),
        ] {
            Reflect::set(&options, &key.into(), &value).ok();
        }
        create_editor(parent, &options)
    }

    pub fn show_findings(&self, findings: &[Finding]) {
        self.show_findings_json(&json!(findings).to_string());
    }

    pub fn complete_functions(&self, functions: &[FunctionEntry]) {
        self.set_functions_json(&json!(functions).to_string());
    }

    pub fn complete_from(&self, catalog: &Catalog) {
        let columns = |table: &mlv_api::TableEntry| {
            (table.name.clone(), table.columns.iter().map(|column| column.name.clone()).collect())
        };
        let tables = |schema: &mlv_api::SchemaEntry| {
            (schema.name.clone(), Value::Object(schema.tables.iter().map(columns).collect()))
        };
        self.set_schema_json(&Value::Object(catalog.schemas.iter().map(tables).collect::<Map<_, _>>()).to_string());
    }
}
