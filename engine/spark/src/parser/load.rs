//! `INSERT` and `COPY INTO`.

use super::Parser;
use crate::ast::{CopyInto, Insert, Query, QueryBody, Statement};
use crate::{Error, Result};

impl Parser<'_> {
    /// A query, `INSERT` or `MERGE`, any of which may start with CTEs.
    pub(super) fn after_ctes(&mut self) -> Result<Statement> {
        let start = self.position;
        let ctes = self.ctes()?;
        if self.eat("MERGE") {
            return self.merge(ctes).map(|change| Statement::Change(change.into()));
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
        let partition_column = |parser: &mut Self| Ok((parser.identifier()?, parser.after("=", Self::expression)?));
        let partition = self.after("PARTITION", |parser| parser.bracketed_list(partition_column))?.unwrap_or_default();
        let static_partition = partition.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let columns = if self.starts_query(0) { Vec::new() } else { self.optional_columns()? };
        let by_name = self.eat("BY NAME");
        let may_replace = !overwrite && columns.is_empty();
        let replace_where = if may_replace { self.after("REPLACE WHERE", Self::condition)? } else { None };
        let mut query = self.parsed_query()?;
        if !ctes.is_empty() {
            let span = query.query.span;
            query.query = Query { ctes, ..Query::of(QueryBody::Nested(Box::new(query.query)), span) };
        }
        Ok(Statement::Insert(Insert { table, overwrite, static_partition, columns, by_name, replace_where, query }))
    }

    pub(super) fn copy_into(&mut self) -> Result<CopyInto> {
        self.in_copy_into = true;
        self.expect("INTO")?;
        let table = self.object_name()?;
        self.refuse_in_copy(&[("BY POSITION", "BY POSITION"), ("(", "a column list")])?;
        self.expect("FROM")?;
        let select = self.after("( SELECT", |parser| parser.list(Self::select_item))?;
        if select.is_some() {
            self.expect("FROM")?;
        }
        let source = self.string_with_span()?;
        self.refuse_in_copy(&[("WITH", "credentials")])?;
        if select.is_some() {
            self.expect(")")?;
        }
        self.expect("FILEFORMAT =")?;
        let format = self.property_key()?;
        let (files, format_options, copy_options) = (Vec::new(), Vec::new(), Vec::new());
        let mut copy = CopyInto { table, select, source, format, files, pattern: None, format_options, copy_options };
        loop {
            let unfiltered = copy.files.is_empty() && copy.pattern.is_none();
            self.refuse_in_copy(&[("VALIDATE", "VALIDATE")])?;
            if unfiltered && self.eat("FILES =") {
                copy.files = self.bracketed_list(Self::string_with_span)?;
            } else if unfiltered && self.eat("PATTERN =") {
                copy.pattern = Some(self.string_with_span()?);
            } else if self.eat("FORMAT_OPTIONS") {
                copy.format_options.extend(self.properties()?);
            } else if self.eat("COPY_OPTIONS") {
                copy.copy_options.extend(self.properties()?);
            } else {
                return Ok(copy);
            }
        }
    }

    fn refuse_in_copy(&self, clauses: &[(&str, &str)]) -> Result<()> {
        let found = clauses.iter().find(|(phrase, _)| self.at(phrase));
        found.map_or(Ok(()), |(_, what)| Err(Error::unsupported(format_args!("{what} in COPY INTO")).at(self.span())))
    }
}
