//! The table of functions, for `SHOW FUNCTIONS`, `DESCRIBE FUNCTION` and the reference page.

use super::{BY_NAME, FAMILIES, LEFT_OUT, find};
use itertools::Itertools;

pub fn names() -> impl Iterator<Item = &'static str> {
    BY_NAME.keys().copied()
}

/// How to call it, and what it does.
pub fn describe(name: &str) -> crate::Result<(String, &'static str)> {
    let entry = find(&name.to_lowercase())?;
    entry.parameters()?;
    Ok((entry.usage(), entry.function.summary))
}

pub fn markdown() -> String {
    let code = |names: &str| names.split(' ').map(|name| format!("`{name}`")).join(", ");
    let mut page = String::from(
        "# Functions\n\n<!-- Generated from engine/spark/src/functions. `MLV_RECORD=1 ./dev test` rewrites it. -->\n\n\
         An argument is cast to its parameter's type where Spark does so. `?` marks an optional parameter, `...` any \
         number of them, and `=` a default. `DESCRIBE FUNCTION name` shows the same in SQL.\n",
    );
    for (family, _, tables) in FAMILIES {
        page += &format!("\n## {family}\n\n| Function | Parameters | Gives |\n|---|---|---|\n");
        for function in tables.iter().copied().flatten().sorted_by_key(|function| function.names) {
            let parameters = Some(function.signature)
                .filter(|text| !text.is_empty())
                .map(|text| format!("`{}`", text.replace('|', "\\|")));
            page +=
                &format!("| {} | {} | {} |\n", code(function.names), parameters.unwrap_or_default(), function.summary);
        }
    }
    page += "\n## Left out\n\nA call to one of these is refused by name.\n\n| Function | Because |\n|---|---|\n";
    page + &LEFT_OUT.iter().map(|(names, reason)| format!("| {} | {reason} |\n", code(names))).join("")
}
