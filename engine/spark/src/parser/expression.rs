//! Operators, from the loosest to the tightest.

use super::Parser;
use super::lexer::Kind;
use crate::Result;
use crate::ast::{BinaryOp, Call, Comparison, Expr, ExprKind, Literal, Name, UnaryOp};
use mlv_api::Span;

/// Words that end an expression, so that a missing operand is reported where it is missing.
const NEVER_AN_OPERAND: &[&str] =
    &["FROM", "WHERE", "SELECT", "THEN", "WHEN", "ELSE", "AND", "OR", "UNION", "JOIN", "AS"];

impl Parser<'_> {
    pub(super) fn node(&self, start: Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.since(start) }
    }

    pub(super) fn call_node(&self, start: Span, function: &str, args: Vec<Expr>) -> Expr {
        let name = Name { parts: vec![function.to_owned()], span: self.since(start) };
        self.node(start, ExprKind::Call(Box::new(Call::new(name, args))))
    }

    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            parser.joined("OR", ExprKind::Or, |parser| parser.joined("AND", ExprKind::And, Self::negation))
        })
    }

    fn joined(
        &mut self,
        word: &str,
        kind: fn(Vec<Expr>) -> ExprKind,
        term: fn(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let first = term(self)?;
        if !self.at(word) {
            return Ok(first);
        }
        let (start, mut terms) = (first.span, vec![first]);
        while self.eat(word) {
            terms.push(term(self)?);
        }
        Ok(self.node(start, kind(terms)))
    }

    fn negation(&mut self) -> Result<Expr> {
        let start = self.span();
        if self.eat_any(&["NOT", "!"]) {
            let operand = self.nested(Self::negation)?;
            return Ok(self.node(start, ExprKind::Not(Box::new(operand))));
        }
        let value = self.comparison()?;
        if self.kind(0) == Kind::Word { self.predicate(value) } else { Ok(value) }
    }

    fn negated_if(&self, negated: bool, expr: Expr) -> Expr {
        if negated { self.node(expr.span, ExprKind::Not(Box::new(expr))) } else { expr }
    }

    fn predicate(&mut self, value: Expr) -> Result<Expr> {
        let start = value.span;
        if self.eat("IS") {
            return self.is_predicate(value);
        }
        let at = usize::from(self.at("NOT"));
        if !["BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP"].iter().any(|word| self.looks_at(at, word)) {
            return Ok(value);
        }
        let negated = self.eat("NOT");
        let kind = match self.advance().to_uppercase().as_str() {
            "BETWEEN" => {
                let low = Box::new(self.comparison()?);
                self.expect("AND")?;
                ExprKind::Between { value: Box::new(value), low, high: Box::new(self.comparison()?) }
            }
            "IN" if self.at_bracketed_query() => {
                ExprKind::InQuery(Box::new(value), Box::new(self.bracketed(Self::query)?))
            }
            "IN" => ExprKind::InList(Box::new(value), self.bracketed_list(Self::expression)?),
            "RLIKE" | "REGEXP" => {
                let pattern = self.comparison()?;
                self.call_node(start, "rlike", vec![value, pattern]).kind
            }
            like => return self.like(&like.to_lowercase(), value, negated),
        };
        Ok(self.negated_if(negated, self.node(start, kind)))
    }

    fn like(&mut self, function: &str, value: Expr, negated: bool) -> Result<Expr> {
        let start = value.span;
        if self.at_any(&["ANY (", "SOME (", "ALL ("]) {
            let join = if self.advance().eq_ignore_ascii_case("ALL") { ExprKind::And } else { ExprKind::Or };
            let patterns = self.bracketed_list(Self::expression)?;
            let test =
                |pattern| self.negated_if(negated, self.call_node(start, function, vec![value.clone(), pattern]));
            return Ok(self.node(start, join(patterns.into_iter().map(test).collect())));
        }
        let mut args = vec![value, self.comparison()?];
        args.extend(self.after("ESCAPE", Self::primary)?);
        Ok(self.negated_if(negated, self.call_node(start, function, args)))
    }

    fn is_predicate(&mut self, value: Expr) -> Result<Expr> {
        let start = value.span;
        let mut negated = self.eat("NOT");
        if self.eat_any(&["NULL", "UNKNOWN"]) {
            return Ok(self.node(start, ExprKind::IsNull { value: Box::new(value), negated }));
        }
        let other = if self.eat("DISTINCT FROM") {
            negated = !negated;
            self.comparison()?
        } else if self.at_any(&["TRUE", "FALSE"]) {
            self.primary()?
        } else {
            return Err(self.expected("NULL, TRUE, FALSE or DISTINCT FROM"));
        };
        let same = ExprKind::Compare(Comparison::NullSafeEqual, Box::new(value), Box::new(other));
        Ok(self.negated_if(negated, self.node(start, same)))
    }

    pub(super) fn comparison(&mut self) -> Result<Expr> {
        let depth = self.depth;
        let mut left = self.arithmetic(0)?;
        loop {
            let (comparison, negated) = match self.peek(0) {
                "=" | "==" => (Comparison::Equal, false),
                "<>" | "!=" => (Comparison::Equal, true),
                "<=>" => (Comparison::NullSafeEqual, false),
                "<" => (Comparison::Less, false),
                "<=" | "!>" => (Comparison::LessOrEqual, false),
                ">" => (Comparison::Greater, false),
                ">=" | "!<" => (Comparison::GreaterOrEqual, false),
                _ => break,
            };
            self.advance();
            let (start, right) = (left.span, self.arithmetic(0)?);
            left = self
                .negated_if(negated, self.node(start, ExprKind::Compare(comparison, Box::new(left), Box::new(right))));
            self.deepen()?;
        }
        self.depth = depth;
        Ok(left)
    }

    /// The operator ahead, with how tightly it binds.
    fn operator(&self) -> Option<(BinaryOp, u8)> {
        Some(match self.peek(0) {
            "|" => (BinaryOp::BitOr, 0),
            "^" => (BinaryOp::BitXor, 1),
            "&" => (BinaryOp::BitAnd, 2),
            "+" => (BinaryOp::Add, 3),
            "-" => (BinaryOp::Subtract, 3),
            "||" => (BinaryOp::Concat, 3),
            "*" => (BinaryOp::Multiply, 4),
            "/" => (BinaryOp::Divide, 4),
            "%" => (BinaryOp::Remainder, 4),
            _ if self.at("DIV") => (BinaryOp::IntegerDivide, 4),
            _ => return None,
        })
    }

    fn arithmetic(&mut self, loosest: u8) -> Result<Expr> {
        let mut left = self.unary()?;
        while let Some((_, level)) = self.operator().filter(|(_, level)| *level >= loosest) {
            let mut rest = Vec::new();
            while let Some((op, _)) = self.operator().filter(|(_, next)| *next == level) {
                self.advance();
                rest.push((op, self.arithmetic(level + 1)?));
            }
            left = self.node(left.span, ExprKind::Chain(Box::new(left), rest));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        let start = self.span();
        let op = match self.peek(0) {
            // The sign belongs to the number, so that -2147483648 is an INT.
            "-" if self.kind(1) == Kind::Number && !self.looks_at(2, "::") => {
                let text = [self.advance(), self.advance()].concat();
                return Ok(self.node(start, ExprKind::Literal(Literal::Number(text))));
            }
            "-" => UnaryOp::Minus,
            "+" => UnaryOp::Plus,
            "~" => UnaryOp::BitNot,
            _ => return self.postfix(),
        };
        self.advance();
        let operand = self.nested(Self::unary)?;
        Ok(self.node(start, ExprKind::Unary(op, Box::new(operand))))
    }

    fn postfix(&mut self) -> Result<Expr> {
        let depth = self.depth;
        let mut expr = self.primary()?;
        loop {
            let start = expr.span;
            let kind = if self.eat("[") {
                let index = self.comparison_nested()?;
                self.expect("]")?;
                ExprKind::Index(Box::new(expr), Box::new(index))
            } else if self.eat(".") {
                ExprKind::Field(Box::new(expr), self.identifier()?.value)
            } else if self.in_copy_into && self.eat("::") {
                ExprKind::Cast { value: Box::new(expr), to: self.data_type()?, is_try: false }
            } else {
                self.depth = depth;
                return Ok(expr);
            };
            self.deepen()?;
            expr = self.node(start, kind);
        }
    }

    pub(super) fn comparison_nested(&mut self) -> Result<Expr> {
        self.nested(Self::comparison)
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.span();
        let kind = if let Some(literal) = self.literal()? {
            ExprKind::Literal(literal)
        } else if self.eat("*") {
            ExprKind::Star(Vec::new())
        } else if self.at_bracketed_query() {
            ExprKind::Subquery(Box::new(self.bracketed(Self::query)?))
        } else if self.at("(") {
            let mut items = self.bracketed_list(Self::struct_member)?;
            if items.len() == 1 { items.remove(0).kind } else { ExprKind::Row(items) }
        } else if self.at("CASE") && !self.looks_at(1, ",") {
            self.case()?
        } else if self.at("EXISTS (") && self.starts_query(2) {
            self.advance();
            ExprKind::Exists(Box::new(self.bracketed(Self::query)?))
        } else if !self.at_identifier(0) || (self.at_any(NEVER_AN_OPERAND) && !self.looks_at(1, ",")) {
            return Err(self.expected("an expression"));
        } else {
            let name = self.name()?;
            if self.at("(") {
                return self.call_expression(name);
            }
            if self.eat(". *") { ExprKind::Star(name.parts) } else { ExprKind::Column(name.parts) }
        };
        Ok(self.node(start, kind))
    }

    pub(super) fn struct_member(&mut self) -> Result<Expr> {
        let expr = self.expression()?;
        let bare_alias = self.at_identifier(0) && (self.looks_at(1, ",") || self.looks_at(1, ")"));
        if !self.eat("AS") && !bare_alias {
            return Ok(expr);
        }
        let name = self.identifier()?.value;
        Ok(self.node(expr.span, ExprKind::Aliased(Box::new(expr), name)))
    }

    fn case(&mut self) -> Result<ExprKind> {
        self.advance();
        let operand = if self.at("WHEN") { None } else { Some(Box::new(self.expression()?)) };
        let mut branches = Vec::new();
        while branches.is_empty() || self.at("WHEN") {
            self.expect("WHEN")?;
            let condition = self.expression()?;
            self.expect("THEN")?;
            branches.push((condition, self.expression()?));
        }
        let otherwise = self.after("ELSE", Self::expression)?.map(Box::new);
        self.expect("END")?;
        Ok(ExprKind::Case { operand, branches, otherwise })
    }
}
