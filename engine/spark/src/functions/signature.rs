//! A function's parameter text, such as `text STRING, length INT = 1, more ANY...`, and the checks that it drives.

use super::{Argument, Entry};
use crate::error::bail;
use crate::parser::parse_schema;
use crate::typed::{Site, Typed};
use crate::{Error, Result, Type, ast, coercion, parse_expression};

pub(crate) struct Parameter {
    pub name: &'static str,
    spelt: &'static str,
    accepts: Vec<Accepts>,
    pub default: Option<ast::Expr>,
    optional: bool,
    repeats: bool,
}

enum Accepts {
    /// A family of types, and the member that NULL becomes, or text if the flag is set.
    Family(fn(&Type) -> bool, Type, bool),
    Type(Type),
    Lambda,
}

pub(super) fn parse(signature: &'static str) -> Result<Vec<Parameter>> {
    signature.split(", ").filter(|text| !text.is_empty()).map(parameter).collect()
}

fn parameter(text: &'static str) -> Result<Parameter> {
    let (text, default) = text.split_once(" = ").map_or((text, None), |(text, default)| (text, Some(default)));
    let (name, marked) =
        text.split_once(' ').ok_or_else(|| Error::internal(format_args!("the parameter `{text}` has no type")))?;
    let spelt = marked.trim_end_matches(['?', '.']);
    let accepts = spelt.split('|').map(|word| {
        Ok(match word {
            "ANY" => Accepts::Family(|_| true, Type::Null, false),
            "NUMERIC" => Accepts::Family(Type::is_numeric, Type::Double, true),
            "INTEGRAL" => Accepts::Family(Type::is_integral, Type::Int, false),
            "DECIMAL" => Accepts::Family(|ty| matches!(ty, Type::Decimal(..)), Type::Decimal(38, 18), true),
            "INTERVAL" => Accepts::Family(Type::is_ansi_interval, Type::DAY_TO_SECOND, false),
            "ARRAY" => Accepts::Family(|ty| matches!(ty, Type::Array(_)), Type::array(Type::Null), false),
            "MAP" => Accepts::Family(|ty| matches!(ty, Type::Map(..)), Type::map(Type::Null, Type::Null), false),
            "STRUCT" => Accepts::Family(|ty| matches!(ty, Type::Struct(_)), Type::Struct([].into()), false),
            "LAMBDA" => Accepts::Lambda,
            concrete => Accepts::Type(parse_schema(concrete)?),
        })
    });
    Ok(Parameter {
        name,
        spelt,
        accepts: accepts.collect::<Result<_>>()?,
        optional: default.is_some() || marked != spelt,
        default: default.map(parse_expression).transpose()?,
        repeats: marked.ends_with("..."),
    })
}

impl Parameter {
    fn target_for(&self, given: &Type) -> Option<Type> {
        let exact = self.accepts.iter().any(|accepts| match accepts {
            Accepts::Family(includes, ..) => includes(given),
            Accepts::Type(ty) => ty == given,
            Accepts::Lambda => false,
        });
        let by_cast = |accepts: &Accepts| match (accepts, given) {
            (Accepts::Family(_, member, _), Type::Null) | (Accepts::Family(_, member, true), Type::String) => {
                Some(member.clone())
            }
            (Accepts::Family(_, Type::Decimal(..), _), _) => {
                given.as_decimal().map(|(precision, scale)| Type::Decimal(precision, scale))
            }
            (Accepts::Type(ty), _) => coercion::casts_implicitly(given, ty).then(|| ty.clone()),
            _ => None,
        };
        if exact { Some(given.clone()) } else { self.accepts.iter().find_map(by_cast) }
    }
}

impl Entry {
    /// Puts named arguments in their places, fills in defaults, and casts each value to its parameter's type.
    pub(super) fn bind<'a>(&self, site: &Site, given: Vec<Argument<'a>>) -> Result<(Vec<Typed>, Vec<&'a ast::Expr>)> {
        let parameters = self.parameters()?;
        let usage = || format!("It takes {}.", self.usage());
        let count = given.len();
        let wrong_count = || {
            let message = format!("`{}` cannot take {count} argument{}.", self.name, if count == 1 { "" } else { "s" });
            Error::new("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message).with_help(usage())
        };
        let mut slots: Vec<Option<Argument>> = parameters.iter().map(|_| None).collect();
        slots.resize_with(count.max(slots.len()), || None);
        for (position, argument) in given.into_iter().enumerate() {
            let at = match &argument {
                Argument::Named(name, _) => match parameters.iter().position(|parameter| parameter.name == *name) {
                    Some(at) => at,
                    None => {
                        bail!("UNRECOGNIZED_PARAMETER_NAME", "`{}` has no parameter `{name}`. {}", self.name, usage())
                    }
                },
                _ => position,
            };
            if slots[at].replace(argument).is_some() {
                bail!("DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT", "A parameter of `{}` is given twice.", self.name);
            }
        }
        let (mut values, mut lambdas) = (Vec::new(), Vec::new());
        for (at, slot) in slots.into_iter().enumerate() {
            let parameter =
                parameters.get(at).or(parameters.last().filter(|last| last.repeats)).ok_or_else(wrong_count)?;
            let mismatch = |found: String| {
                let message = format!(
                    "Argument {} of `{}` must be {}, but is {found}.",
                    at + 1,
                    self.name,
                    parameter.spelt.replace('|', " or ")
                );
                Error::new("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message).with_help(usage())
            };
            let value = match (slot, &parameter.default) {
                (Some(Argument::Lambda(lambda)), _) if parameter.spelt == "LAMBDA" => {
                    lambdas.push(lambda);
                    continue;
                }
                (Some(Argument::Lambda(_)), _) => return Err(mismatch("a lambda".into())),
                (Some(Argument::Value(value) | Argument::Named(_, value)), _) => value,
                (None, Some(ast::Expr { kind: ast::ExprKind::Literal(literal), .. })) => site.literal(literal)?,
                (None, _) if parameter.optional => continue,
                (None, _) => return Err(wrong_count()),
            };
            let target = parameter.target_for(&value.ty).ok_or_else(|| mismatch(value.ty.sql()))?;
            values.push(site.cast(value, &target)?);
        }
        Ok((values, lambdas))
    }
}
