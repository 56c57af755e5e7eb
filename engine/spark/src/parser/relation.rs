//! The `FROM` clause.

use super::Parser;
use super::lexer::Kind;
use crate::ast::{
    Alias, AsOf, Expr, ExprKind, Join, JoinCondition, JoinKind, Pivot, Reference, Relation, RelationStep, Sample,
    TableFactor, TableKind, Unpivot,
};
use crate::error::bail;
use crate::{Error, Result};
use mlv_api::Span;

const MAX_JOINS: usize = 100;

const AFTER_A_TABLE: &[&str] = &[
    "JOIN",
    "INNER",
    "LEFT",
    "RIGHT",
    "FULL",
    "CROSS",
    "SEMI",
    "ANTI",
    "NATURAL",
    "ON",
    "USING",
    "PIVOT (",
    "UNPIVOT",
    "TABLESAMPLE",
];

const JOIN_KINDS: &[(&str, JoinKind)] = &[
    ("JOIN", JoinKind::Inner),
    ("INNER JOIN", JoinKind::Inner),
    ("CROSS JOIN", JoinKind::Inner),
    ("LEFT JOIN", JoinKind::Left),
    ("LEFT OUTER JOIN", JoinKind::Left),
    ("RIGHT JOIN", JoinKind::Right),
    ("RIGHT OUTER JOIN", JoinKind::Right),
    ("FULL JOIN", JoinKind::Full),
    ("FULL OUTER JOIN", JoinKind::Full),
    ("SEMI JOIN", JoinKind::Semi),
    ("LEFT SEMI JOIN", JoinKind::Semi),
    ("ANTI JOIN", JoinKind::Anti),
    ("LEFT ANTI JOIN", JoinKind::Anti),
];

impl Parser<'_> {
    /// In Spark a comma is a join like any other, so `a, b JOIN c ON a.x = c.x` works.
    pub(super) fn table_list(&mut self) -> Result<Relation> {
        self.eat("LATERAL");
        let mut relation = Relation { first: self.table_factor()?, steps: Vec::new() };
        while let Some(step) = self.relation_step()? {
            relation.steps.push(step);
            if relation.steps.len() > MAX_JOINS {
                bail!(self.span() => "MLV_NESTING_LIMIT", "One FROM clause can have at most {MAX_JOINS} joins.");
            }
        }
        Ok(relation)
    }

    /// Those that follow the select list in `FROM t SELECT ...`.
    pub(super) fn lateral_views(&mut self, from: &mut Option<Relation>) -> Result<()> {
        while let (Some(relation), true) = (&mut *from, self.at("LATERAL VIEW")) {
            relation.steps.extend(self.relation_step()?);
        }
        Ok(())
    }

    fn relation_step(&mut self) -> Result<Option<RelationStep>> {
        if self.eat("LATERAL VIEW") {
            return self.lateral_view().map(Some);
        } else if self.eat("PIVOT") {
            return self.bracketed(Self::pivot).map(|pivot| Some(RelationStep::Pivot(pivot)));
        } else if self.eat("UNPIVOT") {
            return self.unpivot().map(|unpivot| Some(RelationStep::Unpivot(unpivot)));
        }
        let (comma, natural) = (self.eat(","), self.eat("NATURAL"));
        let Some(kind) = (if comma { Some(JoinKind::Inner) } else { self.choose(JOIN_KINDS) }) else {
            return if natural { Err(self.expected("JOIN")) } else { Ok(None) };
        };
        let lateral = self.eat("LATERAL");
        let right = self.table_factor()?;
        let condition = if natural {
            JoinCondition::Natural
        } else if !comma && self.eat("ON") {
            JoinCondition::On(self.expression()?)
        } else if !comma && self.eat("USING") {
            JoinCondition::Using(self.bracketed_list(Self::identifier)?)
        } else {
            JoinCondition::None
        };
        Ok(Some(RelationStep::Join(Box::new(Join { kind, lateral, right, condition }))))
    }

    fn lateral_view(&mut self) -> Result<RelationStep> {
        let outer = self.eat("OUTER");
        let name = self.name()?;
        let call = Box::new(self.call(name)?);
        let alias = if self.at("AS") { None } else { Some(self.identifier()?) };
        let named = self.eat("AS") || self.at_bare_alias(AFTER_A_TABLE);
        let columns = if named { self.list(Self::identifier)? } else { Vec::new() };
        Ok(RelationStep::LateralView { call, outer, alias, columns })
    }

    fn pivot(&mut self) -> Result<Pivot> {
        let aggregates = self.list(Self::select_item)?;
        self.expect("FOR")?;
        let columns = self.one_or_bracketed(Self::column)?;
        self.expect("IN")?;
        Ok(Pivot { aggregates, columns, values: self.bracketed_list(Self::select_item)? })
    }

    fn unpivot(&mut self) -> Result<Unpivot> {
        let include_nulls = self.choose(&[("INCLUDE NULLS", true), ("EXCLUDE NULLS", false)]) == Some(true);
        self.expect("(")?;
        let value_columns = self.one_or_bracketed(Self::identifier)?;
        self.expect("FOR")?;
        let name_column = self.identifier()?;
        self.expect("IN")?;
        let groups = self.bracketed_list(|parser| {
            let columns = parser.one_or_bracketed(Self::column)?;
            let aliased = parser.eat("AS") || parser.at_identifier(0);
            Ok((columns, aliased.then(|| parser.identifier()).transpose()?))
        })?;
        self.expect(")")?;
        Ok(Unpivot {
            include_nulls,
            value_columns,
            name_column,
            groups,
            alias: self.table_alias()?.map(|alias| alias.name),
        })
    }

    fn one_or_bracketed<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.at("(") { self.bracketed_list(item) } else { Ok(vec![item(self)?]) }
    }

    fn column(&mut self) -> Result<Expr> {
        self.name().map(|name| Expr { kind: ExprKind::Column(name.parts), span: name.span })
    }

    pub(super) fn table_factor(&mut self) -> Result<TableFactor> {
        let start = self.span();
        let kind = if self.at_bracketed_query() {
            TableKind::Query(Box::new(self.bracketed(Self::query)?))
        } else if self.at_any(&["( DESCRIBE", "( DESC"]) && self.at_identifier(3) {
            let (name, report) = self.bracketed(|parser| {
                parser.advance();
                parser.report()
            })?;
            self.tables.push(Reference::Report(name.clone(), report));
            TableKind::Report { name, report }
        } else if self.at("(") {
            TableKind::Nested(Box::new(self.nested(|parser| parser.bracketed(Self::table_list))?))
        } else if self.eat("VALUES") {
            TableKind::Values(self.list(Self::expression)?)
        } else if self.at_identifier(0) && self.looks_at(1, "(") && !self.at("IDENTIFIER") {
            let name = self.name()?;
            let mut call = self.call(name)?;
            let takes_table = crate::ast::TABLE_FUNCTIONS.contains(&call.function().as_str());
            if let Some(table) = call.args.first_mut().filter(|_| takes_table)
                && let Some(text) = self.constant_text(table)
            {
                table.kind = crate::ast::ExprKind::Literal(crate::ast::Literal::String(text));
            }
            self.tables.extend(Reference::of_call(&call));
            TableKind::Function(Box::new(call))
        } else {
            self.table_reference()?
        };
        let span = self.since(start);
        let sample = self.after("TABLESAMPLE", |parser| parser.sample(span))?;
        let (whole, alias) = (self.since(start), self.table_alias()?);
        self.unaliased.extend(alias.is_none().then_some(whole));
        Ok(TableFactor { kind, sample, alias, span })
    }

    pub(super) fn table_reference(&mut self) -> Result<TableKind> {
        if !self.at_bare_alias(&[]) {
            return Err(self.expected("a table"));
        }
        let name = self.object_name()?;
        let as_of = self.as_of()?;
        if as_of.is_some() {
            self.first_time_travel = self.first_time_travel.or(Some(self.since(name.span)));
        }
        let is_cte =
            matches!(&name.parts[..], [only] if self.cte_names.iter().any(|cte| crate::types::same_name(cte, only)));
        match (is_cte, &as_of) {
            (true, Some(_)) => {
                bail!(name.span => "UNSUPPORTED_FEATURE.TIME_TRAVEL", "{name} is a CTE, so it has no versions.")
            }
            (true, None) => {}
            (false, _) => self.tables.push(Reference::of_table(&name, &as_of)),
        }
        Ok(TableKind::Table { name, as_of })
    }

    pub(super) fn as_of(&mut self) -> Result<Option<AsOf>> {
        let words = [("VERSION", true), ("TIMESTAMP", false), ("SYSTEM_VERSION", true), ("SYSTEM_TIME", false)];
        let found = words
            .into_iter()
            .find(|(word, _)| self.eat(&format!("{word} AS OF")) || self.eat(&format!("FOR {word} AS OF")));
        let (Some((_, is_version)), tables) = (found, self.tables.len()) else { return Ok(None) };
        let value = self.comparison_nested()?;
        if self.tables.len() > tables {
            bail!(value.span => "NON_FOLDABLE_ARGUMENT", "A version or a time must be a constant.");
        }
        Ok(Some(AsOf { is_version, value }))
    }

    fn sample(&mut self, table: Span) -> Result<Sample> {
        let sample = self.bracketed(|parser| {
            if parser.kind(0) == Kind::Number && parser.looks_at(1, "PERCENT") {
                let percent = parser.advance().parse().ok().filter(|percent| (0.0..=100.0).contains(percent));
                let percent = percent.ok_or_else(|| parser.expected("a percentage from 0 to 100"))?;
                return parser.expect("PERCENT").map(|()| Sample::Percent(percent));
            }
            let rows = parser.expression()?;
            parser.expect("ROWS").map(|()| Sample::Rows(rows))
        })?;
        if self.at("REPEATABLE") {
            return Err(
                Error::unsupported("TABLESAMPLE ... REPEATABLE, whose rows depend on Spark's partitions").at(table)
            );
        }
        Ok(sample)
    }

    pub(super) fn table_alias(&mut self) -> Result<Option<Alias>> {
        if !self.eat("AS") && !self.at_bare_alias(AFTER_A_TABLE) {
            return Ok(None);
        }
        Ok(Some(Alias { name: self.identifier()?, columns: self.optional_columns()? }))
    }
}
