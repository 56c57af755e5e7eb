//! `INSERT` and `COPY INTO`.

use super::Parser;
use super::lexer::Kind;
use crate::ast::{Change, CopyInto, Credential, FileSelection, Insert, Property, Query, QueryBody, Statement};
use crate::error::bail;
use crate::{Error, Result};

impl Parser<'_> {
    /// A query, `INSERT`, `UPDATE`, `DELETE` or `MERGE`, any of which may start with CTEs.
    pub(super) fn after_ctes(&mut self) -> Result<Statement> {
        let start = self.position;
        let ctes = self.ctes()?;
        if self.at_any(&["UPDATE", "DELETE", "MERGE"]) {
            let change = match self.advance().to_uppercase().as_str() {
                "UPDATE" => self.update()?,
                "DELETE" => self.delete()?,
                _ => self.merge()?,
            };
            return Ok(Statement::Change(Change { ctes, ..change }.into()));
        } else if !self.eat("INSERT") {
            self.position = start;
            self.tables.clear();
            self.cte_names.clear();
            return self.parsed_query().map(Statement::Query);
        }
        let overwrite =
            self.choose(&[("INTO", false), ("OVERWRITE", true)]).ok_or_else(|| self.expected("INTO or OVERWRITE"))?;
        self.eat("TABLE");
        let table = self.object_name()?;
        let value = |parser: &mut Self| parser.reading_no_table("PARTITION", Self::expression);
        let partition_column = |parser: &mut Self| Ok((parser.identifier()?, parser.after("=", value)?));
        let partition = self.after("PARTITION", |parser| parser.bracketed_list(partition_column))?.unwrap_or_default();
        let static_partition = partition.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let columns = if self.starts_query(0) { Vec::new() } else { self.optional_columns()? };
        let by_name = self.eat("BY NAME");
        let may_replace = !overwrite && columns.is_empty();
        let condition = |parser: &mut Self| parser.reading_no_table("REPLACE WHERE", Self::condition);
        let replace_where = if may_replace { self.after("REPLACE WHERE", condition)? } else { None };
        let mut query = self.parsed_query()?;
        if !ctes.is_empty() {
            let span = query.query.span;
            query.query = Query { ctes, ..Query::of(QueryBody::Nested(Box::new(query.query)), span) };
        }
        Ok(Statement::Insert(Insert { table, overwrite, static_partition, columns, by_name, replace_where, query }))
    }

    /// For the parts of an `INSERT` that are resolved apart from its query, with no table or CTE in reach.
    fn reading_no_table<T>(&mut self, clause: &str, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        // With the CTEs hidden, a use of one is noted like that of a table.
        let (start, tables, cte_names) = (self.span(), self.tables.len(), std::mem::take(&mut self.cte_names));
        let parsed = rule(self)?;
        self.cte_names = cte_names;
        if self.tables.len() > tables {
            bail!(self.since(start) => "MLV_UNSUPPORTED", "{clause} cannot read a table or a CTE.");
        }
        Ok(parsed)
    }

    pub(super) fn copy_into(&mut self) -> Result<CopyInto> {
        self.in_copy_into = true;
        self.expect("INTO")?;
        let table = self.object_name()?;
        let positions = if self.eat("BY POSITION") {
            Some(Vec::new())
        } else {
            Some(self.optional_columns()?).filter(|listed| !listed.is_empty())
        };
        self.expect("FROM")?;
        let select = self.after("( SELECT", |parser| parser.list(Self::select_item))?;
        if select.is_some() {
            self.expect("FROM")?;
        }
        let (path, credential) = (self.string_with_span()?, self.after("WITH", Self::credential)?);
        if select.is_some() {
            self.expect(")")?;
        }
        if !self.tables.is_empty() {
            bail!(path.span => "COPY_INTO_UNSUPPORTED_FEATURE", "The SELECT of a COPY INTO reads only its files.");
        }
        self.expect("FILEFORMAT =")?;
        let source = FileSelection {
            path,
            credential,
            format: self.property_key()?,
            files: Vec::new(),
            pattern: None,
            options: Vec::new(),
        };
        let mut copy = CopyInto { table, positions, select, source, validate: None, copy_options: Vec::new() };
        loop {
            let source = &mut copy.source;
            let unfiltered = source.files.is_empty() && source.pattern.is_none();
            if copy.validate.is_none() && self.eat("VALIDATE") {
                copy.validate = Some(self.rows_to_validate()?);
            } else if unfiltered && self.eat("FILES =") {
                source.files = self.bracketed_list(Self::string_with_span)?;
            } else if unfiltered && self.eat("PATTERN =") {
                source.pattern = Some(self.string_with_span()?);
            } else if self.eat("FORMAT_OPTIONS") {
                source.options.extend(self.properties()?);
            } else if self.eat("COPY_OPTIONS") {
                copy.copy_options.extend(self.properties()?);
            } else {
                return Ok(copy);
            }
        }
    }

    fn rows_to_validate(&mut self) -> Result<usize> {
        if self.eat("ALL") || !(self.kind(0) == Kind::Number || self.at("-")) {
            return Ok(usize::MAX);
        }
        let Ok(rows @ 1..) = self.peek(0).parse::<u32>() else {
            bail!(self.span() => "COPY_INTO_SYNTAX_ERROR.VALIDATE_INVALID_ROWS", "VALIDATE takes ALL, or a number of ROWS from 1.");
        };
        self.advance();
        self.expect("ROWS").map(|()| rows as usize)
    }

    /// An error here quotes nothing, since any word of it may be a key.
    fn credential(&mut self) -> Result<Credential> {
        let start = self.span();
        let parsed = self.expect("( CREDENTIAL").and_then(|()| match self.at("(") {
            true => self
                .bracketed_list(|parser| {
                    let key = parser.property_key()?;
                    parser.expect("=").and_then(|()| parser.string()).map(|value| Property { key, value })
                })
                .map(Credential::Given),
            false => self.identifier().map(|name| Credential::Named(name.value)),
        });
        if self.at("ENCRYPTION") {
            return Err(Error::unsupported("ENCRYPTION in COPY INTO").at(self.span()));
        }
        let message =
            "Write WITH (CREDENTIAL name), or WITH (CREDENTIAL (AWS_ACCESS_KEY = '...', AWS_SECRET_KEY = '...')).";
        parsed
            .and_then(|credential| self.expect(")").map(|()| credential))
            .map_err(|_| Error::new("COPY_INTO_SYNTAX_ERROR.CREDENTIAL_SYNTAX", message).at(start))
    }
}
