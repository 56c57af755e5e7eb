//! Strings, parameters, typed literals and intervals.

use super::lexer::{Kind, unescape};
use super::{Parser, parse_name};
use crate::ast::{BinaryOp, Expr, ExprKind, Ident, Literal, Name};
use crate::error::bail;
use crate::types::Unit;
use crate::values::{interval, unhex};
use crate::{Error, Result, Type, Variable};

impl Parser<'_> {
    /// Adjacent strings are one string, so `'it''s'` is `its`.
    pub(super) fn string(&mut self) -> Result<String> {
        if self.at_parameter() {
            return self.parameter();
        }
        if self.kind(0) != Kind::String {
            return Err(self.expected("a string in quotes"));
        }
        let mut value = String::new();
        while self.kind(0) == Kind::String {
            value += &unescape(self.advance());
        }
        Ok(value)
    }

    pub(super) fn string_with_span(&mut self) -> Result<Ident> {
        let start = self.span();
        Ok(Ident { value: self.string()?, span: self.since(start) })
    }

    fn at_parameter(&self) -> bool {
        self.at(":") && self.at_identifier(1)
    }

    fn parameter(&mut self) -> Result<String> {
        let start = self.span();
        self.advance();
        let name = self.identifier()?.value;
        let span = self.since(start);
        self.first_parameter.get_or_insert(span);
        match self.bindings.params.get(&name) {
            Some(value) => Ok(value.clone()),
            None => bail!(span => "UNBOUND_SQL_PARAMETER", "The parameter `{name}` has no value."),
        }
    }

    /// `IDENTIFIER('a.' || :b)`. The text is parsed as a name alone, so it cannot smuggle in SQL.
    pub(super) fn identifier_clause(&mut self) -> Result<Name> {
        let start = self.span();
        self.advance();
        let argument = self.bracketed(Self::expression)?;
        let span = self.since(start);
        let Some(text) = self.constant_text(&argument) else {
            bail!(argument.span => "NOT_A_CONSTANT_STRING.NOT_CONSTANT", "IDENTIFIER takes strings, parameters and variables, joined by || or concat.");
        };
        match parse_name(&text) {
            Ok(name) => Ok(Name { span, ..name }),
            Err(_) if self.is_rehearsal => Ok(Name { span, parts: vec![text] }),
            Err(_) => {
                bail!(span => "PARSE_SYNTAX_ERROR", "'{text}' is not a name. Put backquotes round parts with other characters.")
            }
        }
    }

    pub(super) fn constant_text(&mut self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            ExprKind::Literal(Literal::String(text)) => Some(text.clone()),
            ExprKind::Column(_) if self.is_rehearsal => Some("variable".into()),
            ExprKind::Column(parts) => {
                let (at, []) = Variable::find(self.bindings.variables, parts)? else { return None };
                self.first_parameter.get_or_insert(expr.span);
                self.bindings.variables[at].text.clone()
            }
            ExprKind::Chain(first, rest) if rest.iter().all(|(op, _)| *op == BinaryOp::Concat) => {
                let parts = std::iter::once(&**first).chain(rest.iter().map(|(_, part)| part));
                parts.map(|part| self.constant_text(part)).collect()
            }
            ExprKind::Call(call) if call.function() == "concat" => {
                call.args.iter().map(|part| self.constant_text(part)).collect()
            }
            _ => None,
        }
    }

    pub(super) fn literal(&mut self) -> Result<Option<Literal>> {
        let start = self.span();
        let literal = match self.kind(0) {
            Kind::Number => Literal::Number(self.advance().to_owned()),
            Kind::String => Literal::String(self.string()?),
            Kind::Symbol if self.at_parameter() => Literal::String(self.string()?),
            Kind::Word if self.at_interval() => self.interval().map_err(|error| error.at(self.since(start)))?,
            Kind::Word if self.kind(1) == Kind::String && !self.at_any(&["CASE", "NOT"]) => {
                self.typed_literal().map_err(|error| error.at(self.since(start)))?
            }
            _ => {
                let (yes, no) = (Literal::Boolean(true), Literal::Boolean(false));
                return Ok(self.choose(&[("NULL", Literal::Null), ("TRUE", yes), ("FALSE", no)]));
            }
        };
        Ok(Some(literal))
    }

    fn typed_literal(&mut self) -> Result<Literal> {
        let kind = self.advance().to_uppercase();
        let text = unescape(self.advance());
        Ok(match kind.as_str() {
            "DATE" => Literal::Datetime(Type::Date, text),
            "TIMESTAMP" | "TIMESTAMP_LTZ" => Literal::Datetime(Type::Timestamp, text),
            "TIMESTAMP_NTZ" => Literal::Datetime(Type::TimestampNtz, text),
            "X" => match unhex(text.as_bytes()) {
                Some(bytes) => Literal::Binary(bytes),
                None => bail!("INVALID_TYPED_LITERAL", "'{text}' is not hexadecimal."),
            },
            _ => {
                let error = Error::new("UNSUPPORTED_TYPED_LITERAL", format!("There is no {kind} literal."));
                return Err(error.with_help(
                    "A word before a string must be DATE, TIMESTAMP, INTERVAL or X. For an alias, use backquotes.",
                ));
            }
        })
    }

    fn at_interval(&self) -> bool {
        let signed = self.looks_at(1, "-") || self.looks_at(1, "+");
        let value = if signed { 2 } else { 1 };
        self.at("INTERVAL")
            && matches!(self.kind(value), Kind::Number | Kind::String)
            && (!signed || interval::is_unit(self.peek(value + 1)))
    }

    fn interval(&mut self) -> Result<Literal> {
        self.advance();
        let mut text = String::new();
        loop {
            let signed = self.at_any(&["-", "+"]);
            let at = usize::from(signed);
            if !matches!(self.kind(at), Kind::Number | Kind::String) || !interval::is_unit(self.peek(at + 1)) {
                break;
            }
            let negative = signed && self.advance() == "-";
            let value = if self.kind(0) == Kind::String { unescape(self.advance()) } else { self.advance().to_owned() };
            let value = match (negative, value.trim().strip_prefix('-')) {
                (true, Some(positive)) => positive.to_owned(),
                (true, None) => format!("-{}", value.trim()),
                (false, _) => value,
            };
            let unit = self.advance();
            if text.is_empty() && self.eat("TO") {
                return range_interval(&value, unit, self.advance());
            }
            text += &format!("{value} {unit} ");
        }
        let in_one_string = text.is_empty();
        if in_one_string && self.kind(0) == Kind::Number {
            self.advance();
            return Err(self.expected("a unit such as DAY or MONTH"));
        } else if in_one_string {
            text = self.string()?;
        }
        let Some((value, first, last)) = interval::parse_units(&text) else {
            bail!(
                "INVALID_TYPED_LITERAL",
                "'{}' is not an interval. Write it like INTERVAL 2 DAYS 3 HOURS.",
                text.trim()
            );
        };
        match Type::interval(first, last) {
            Some(ty @ Type::DayTime(..)) => Ok(Literal::Interval(ty, interval::days_as_micros(value)?)),
            Some(ty) => Ok(Literal::Interval(ty, value)),
            None => bail!(
                "_LEGACY_ERROR_TEMP_0029",
                "An interval cannot mix years or months with days or less. Add two intervals in turn."
            ),
        }
    }
}

fn range_interval(text: &str, from: &str, to: &str) -> Result<Literal> {
    let units = Unit::named(from).zip(Unit::named(to)).filter(|(from, to)| from != to);
    let Some(ty) = units.and_then(|(from, to)| Type::interval(from, to)) else {
        bail!("_LEGACY_ERROR_TEMP_0028", "There is no interval from {from} to {to}.");
    };
    match interval::parse_ansi(text, &ty) {
        Some(value) => Ok(Literal::Interval(ty, value)),
        None => bail!("INVALID_TYPED_LITERAL", "'{text}' is not a value of {}.", ty.sql()),
    }
}
