//! `OPTIMIZE`, `REORG`, `VACUUM` and Fabric's health procedure.

use super::lexer::Kind;
use super::{Parser, parse_name};
use crate::ast::{Name, Optimize, Vacuum};
use crate::error::bail;
use crate::{Error, Result};

const HEALTH_PROCEDURE: &str = "sp_get_table_health_metrics";

impl Parser<'_> {
    pub(super) fn name_or_path(&mut self) -> Result<Name> {
        if self.kind(0) != Kind::String {
            return self.object_name();
        }
        self.string_with_span().map(|path| Name { parts: vec!["delta".into(), path.value], span: path.span })
    }

    pub(super) fn optimize(&mut self) -> Result<Optimize> {
        let (table, filter) = (self.name_or_path()?, self.after("WHERE", Self::condition)?);
        let columns = |parser: &mut Self| match parser.at("(") {
            true => parser.bracketed_list(Self::name),
            false => parser.list(Self::name),
        };
        let zorder = self.after("ZORDER BY", columns)?.unwrap_or_default();
        Ok(Optimize {
            table,
            filter,
            zorder,
            vorder: self.eat("VORDER"),
            purges: false,
            is_dry_run: self.eat("DRY RUN"),
        })
    }

    pub(super) fn reorg(&mut self) -> Result<Optimize> {
        self.expect("TABLE")?;
        let (table, filter) = (self.name_or_path()?, self.after("WHERE", Self::condition)?);
        self.expect("APPLY ( PURGE )")?;
        Ok(Optimize { table, filter, zorder: Vec::new(), vorder: false, purges: true, is_dry_run: false })
    }

    pub(super) fn vacuum(&mut self) -> Result<Vacuum> {
        let table = self.name_or_path()?;
        if self.at("USING INVENTORY") {
            return Err(Error::unsupported("VACUUM USING INVENTORY").at(self.span()));
        }
        let is_lite = self.choose(&[("LITE", true), ("FULL", false)]) == Some(true);
        let hours = |parser: &mut Self| {
            let (span, hours) = (parser.span(), parser.peek(0).parse().ok().filter(|_| parser.kind(0) == Kind::Number));
            let hours = hours.ok_or_else(|| parser.expected("a number of hours from 0"))?;
            parser.advance();
            parser.expect("HOURS").map(|()| (hours, span))
        };
        Ok(Vacuum { table, is_lite, retain_hours: self.after("RETAIN", hours)?, is_dry_run: self.eat("DRY RUN") })
    }

    /// What follows `EXEC`. It is T-SQL, so the name in the string may have square brackets.
    pub(super) fn health_procedure(&mut self) -> Result<Name> {
        let procedure = self.name()?;
        if !procedure.parts.last().is_some_and(|name| name.eq_ignore_ascii_case(HEALTH_PROCEDURE)) {
            let error = Error::unsupported(format_args!("the procedure {procedure}")).at(procedure.span);
            return Err(error.with_help(format!("Its only procedure is sys.{HEALTH_PROCEDURE}.")));
        }
        if self.at("@") {
            self.expect("@ table_name =")?;
        }
        if self.kind(1) == Kind::String {
            self.eat("N");
        }
        let argument = self.expression()?;
        let Some(text) = self.constant_text(&argument) else {
            bail!(argument.span => "NOT_A_CONSTANT_STRING.NOT_CONSTANT", "Give the table's name as a string, such as 'dbo.sales'.");
        };
        match parse_name(&text).or_else(|_| parse_name(&text.replace(['[', ']'], "`"))) {
            Ok(name) => Ok(Name { span: argument.span, ..name }),
            Err(_) => bail!(argument.span => "PARSE_SYNTAX_ERROR", "'{text}' is not a table's name."),
        }
    }
}
