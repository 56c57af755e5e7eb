//! Tells statements apart, and parses the short ones.

use super::Parser;
use super::lexer::Kind;
use crate::ast::{Name, Object, Publish, Refresh, RefreshScope, Report, Show, Statement};
use crate::{Error, Result, Settings};
use mlv_api::Action;

const STATEMENTS: &[&str] = &[
    "SELECT", "WITH", "VALUES", "CREATE", "DROP", "ALTER", "INSERT", "COPY", "REFRESH", "VALIDATE", "SHOW", "DESCRIBE",
    "EXPLAIN", "USE", "SET", "RESET", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "RESTORE", "COMMENT", "PUBLISH",
    "OPTIMIZE", "VACUUM", "REORG", "EXEC", "EXECUTE", "BEGIN", "DECLARE", "RUN", "CANCEL", "ADVANCE", "LAND", "TEST",
    "CHECK", "APPLY", "EXPORT",
];

/// Statements of Spark, Delta or Fabric that are refused by name rather than as bad syntax.
const UNSUPPORTED: &[&str] = &[
    "ANALYZE",
    "CACHE",
    "UNCACHE",
    "MSCK",
    "GRANT",
    "REVOKE",
    "START",
    "COMMIT",
    "ROLLBACK",
    "EXECUTE IMMEDIATE",
    "REFRESH TABLE",
    "ALTER SCHEMA",
    "ALTER DATABASE",
    "EXPLAIN INSERT",
    "DESCRIBE SCHEMA",
    "DESCRIBE DATABASE",
    "SHOW TABLE EXTENDED",
    "CREATE EXTERNAL TABLE",
    "CREATE GLOBAL TEMPORARY VIEW",
    "CREATE OR REPLACE FUNCTION",
    "CREATE TEMPORARY FUNCTION",
    "CREATE FUNCTION",
];

const OBJECTS: &[(&str, Object)] = &[
    ("MATERIALIZED LAKE VIEW", Object::LakeView),
    ("TABLE", Object::Table),
    ("VIEW", Object::View),
    ("SHORTCUT", Object::Shortcut),
];

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<Statement> {
        if let Some(phrase) =
            UNSUPPORTED.iter().find(|phrase| self.at(phrase) && (!phrase.contains(' ') || self.kind(2) != Kind::End))
        {
            return Err(Error::unsupported(phrase).at(self.span()));
        }
        if self.at_block() {
            return self.program().map(Statement::Script);
        } else if let Some(command) = self.schedule_command()? {
            return Ok(Statement::Schedule(command));
        } else if self.at_any(&["IF", "FOR"]) {
            return Err(self
                .expected("a statement")
                .with_help("IF and FOR belong in a script, between BEGIN and END."));
        } else if self.at_any(&["WITH", "INSERT", "MERGE"]) {
            return self.after_ctes();
        } else if self.starts_query(0) {
            return self.parsed_query().map(Statement::Query);
        }
        if !self.at_any(STATEMENTS) && !self.at("DESC") {
            return Err(self.expected("a statement").suggesting(self.peek(0), STATEMENTS.iter().copied()));
        }
        match self.advance().to_uppercase().as_str() {
            "CREATE" => self.create(),
            "DROP" => self.drop(),
            "ALTER" => self.alter(),
            "UPDATE" => self.update().map(|change| Statement::Change(change.into())),
            "DELETE" => self.delete().map(|change| Statement::Change(change.into())),
            "TRUNCATE" => self.expect("TABLE").and_then(|()| self.object_name()).map(Statement::Truncate),
            "RESTORE" => self.restore(),
            "COMMENT" => self.comment_on(),
            "PUBLISH" => self.publish().map(Statement::Publish),
            "COPY" => self.copy_into().map(Statement::CopyInto),
            "REFRESH" => self.refresh().map(Statement::Refresh),
            "VALIDATE" => self.validate(),
            "TEST" if self.at("PROJECT") => self.project(Action::Test { filter: String::new() }),
            "TEST" => self.test().map(Statement::Test),
            "CHECK" => self.project(Action::Check),
            "APPLY" => self.project(Action::Apply { prune: false }),
            "EXPORT" => self.export(),
            "SHOW" => self.show().map(Statement::Show),
            "DESCRIBE" | "DESC" => self.describe(),
            "EXPLAIN" if self.eat("REFRESH") => self.refresh().map(Statement::ExplainRefresh),
            "EXPLAIN" if self.at_any(&["CREATE", "DROP", "ALTER"]) => self.impact(),
            "EXPLAIN" => {
                self.eat_any(&["EXTENDED", "FORMATTED"]);
                self.parsed_query().map(Statement::Explain)
            }
            "USE" => {
                if self.at_identifier(1) {
                    self.eat_any(&["SCHEMA", "DATABASE", "NAMESPACE"]);
                }
                self.object_name().map(Statement::Use)
            }
            "OPTIMIZE" => self.optimize().map(Statement::Optimize),
            "REORG" => self.reorg().map(Statement::Optimize),
            "VACUUM" => self.vacuum().map(Statement::Vacuum),
            "EXEC" | "EXECUTE" => self.health_procedure().map(Statement::Health),
            "DECLARE" => self.declare().map(Statement::Declare),
            "CANCEL" => self.expect("RUN").and_then(|()| self.string_with_span()).map(Statement::CancelRun),
            "ADVANCE" => self.clock_target().map(Statement::AdvanceClock),
            "LAND" => self.land().map(Statement::Land),
            "SET" => self.assignment()?.map_or_else(|| self.set(), |assign| Ok(Statement::Assign(assign))),
            "RESET" => Ok(Statement::Reset(self.rest_of_statement().map(str::to_owned))),
            _ => Err(self.expected("an expression")),
        }
    }

    pub(super) fn object(&mut self) -> Result<Object> {
        self.choose(OBJECTS).ok_or_else(|| {
            let error = self.expected("SCHEMA, TABLE, VIEW, SHORTCUT or MATERIALIZED LAKE VIEW");
            if self.at("MATERIALIZED") { error.with_help("Fabric spells it MATERIALIZED LAKE VIEW.") } else { error }
        })
    }

    fn drop(&mut self) -> Result<Statement> {
        if self.eat_any(&["SCHEMA", "DATABASE", "NAMESPACE"]) {
            let (if_exists, name) = (self.eat("IF EXISTS"), self.object_name()?);
            let cascade = self.choose(&[("CASCADE", true), ("RESTRICT", false)]) == Some(true);
            return Ok(Statement::DropSchema { name, if_exists, cascade });
        }
        let (object, if_exists, name) = (self.object()?, self.eat("IF EXISTS"), self.object_name()?);
        self.eat("PURGE");
        Ok(Statement::Drop { object, name, if_exists })
    }

    fn restore(&mut self) -> Result<Statement> {
        self.eat("TABLE");
        let name = self.object_name()?;
        self.eat("TO");
        Ok(Statement::Restore(name, self.as_of()?.ok_or_else(|| self.expected("VERSION AS OF or TIMESTAMP AS OF"))?))
    }

    fn publish(&mut self) -> Result<Publish> {
        self.expect("LAKE TO")?;
        let mut publish = Publish { destination: self.string()?, ..Publish::default() };
        let mut extra = |parser: &mut Self| {
            let flag = match parser.choose(&[("FILES", 0), ("DROPPED ROWS", 1), ("HISTORY", 2)]) {
                Some(0) => &mut publish.files,
                Some(1) => &mut publish.dropped_rows,
                Some(_) => &mut publish.history,
                None => return Err(parser.expected("FILES, DROPPED ROWS or HISTORY")),
            };
            *flag = true;
            Ok(())
        };
        self.after("WITH", |parser| parser.list(&mut extra))?;
        Ok(publish)
    }

    /// What follows `DESCRIBE`. The table may be given by its path.
    pub(super) fn report(&mut self) -> Result<(Name, Report)> {
        let is_history =
            self.choose(&[("HISTORY", true), ("DETAIL", false)]).ok_or_else(|| self.expected("HISTORY or DETAIL"))?;
        let name = self.name_or_path()?;
        if !is_history {
            return Ok((name, Report::Detail));
        }
        Ok((name, Report::History { limit: self.after("LIMIT", Self::count)? }))
    }

    fn refresh(&mut self) -> Result<Refresh> {
        self.expect("MATERIALIZED LAKE")?;
        if self.eat("VIEWS") {
            let scope = self.after("IN", Self::object_name)?.map_or(RefreshScope::All, RefreshScope::Schema);
            return Ok(Refresh { scope, full: self.eat("FULL"), verify: self.eat("VERIFY") });
        }
        self.expect("VIEW")?;
        let (names, full, with_upstream) = (self.list(Self::object_name)?, self.eat("FULL"), self.eat("WITH UPSTREAM"));
        let scope = RefreshScope::Views { names, with_upstream };
        Ok(Refresh { scope, full: full || self.eat("FULL"), verify: self.eat("VERIFY") })
    }

    fn show(&mut self) -> Result<Show> {
        let plurals = [
            ("MATERIALIZED LAKE VIEWS", Object::LakeView),
            ("TABLES", Object::Table),
            ("VIEWS", Object::View),
            ("SHORTCUTS", Object::Shortcut),
        ];
        Ok(if let Some(object) = self.choose(&plurals) {
            let schema = self.eat_any(&["IN", "FROM"]).then(|| self.object_name()).transpose()?;
            Show::Objects { object, schema, pattern: self.pattern()? }
        } else if self.eat_any(&["SCHEMAS", "DATABASES", "NAMESPACES"]) {
            Show::Schemas { pattern: self.pattern()? }
        } else if self.eat_any(&["FUNCTIONS", "ALL FUNCTIONS", "SYSTEM FUNCTIONS"]) {
            Show::Functions { pattern: self.pattern()? }
        } else if self.eat_any(&["COLUMNS IN", "COLUMNS FROM"]) {
            Show::Columns(self.object_name()?)
        } else if self.eat("PARTITIONS") {
            Show::Partitions(self.object_name()?)
        } else if self.eat("TBLPROPERTIES") {
            let name = self.object_name()?;
            Show::Properties {
                name,
                key: self.at("(").then(|| self.bracketed(Self::property_key)).transpose()?.map(|key| key.value),
            }
        } else if self.eat("CREATE") {
            Show::Create { object: self.object()?, name: self.object_name()? }
        } else {
            return Err(self.expected("SCHEMAS, TABLES, VIEWS, MATERIALIZED LAKE VIEWS, COLUMNS, PARTITIONS, TBLPROPERTIES, FUNCTIONS or CREATE"));
        })
    }

    fn pattern(&mut self) -> Result<Option<String>> {
        (self.eat("LIKE") || self.kind(0) == Kind::String).then(|| self.string()).transpose()
    }

    fn describe(&mut self) -> Result<Statement> {
        // A lone word after DESCRIBE is a table, whatever it spells.
        let has_keyword = self.kind(1) != Kind::End && !self.looks_at(1, ".");
        if has_keyword && self.at_any(&["HISTORY", "DETAIL"]) {
            return self.report().map(|(name, report)| Statement::Report(name, report));
        }
        if has_keyword && self.eat("FUNCTION") {
            self.eat("EXTENDED");
            return self.identifier().map(Statement::DescribeFunction);
        }
        if has_keyword && (self.eat("QUERY") || (self.starts_query(0) && !self.at("TABLE"))) {
            return self.parsed_query().map(Statement::DescribeQuery);
        }
        let extended = has_keyword && {
            self.choose(OBJECTS);
            self.eat_any(&["EXTENDED", "FORMATTED"])
        };
        Ok(Statement::Describe { name: self.object_name()?, extended })
    }

    fn set(&mut self) -> Result<Statement> {
        if self.eat("TIME ZONE") {
            let zone = if self.eat("LOCAL") { "UTC".to_owned() } else { self.string()? };
            return Ok(Statement::Set { key: Some(Settings::TIME_ZONE.to_owned()), value: Some(zone) });
        }
        let unquoted = |text: &str| text.trim().trim_matches(['`', '\'', '"']).to_owned();
        let rest = self.rest_of_statement();
        Ok(match rest.and_then(|rest| rest.split_once('=')) {
            Some((key, value)) => {
                // A variable keeps its quotes, as in Spark, so that `${name}` can stand for a string.
                let (key, kept) = (unquoted(key), value.trim().trim_matches('`'));
                let is_setting = key.starts_with("spark.") || key.starts_with("mlv.");
                Statement::Set {
                    value: Some(if is_setting { unquoted(value) } else { kept.to_owned() }),
                    key: Some(key),
                }
            }
            None => Statement::Set { key: rest.filter(|rest| *rest != "-v").map(unquoted), value: None },
        })
    }

    fn rest_of_statement(&mut self) -> Option<&str> {
        let start = self.span();
        let is_empty = self.kind(0) == Kind::End;
        self.position = self.tokens.len() - 1;
        (!is_empty).then(|| self.source(self.since(start)))
    }
}
