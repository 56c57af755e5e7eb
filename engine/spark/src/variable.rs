//! The variables of a session or a script.

use crate::types::same_name;
use crate::{Result, Settings, Type, render_cells};
use datafusion::common::ScalarValue;
use mlv_api::CellFormat;

#[derive(Debug, Clone)]
pub struct Variable {
    /// What may come before its name: a block's label, a loop's name, or `session`.
    pub scope: Option<String>,
    pub name: String,
    pub ty: Type,
    pub value: ScalarValue,
    /// As a string, or `None` for NULL.
    pub text: Option<String>,
}

impl Variable {
    pub fn new(scope: Option<String>, name: String, ty: Type, value: ScalarValue, settings: &Settings) -> Result<Self> {
        let text = render_cells(&value.to_array()?, &ty, CellFormat::Text, settings)?.pop().flatten();
        Ok(Self { scope, name, ty, value, text })
    }

    /// The position of the one that a name means, innermost last, and the parts left over as struct fields.
    pub fn find<'p>(variables: &[Self], parts: &'p [String]) -> Option<(usize, &'p [String])> {
        let rest_after = |variable: &Self| match parts {
            [scope, name, fields @ ..]
                if variable.scope.as_ref().is_some_and(|own| same_name(own, scope))
                    && same_name(&variable.name, name) =>
            {
                Some(fields)
            }
            [name, fields @ ..] if same_name(&variable.name, name) => Some(fields),
            _ => None,
        };
        // A qualified name wins, so that `t.x` is the loop's column even where a variable is called `t`.
        let found = variables.iter().enumerate().filter_map(|(at, variable)| Some((at, rest_after(variable)?)));
        found.rev().min_by_key(|(_, fields)| fields.len())
    }
}
