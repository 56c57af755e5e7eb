//! `TEST`, and the statements that act on a folder of definitions.

use super::Parser;
use super::lexer::{Kind, Token};
use crate::ast::{Expectation, Expected, GivenRows, Statement, Test};
use crate::{Error, Result};
use mlv_api::{Action, ExportFormat, Span};

const PARTS: [&str; 2] = ["GIVEN", "EXPECT"];

impl Parser<'_> {
    pub(super) fn test(&mut self) -> Result<Test> {
        let name = self.string_with_span()?;
        let (at, mut given, mut expectations) = (self.after("AT", Self::string_with_span)?, Vec::new(), Vec::new());
        while self.eat("GIVEN") {
            given.push((self.object_name()?, self.given_rows()?));
        }
        self.expect("EXPECT")?;
        loop {
            let view = self.object_name()?;
            let expected = if self.eat("EMPTY") {
                Expected::Nothing
            } else if self.eat("FAILS") {
                Expected::Failure(self.identifier()?)
            } else if self.eat("DROPS") {
                let count = self.count()? as u64;
                self.eat_any(&["ROWS", "ROW"]);
                Expected::Drops(count)
            } else {
                Expected::Rows(self.given_rows()?.into())
            };
            expectations.push(Expectation { view, expected });
            if !self.eat("EXPECT") {
                return Ok(Test { name, at, given, expectations });
            }
        }
    }

    /// The query ends at the next part's keyword, which it would otherwise take for an alias.
    fn given_rows(&mut self) -> Result<GivenRows> {
        let has_columns = self.at("(") && !self.starts_query(0);
        let columns = if has_columns { self.bracketed_list(Self::identifier)? } else { Vec::new() };
        if !self.eat("AS") && !self.starts_query(0) {
            return Err(self.expected("VALUES or a query"));
        }
        let (mut length, mut depth) = (0, 0);
        while self.kind(length) != Kind::End && !(depth == 0 && PARTS.iter().any(|part| self.looks_at(length, part))) {
            depth += i32::from(self.peek(length) == "(") - i32::from(self.peek(length) == ")");
            length += 1;
        }
        let start = self.token(length).span.start;
        let end = Token { kind: Kind::End, span: Span { start, end: start } };
        let tokens = [&self.tokens[self.position..self.position + length], &[end]].concat();
        self.position += length;
        Ok(GivenRows { columns, query: Parser::new(self.text, &tokens, self.bindings).whole(Parser::parsed_query)? })
    }

    /// What follows `CHECK`, `APPLY` or `TEST`.
    pub(super) fn project(&mut self, mut action: Action) -> Result<Statement> {
        self.expect("PROJECT")?;
        let folder = self.string_with_span()?;
        if let Action::Apply { .. } = action {
            let prune = self.eat("PRUNE");
            action =
                if self.eat("DRY RUN") { Action::Plan { prune, with_rows: true } } else { Action::Apply { prune } };
        }
        Ok(Statement::Project(Some(folder), action))
    }

    pub(super) fn export(&mut self) -> Result<Statement> {
        self.expect("VIEWS AS")?;
        let formats = [
            ("NOTEBOOK", ExportFormat::Notebook),
            ("IPYNB", ExportFormat::Ipynb),
            ("PIPELINE", ExportFormat::Pipeline),
        ];
        let format = self.choose(&formats).ok_or_else(|| self.expected("NOTEBOOK, IPYNB or PIPELINE"))?;
        Ok(Statement::Project(None, Action::Export { format }))
    }

    /// What follows `EXPLAIN`, where it is a statement that may break views.
    pub(super) fn impact(&mut self) -> Result<Statement> {
        self.nested(Self::statement).map(|statement| Statement::ExplainImpact(statement.into()))
    }

    pub(super) fn validate(&mut self) -> Result<Statement> {
        let start = self.span();
        if !self.eat("CREATE") {
            return self.expect("MATERIALIZED LAKE VIEW").and_then(|()| self.object_name()).map(Statement::Validate);
        }
        match self.create()? {
            Statement::CreateLakeView(create) => Ok(Statement::ValidateDefinition(create)),
            _ => Err(Error::new("PARSE_SYNTAX_ERROR", "VALIDATE is for a materialized lake view.").at(start)),
        }
    }
}
