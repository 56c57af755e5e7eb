//! Function calls, their special spellings, and windows.

use super::Parser;
use crate::Result;
use crate::ast::{Call, Expr, ExprKind, Frame, FrameBound, Literal, Name, OrderItem, Window, WindowSpec};
use crate::error::bail;

const TIME_UNITS: &[&str] =
    &["YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DAYOFYEAR", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND"];

impl Parser<'_> {
    pub(super) fn call_expression(&mut self, name: Name) -> Result<Expr> {
        let start = name.span;
        let function = name.parts.join(".").to_lowercase();
        if function == "cast" || function == "try_cast" {
            let (value, to) = self.bracketed(|parser| {
                let value = parser.expression()?;
                parser.expect("AS")?;
                Ok((value, parser.data_type()?))
            })?;
            return Ok(self.node(start, ExprKind::Cast { value: Box::new(value), to, is_try: function == "try_cast" }));
        }
        let mut call = self.call(name)?;
        call.within_group = self.after("WITHIN GROUP ( ORDER BY", |parser| parser.closed_by(")", Self::order_item))?;
        call.filter = self.after("FILTER ( WHERE", |parser| parser.closed_by(")", Self::expression))?;
        call.ignore_nulls |= self.choose(&[("IGNORE NULLS", true), ("RESPECT NULLS", false)]) == Some(true);
        call.over = self.after("OVER", Self::window)?;
        Ok(self.node(start, ExprKind::Call(Box::new(call))))
    }

    fn closed_by<T>(&mut self, end: &str, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        let parsed = rule(self)?;
        self.expect(end)?;
        Ok(parsed)
    }

    /// The bracketed arguments after a function's name.
    pub(super) fn call(&mut self, name: Name) -> Result<Call> {
        let mut call = Call::new(name, Vec::new());
        self.expect("(")?;
        if !self.at(")") {
            self.arguments(&mut call)?;
        }
        call.ignore_nulls = self.eat("IGNORE NULLS");
        self.expect(")")?;
        Ok(call)
    }

    fn arguments(&mut self, call: &mut Call) -> Result<()> {
        let function = call.function();
        let mut rename = |to: &str| call.name.parts = vec![to.to_owned()];
        match function.as_str() {
            "extract" if self.at_identifier(0) && self.looks_at(1, "FROM") => {
                call.args = vec![self.word_as_string()?, self.expect("FROM").and_then(|()| self.expression())?];
            }
            "timestampadd" | "dateadd" | "date_add" | "timestampdiff" | "datediff" | "date_diff"
                if self.at_time_unit(&function) =>
            {
                rename(if function.ends_with("add") { "timestampadd" } else { "timestampdiff" });
                if !self.at_any(TIME_UNITS) {
                    bail!(self.span() => "INVALID_PARAMETER_VALUE.DATETIME_UNIT", "The unit must be one of {}, with no quotes.", TIME_UNITS.join(", "));
                }
                call.args.push(self.word_as_string()?);
                self.expect(",")?;
                call.args.extend(self.list(Self::expression)?);
            }
            "trim" => {
                let side = self.choose(&[("BOTH", "trim"), ("LEADING", "ltrim"), ("TRAILING", "rtrim")]);
                side.into_iter().for_each(rename);
                if !self.at("FROM") {
                    call.args = self.list(Self::expression)?;
                }
                call.args.extend(self.after("FROM", Self::expression)?);
            }
            "position" => {
                call.args.push(self.comparison_nested()?);
                if self.at("IN") {
                    call.name.parts = vec!["locate".into()];
                }
                if self.eat_any(&["IN", ","]) {
                    call.args.extend(self.list(Self::expression)?);
                }
            }
            "substring" | "substr" | "overlay" => {
                call.args.push(self.expression()?);
                if self.at("FROM") {
                    call.name.parts = vec!["substring".into()];
                }
                while self.eat_any(&[",", "PLACING", "FROM", "FOR"]) {
                    call.args.push(self.expression()?);
                }
            }
            "struct" => call.args = self.list(Self::struct_member)?,
            _ => {
                let quantified = !self.looks_at(1, ")") && !self.looks_at(1, ",");
                call.distinct = quantified && self.choose(&[("DISTINCT", true), ("ALL", false)]) == Some(true);
                call.args = self.list(Self::argument)?;
            }
        }
        Ok(())
    }

    /// `datediff(day, a, b)` has a unit, while `datediff(day, b)` has a column called day.
    fn at_time_unit(&self, function: &str) -> bool {
        let (mut depth, mut commas) = (0usize, 0);
        for token in &self.tokens[self.position..] {
            match self.source(token.span) {
                "(" => depth += 1,
                ")" if depth == 0 => break,
                ")" => depth -= 1,
                "," if depth == 0 => commas += 1,
                _ => {}
            }
        }
        (function.starts_with("timestamp") || commas == 2) && self.looks_at(1, ",")
    }

    fn word_as_string(&mut self) -> Result<Expr> {
        let word = self.identifier()?;
        Ok(Expr { kind: ExprKind::Literal(Literal::String(word.value)), span: word.span })
    }

    fn argument(&mut self) -> Result<Expr> {
        let start = self.span();
        let kind = if self.at_identifier(0) && self.looks_at(1, "=>") {
            let name = self.closed_by("=>", Self::identifier)?;
            ExprKind::NamedArgument(name.value, Box::new(self.expression()?))
        } else if self.at_lambda() {
            let params = if self.at("(") { self.bracketed_list(Self::identifier)? } else { vec![self.identifier()?] };
            self.expect("->")?;
            ExprKind::Lambda(params.into_iter().map(|param| param.value).collect(), Box::new(self.expression()?))
        } else {
            return self.expression();
        };
        Ok(self.node(start, kind))
    }

    fn at_lambda(&self) -> bool {
        let mut ahead = usize::from(self.at("("));
        while ahead > 0 && self.at_identifier(ahead) && self.looks_at(ahead + 1, ",") {
            ahead += 2;
        }
        self.at_identifier(ahead) && self.looks_at(ahead + 1, if ahead > 0 { ") ->" } else { "->" })
    }

    pub(super) fn window(&mut self) -> Result<Window> {
        if !self.at("(") {
            return self.identifier().map(Window::Named);
        }
        self.bracketed(|parser| {
            if parser.at_identifier(0) && parser.looks_at(1, ")") {
                return parser.identifier().map(Window::Named);
            }
            let partitioned = parser.eat_any(&["PARTITION BY", "DISTRIBUTE BY", "CLUSTER BY"]);
            let partition_by = if partitioned { parser.list(Self::expression)? } else { Vec::new() };
            let order_by =
                if parser.eat_any(&["ORDER BY", "SORT BY"]) { parser.list(Self::order_item)? } else { Vec::new() };
            Ok(Window::Spec(WindowSpec { partition_by, order_by, frame: parser.frame()? }))
        })
    }

    fn frame(&mut self) -> Result<Option<Frame>> {
        let Some(by_rows) = self.choose(&[("ROWS", true), ("RANGE", false)]) else { return Ok(None) };
        Ok(Some(if self.eat("BETWEEN") {
            Frame { by_rows, start: self.closed_by("AND", Self::frame_bound)?, end: self.frame_bound()? }
        } else {
            Frame { by_rows, start: self.frame_bound()?, end: FrameBound::CurrentRow }
        }))
    }

    fn frame_bound(&mut self) -> Result<FrameBound> {
        if self.eat("CURRENT ROW") {
            return Ok(FrameBound::CurrentRow);
        }
        let offset = if self.eat("UNBOUNDED") { None } else { Some(self.comparison_nested()?) };
        match self.choose(&[("PRECEDING", true), ("FOLLOWING", false)]) {
            Some(true) => Ok(FrameBound::Preceding(offset)),
            Some(false) => Ok(FrameBound::Following(offset)),
            None => Err(self.expected("PRECEDING or FOLLOWING")),
        }
    }

    pub(super) fn order_item(&mut self) -> Result<OrderItem> {
        let expr = self.expression()?;
        let ascending = self.choose(&[("ASC", true), ("DESC", false)]).unwrap_or(true);
        let nulls_first = self.choose(&[("NULLS FIRST", true), ("NULLS LAST", false)]).unwrap_or(ascending);
        Ok(OrderItem { expr, ascending, nulls_first })
    }
}
