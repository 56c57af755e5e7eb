//! A recursive-descent parser for Spark 3.5's grammar and the statements that Fabric, Databricks and mlv add.

mod alteration;
mod call;
mod change;
mod data_type;
mod definition;
mod expression;
mod layout;
mod lexer;
mod literal;
mod load;
mod maintenance;
mod program;
mod project;
mod query;
mod relation;
mod schedule;
mod statement;

use crate::ast::{Expr, Ident, Name, ParsedQuery, Reference, Statement};
use crate::error::bail;
use crate::{Error, Result, Settings, Type, Variable};
pub use layout::{format, words};
use lexer::{Kind, Token};
use mlv_api::Span;
use std::collections::BTreeMap;

/// How deep brackets, calls, subqueries and types may nest. It keeps every later recursion within a browser's stack.
pub(crate) const MAX_NESTING: usize = 100;

/// What a statement's text may refer to.
#[derive(Clone, Copy)]
pub struct Bindings<'a> {
    /// The values of `:name` markers, which are read as string literals.
    pub params: &'a BTreeMap<String, String>,
    /// For `IDENTIFIER` and its kin. Elsewhere the resolver finds them.
    pub variables: &'a [Variable],
}

impl Bindings<'static> {
    const NONE: Self = Self { params: &BTreeMap::new(), variables: &[] };
}

/// The statements of a text. Each is parsed when its turn comes, as in a notebook.
pub struct Script<'a> {
    text: &'a str,
    statements: Vec<Vec<Token>>,
}

impl<'a> Script<'a> {
    pub fn new(text: &'a str) -> Self {
        let tokens = lexer::tokenize(text);
        let (mut statements, mut rest) = (Vec::new(), &tokens[..]);
        while !rest.is_empty() {
            let (own, after) = rest.split_at(program::statement_length(text, rest));
            rest = after;
            if let [words @ .., _] = own
                && let Some(Token { span: Span { end, .. }, .. }) = words.last().copied()
            {
                statements.push([words, &[Token { kind: Kind::End, span: Span { start: end, end } }]].concat());
            }
        }
        Self { text, statements }
    }

    pub fn spans(&self) -> Vec<Span> {
        self.statements.iter().map(|tokens| tokens[0].span.to(tokens[tokens.len() - 1].span)).collect()
    }

    pub fn parse(&self, index: usize, bindings: Bindings) -> Result<Statement> {
        Parser::new(self.text, &self.statements[index], bindings).whole(Parser::statement)
    }

    /// With each `${key}` replaced first. Also says whether one was, since the places are then none of the script's.
    pub fn parse_under(&self, index: usize, settings: &Settings, bindings: Bindings) -> (Result<Statement>, bool) {
        let tokens = &self.statements[index];
        match settings.substitute(&self.text[tokens[0].span.start..tokens[tokens.len() - 1].span.end]) {
            Ok(None) => (self.parse(index, bindings), false),
            Ok(Some(text)) => (parse_statement(&text, bindings), true),
            Err(error) => (Err(error), true),
        }
    }
}

/// Whether the text holds no statement that is still to be ended by its semicolon.
pub fn is_complete(text: &str) -> bool {
    Script::new(text).spans().last().is_none_or(|last| layout::words(&text[last.end..]).contains(&";"))
}

/// What a `CREATE` statement names, however wrong the rest of it is.
pub fn created_name(text: &str) -> Option<Name> {
    let tokens = lexer::tokenize(text);
    let mut parser = Parser::new(text, &tokens, Bindings::NONE);
    parser.expect("CREATE").ok()?;
    parser.eat("OR REPLACE");
    parser.object().ok()?;
    parser.eat("IF NOT EXISTS");
    parser.name().ok()
}

fn parse<T>(text: &str, rule: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
    Parser::new(text, &lexer::tokenize(text), Bindings::NONE).whole(rule)
}

pub fn parse_statement(text: &str, bindings: Bindings) -> Result<Statement> {
    Parser::new(text, &lexer::tokenize(text), bindings).whole(Parser::statement)
}

pub fn parse_query(text: &str) -> Result<ParsedQuery> {
    parse(text, |parser| parser.parsed_query())
}

pub fn parse_expression(text: &str) -> Result<Expr> {
    parse(text, |parser| parser.expression())
}

pub fn parse_name(text: &str) -> Result<Name> {
    parse(text, |parser| parser.name())
}

/// A type, or a list of columns as in `a INT, b STRING`.
pub fn parse_schema(text: &str) -> Result<Type> {
    parse(text, |parser| parser.data_type()).or_else(|_| parse(text, |parser| parser.struct_fields()))
}

struct Parser<'a> {
    text: &'a str,
    /// Ends with [`Kind::End`].
    tokens: &'a [Token],
    position: usize,
    depth: usize,
    bindings: Bindings<'a>,
    tables: Vec<Reference>,
    unaliased: Vec<Span>,
    /// The names of the CTEs in reach, which hide tables.
    cte_names: Vec<String>,
    first_parameter: Option<Span>,
    first_time_travel: Option<Span>,
    /// Databricks' `::` cast, which Spark 3.5 lacks, is allowed inside `COPY INTO`.
    in_copy_into: bool,
    in_script: bool,
    /// Only the syntax matters, and variables have no values yet.
    is_rehearsal: bool,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, tokens: &'a [Token], bindings: Bindings<'a>) -> Self {
        Self {
            text,
            tokens,
            position: 0,
            depth: 0,
            bindings,
            tables: Vec::new(),
            unaliased: Vec::new(),
            cte_names: Vec::new(),
            first_parameter: None,
            first_time_travel: None,
            in_copy_into: false,
            in_script: false,
            is_rehearsal: false,
        }
    }

    fn whole<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let parsed = rule(self)?;
        if self.kind(0) == Kind::End { Ok(parsed) } else { Err(self.expected("the end of the statement")) }
    }

    fn token(&self, ahead: usize) -> Token {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    fn kind(&self, ahead: usize) -> Kind {
        self.token(ahead).kind
    }

    fn source(&self, span: Span) -> &'a str {
        &self.text[span.start..span.end]
    }

    fn peek(&self, ahead: usize) -> &'a str {
        self.source(self.token(ahead).span)
    }

    fn span(&self) -> Span {
        self.token(0).span
    }

    /// From `start` to the last token consumed.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.position.saturating_sub(1)].span)
    }

    fn advance(&mut self) -> &'a str {
        let text = self.peek(0);
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        text
    }

    /// Whether the tokens from `ahead` on are these space-separated keywords and symbols.
    fn looks_at(&self, ahead: usize, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(offset, word)| self.peek(ahead + offset).eq_ignore_ascii_case(word))
    }

    fn at(&self, phrase: &str) -> bool {
        self.looks_at(0, phrase)
    }

    fn at_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.at(phrase))
    }

    fn eat(&mut self, phrase: &str) -> bool {
        let found = self.at(phrase);
        if found {
            self.position += phrase.split(' ').count();
        }
        found
    }

    fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    /// The value that goes with the first of the phrases found.
    fn choose<T: Clone>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(phrase, _)| self.eat(phrase)).map(|(_, value)| value.clone())
    }

    fn expect(&mut self, phrase: &str) -> Result<()> {
        phrase
            .split(' ')
            .try_for_each(|word| if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) })
    }

    /// Parses `rule` if `phrase` comes first.
    fn after<T>(&mut self, phrase: &str, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.eat(phrase).then(|| rule(self)).transpose()
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn bracketed<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let parsed = rule(self)?;
        self.expect(")")?;
        Ok(parsed)
    }

    fn bracketed_list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.bracketed(|parser| parser.list(item))
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let parsed = self.deepen().and_then(|()| rule(self));
        self.depth = depth;
        parsed
    }

    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            bail!(self.span() => "MLV_NESTING_LIMIT", "The SQL nests more than {MAX_NESTING} levels deep here. Move part of it into a view.");
        }
        Ok(())
    }

    fn at_identifier(&self, ahead: usize) -> bool {
        matches!(self.kind(ahead), Kind::Word | Kind::Backquoted)
    }

    fn identifier(&mut self) -> Result<Ident> {
        let span = self.span();
        let value = match self.kind(0) {
            Kind::Word => self.advance().to_owned(),
            Kind::Backquoted => self.advance()[1..span.end - span.start - 1].replace("``", "`"),
            _ => return Err(self.expected("a name")),
        };
        Ok(Ident { value, span })
    }

    fn name(&mut self) -> Result<Name> {
        let start = self.span();
        if self.at("IDENTIFIER (") {
            return self.identifier_clause();
        }
        let mut parts = vec![self.identifier()?.value];
        while self.at(".") && self.at_identifier(1) {
            self.advance();
            parts.push(self.identifier()?.value);
        }
        Ok(Name { parts, span: self.since(start) })
    }

    /// The name of a table, view or schema, where a hyphen cannot be a minus.
    fn object_name(&mut self) -> Result<Name> {
        let name = self.name()?;
        if self.at("-") {
            let error =
                Error::new("INVALID_IDENTIFIER", "A name with a hyphen must be in backquotes, as in `my-table`.");
            return Err(error.at(name.span.to(self.token(1).span)));
        }
        Ok(name)
    }

    fn expected(&self, what: &str) -> Error {
        let found = self.peek(0);
        let syntax = |message: String| Error::new("PARSE_SYNTAX_ERROR", message);
        let error = match self.kind(0) {
            Kind::End => syntax(format!("Syntax error at the end of the statement: expected {what}.")),
            Kind::UnclosedComment => Error::new("UNCLOSED_BRACKETED_COMMENT", "This comment is never closed with */."),
            Kind::Invalid if found.starts_with(['\'', '"', '`']) => syntax("This quote is never closed.".into()),
            _ => syntax(format!(
                "Syntax error at or near '{}': expected {what}.",
                mlv_api::mask_secrets(found).chars().take(40).collect::<String>()
            )),
        };
        let end = found.find('\n').map_or(self.span().end, |newline| self.span().start + newline);
        let error = error.at(Span { start: self.span().start, end });
        match self.habit_from_another_dialect() {
            Some(help) => error.with_help(help),
            None => error,
        }
    }

    fn habit_from_another_dialect(&self) -> Option<&'static str> {
        // A word that Spark does not know is taken for an alias or a column, so the error may come a token or two late.
        let behind = |count: usize| self.position.checked_sub(count).map_or("", |at| self.source(self.tokens[at].span));
        let near = |word: &str| (0..3).any(|count| behind(count).eq_ignore_ascii_case(word));
        Some(match self.peek(0) {
            "::" => "Spark 3.5 has no `::`. Write CAST(value AS type).",
            ":" => "Spark 3.5 has no `:` for JSON. Write get_json_object(value, '$.path').",
            "[" => "Spark quotes a name with backquotes, as in `my column`, and builds an array with array(1, 2).",
            "“" | "”" | "‘" | "’" => "This is a curly quote. Type a straight one.",
            _ if near("QUALIFY") => {
                "Spark 3.5 has no QUALIFY. Compute the window in a subquery, and filter it with WHERE."
            }
            _ if near("TOP") || near("FETCH") => "Spark has no TOP or FETCH. End the query with LIMIT n.",
            _ if near("EXCEPT")
                || near("EXCLUDE")
                || (behind(3) == "*" && behind(2).eq_ignore_ascii_case("EXCEPT")) =>
            {
                "Spark 3.5 has no `* EXCEPT`. List the columns that you want."
            }
            _ if near("RECURSIVE") => "Spark 3.5 has no recursive CTEs. Join the table to itself once for each level.",
            _ if near("APPLY") => "Spark has no APPLY. Write a LATERAL join or LATERAL VIEW.",
            _ if self.at("FROM") && behind(1) == "," => "Remove the comma before FROM.",
            _ => return None,
        })
    }
}
