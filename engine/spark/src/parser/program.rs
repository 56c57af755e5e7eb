//! Spark 4's scripting: blocks, `IF`, `FOR` and variables.

use super::lexer::{self, Kind, Token};
use super::{Bindings, Parser};
use crate::ast::{
    Assign, Declare, Expr, ExprKind, Instruction, Literal, ParsedQuery, Program, Query, QueryBody, Select, SelectItem,
    Statement,
};
use crate::error::bail;
use crate::{Error, Result};
use mlv_api::Span;

const UNSUPPORTED: [&str; 7] = ["WHILE", "LOOP", "REPEAT", "CASE", "LEAVE", "ITERATE", "SIGNAL"];
/// In a script, `SET` assigns a variable unless its key starts with one of these.
const SETTINGS: [&str; 4] = ["spark .", "mlv .", "fs .", "TIME ZONE"];

impl Program {
    /// One statement, or a whole block.
    pub fn parse(text: &str) -> Result<Self> {
        super::parse(text, |parser| parser.program())
    }

    fn part<T>(&self, span: Span, bindings: Bindings, rule: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
        let mut tokens = lexer::tokenize(&self.text[span.start..span.end]);
        for Token { span: Span { start, end }, .. } in &mut tokens {
            (*start, *end) = (*start + span.start, *end + span.start);
        }
        let in_script = !matches!(self.root, Instruction::Statement(_));
        Parser { in_script, ..Parser::new(&self.text, &tokens, bindings) }.whole(rule)
    }

    pub fn statement(&self, span: Span, bindings: Bindings) -> Result<Statement> {
        self.part(span, bindings, |parser| parser.statement())
    }

    pub fn query(&self, span: Span, bindings: Bindings) -> Result<ParsedQuery> {
        self.part(span, bindings, |parser| parser.parsed_query())
    }

    /// As a query that gives its value.
    pub fn expression(&self, span: Span, bindings: Bindings) -> Result<ParsedQuery> {
        self.part(span, bindings, |parser| parser.value())
    }

    /// The words of a part, among which are the variables and parameters that it reads.
    pub fn words(&self, span: Span) -> Vec<&str> {
        let text = &self.text[span.start..span.end];
        let names =
            lexer::tokenize(text).into_iter().filter(|token| matches!(token.kind, Kind::Word | Kind::Backquoted));
        names.map(|token| text[token.span.start..token.span.end].trim_matches('`')).collect()
    }
}

/// How many tokens the first statement has, with the `;` or the end that closes it.
pub(super) fn statement_length(text: &str, tokens: &[Token]) -> usize {
    let word = |at: usize| tokens.get(at).map_or("", |token| &text[token.span.start..token.span.end]);
    let is = |at: usize, words: &[&str]| words.iter().any(|other| word(at).eq_ignore_ascii_case(other));
    let is_schedule = is(0, &["CREATE", "EXPLAIN"]) && (1..5).any(|at| is(at, &["SCHEDULE"]));
    let may_have_blocks = is(0, &["BEGIN"]) || word(1) == ":" || is_schedule;
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        if token.kind == Kind::End || (depth == 0 && word(at) == ";") {
            return at + 1;
        } else if !may_have_blocks {
            continue;
        }
        let opens = match depth {
            0 => at == 0 || is(at - 1, &[":", "AS"]),
            _ => is(at - 1, &[";", ":", "BEGIN", "THEN", "ELSE", "DO"]),
        };
        let has_body = tokens[at + 1].kind == Kind::Word && !is(at + 1, &["ELSE", "WHEN", "FROM", "TRANSACTION"]);
        if is(at, &["BEGIN"]) && opens && has_body {
            depth += 1;
        } else if depth > 0 && is(at, &["END"]) && is(at - 1, &[";", "BEGIN"]) {
            depth -= usize::from(!is(at + 1, &["IF", "FOR"]) && !is(at + 1, &UNSUPPORTED));
        }
    }
    tokens.len()
}

impl Parser<'_> {
    pub(super) fn at_block(&self) -> bool {
        self.at("BEGIN") || (self.at_identifier(0) && self.looks_at(1, ": BEGIN"))
    }

    /// Every part is parsed once here, so that bad syntax anywhere stops a script before it starts.
    pub(super) fn program(&mut self) -> Result<Program> {
        if self.at("BEGIN TRANSACTION") || (self.at("BEGIN") && self.kind(1) == Kind::End) {
            let error = Error::unsupported("transactions").at(self.span());
            return Err(error.with_help("Each statement commits by itself. A script is BEGIN, statements, then END."));
        }
        let start = self.span();
        self.in_script = self.at_block();
        let root = match self.in_script {
            true => self.instruction()?,
            false => Instruction::Statement(self.checked_part("", Self::script_statement)?),
        };
        Ok(Program { text: self.text.into(), span: self.since(start), root })
    }

    fn instruction(&mut self) -> Result<Instruction> {
        self.nested(|parser| {
            let label = (parser.looks_at(1, ":") && parser.at_identifier(0) && parser.looks_at(2, "BEGIN")
                || parser.looks_at(1, ": FOR"))
            .then(|| parser.identifier().inspect(|_| _ = parser.advance()))
            .transpose()?
            .map(|label| label.value);
            let start = parser.span();
            let instruction = match parser.choose(&[("BEGIN", 0), ("IF", 1), ("FOR", 2)]) {
                Some(0) => Instruction::Block { body: parser.body(start, "END")?, label: label.clone() },
                Some(1) => parser.branches(start)?,
                Some(_) => parser.for_loop(start)?,
                None if parser.at_any(&UNSUPPORTED) => {
                    let error = Error::unsupported(format_args!("{} in a script", parser.peek(0).to_uppercase()));
                    return Err(error.at(start).with_help("It has BEGIN, DECLARE, SET, IF and FOR."));
                }
                None => Instruction::Statement(parser.checked_part(";", Self::script_statement)?),
            };
            if label.is_some_and(|label| parser.peek(0).eq_ignore_ascii_case(&label)) {
                parser.advance();
            }
            Ok(instruction)
        })
    }

    fn script_statement(parser: &mut Parser) -> Result<()> {
        let start = parser.span();
        match parser.statement()? {
            Statement::Schedule(_) | Statement::AdvanceClock(_) => {
                bail!(parser.since(start) => "MLV_UNSUPPORTED", "Schedules and the clock cannot be managed from inside a script or a schedule.")
            }
            _ => Ok(()),
        }
    }

    /// Up to the word that ends a body, which is left for the caller.
    fn instructions(&mut self, opening: Span, closing: &str) -> Result<Vec<Instruction>> {
        let mut body = Vec::new();
        while !self.at_any(&["END", "ELSE", "ELSEIF"]) {
            if self.kind(0) != Kind::End {
                body.push(self.instruction()?);
            }
            if self.kind(0) == Kind::End {
                let message = format!("This {} has no {closing}.", self.source(opening).to_uppercase());
                let help = "In a script each statement ends with a semicolon, the last one too.";
                return Err(Error::new("PARSE_SYNTAX_ERROR", message).with_help(help).at(opening));
            }
            self.expect(";")?;
        }
        Ok(body)
    }

    fn body(&mut self, opening: Span, closing: &str) -> Result<Vec<Instruction>> {
        let body = self.instructions(opening, closing)?;
        self.expect(closing).map(|()| body)
    }

    fn branches(&mut self, opening: Span) -> Result<Instruction> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat("ELSEIF") {
            let condition = self.checked_part("THEN", |parser| parser.value().map(drop))?;
            self.expect("THEN")?;
            branches.push((condition, self.instructions(opening, "END IF")?));
        }
        let otherwise = self.after("ELSE", |parser| parser.instructions(opening, "END IF"))?.unwrap_or_default();
        self.expect("END IF").map(|()| Instruction::If { branches, otherwise })
    }

    fn for_loop(&mut self, opening: Span) -> Result<Instruction> {
        let name = self.looks_at(1, "AS").then(|| self.identifier().inspect(|_| _ = self.advance())).transpose()?;
        let query = self.checked_part("DO", |parser| parser.parsed_query().map(drop))?;
        self.expect("DO")?;
        Ok(Instruction::For { name: name.map(|name| name.value), query, body: self.body(opening, "END FOR")? })
    }

    /// The place of what comes before `stop`, outside brackets and `CASE`, once `rule` has accepted it.
    fn checked_part(&mut self, stop: &str, rule: impl FnOnce(&mut Parser) -> Result<()>) -> Result<Span> {
        let (first, mut depth) = (self.position, 0usize);
        while self.kind(0) != Kind::End && !self.at(";") && !(depth == 0 && self.peek(0).eq_ignore_ascii_case(stop)) {
            depth =
                (depth + usize::from(self.at_any(&["(", "CASE"]))).saturating_sub(self.at_any(&[")", "END"]).into());
            self.advance();
        }
        let mut tokens = self.tokens[first..self.position].to_vec();
        let end = tokens.last().map_or(self.span().start, |last| last.span.end);
        tokens.push(Token { kind: Kind::End, span: Span { start: end, end } });
        let part = Parser::new(self.text, &tokens, self.bindings);
        Parser { in_script: self.in_script, is_rehearsal: true, depth: self.depth, ..part }.whole(rule)?;
        Ok(Span { start: tokens[0].span.start, end })
    }

    fn value(&mut self) -> Result<ParsedQuery> {
        let value = self.expression()?;
        Ok(self.selecting(vec![value]))
    }

    /// A query whose one row is these values, of which there is at least one.
    pub(super) fn selecting(&mut self, values: Vec<Expr>) -> ParsedQuery {
        let span = values.iter().map(|value| value.span).reduce(Span::to).unwrap_or_default();
        let items = values.into_iter().map(|expr| SelectItem { expr, aliases: Vec::new() }).collect();
        let body = QueryBody::Select(Select { items, ..Select::default() }.into());
        self.with_references(Query::of(body, span))
    }

    pub(super) fn declare(&mut self) -> Result<Declare> {
        let (start, replaces) = (self.span(), self.eat("OR REPLACE"));
        if self.looks_at(1, "HANDLER") || self.looks_at(1, "CONDITION") || self.looks_at(1, "CURSOR") {
            return Err(Error::unsupported("handlers, conditions and cursors").at(start));
        } else if self.at_identifier(1) && !self.looks_at(1, "DEFAULT") {
            self.eat_any(&["VARIABLE", "VAR"]);
        }
        let names = self.list(Self::identifier)?;
        let has_value = |parser: &Self| parser.at_any(&["DEFAULT", "="]);
        let ty = (!has_value(self)).then(|| self.data_type()).transpose()?;
        let value = match self.eat_any(&["DEFAULT", "="]) {
            true => self.expression()?,
            false => self.node(start, ExprKind::Literal(Literal::Null)),
        };
        Ok(Declare { names, replaces, ty, value: self.selecting(vec![value]) })
    }

    /// What follows `SET`, if that assigns variables.
    pub(super) fn assignment(&mut self) -> Result<Option<Assign>> {
        let has_keyword = (self.at_identifier(1) || self.looks_at(1, "(")) && self.eat_any(&["VARIABLE", "VAR"]);
        if !has_keyword && (!self.in_script || self.at_any(&SETTINGS)) {
            return Ok(None);
        } else if self.at("(") {
            let names = self.bracketed_list(Self::name)?;
            self.expect("=")?;
            return Ok(Some(Assign { names, values: self.bracketed(Self::parsed_query)? }));
        }
        let pair = |parser: &mut Self| Ok((parser.name()?, parser.expect("=").and_then(|()| parser.expression())?));
        let (names, values) = self.list(pair)?.into_iter().unzip();
        Ok(Some(Assign { names, values: self.selecting(values) }))
    }
}
