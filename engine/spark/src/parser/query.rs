use super::Parser;
use crate::ast::{
    Alias, Cte, Expr, GroupBy, Grouping, Ident, OrderItem, ParsedQuery, Query, QueryBody, Select, SelectItem,
    SetOperator, SetStep, TableKind,
};
use crate::{Error, Result};

/// Words that start the next clause, and so are no alias unless `AS` comes first.
const CLAUSES: &[&str] = &[
    "FROM",
    "WHERE",
    "GROUP BY",
    "HAVING",
    "ORDER BY",
    "SORT BY",
    "CLUSTER BY",
    "DISTRIBUTE BY",
    "LIMIT",
    "OFFSET",
    "UNION",
    "INTERSECT",
    "EXCEPT",
    "MINUS",
    "LATERAL",
    "WINDOW",
    "SELECT",
    "INSERT",
];

impl Parser<'_> {
    pub(super) fn parsed_query(&mut self) -> Result<ParsedQuery> {
        // One that came earlier, as in a view's name, is no part of the query's text.
        self.first_parameter = None;
        self.query().map(|query| self.with_references(query))
    }

    pub(super) fn with_references(&mut self, query: Query) -> ParsedQuery {
        let text = self.source(query.span).to_owned();
        ParsedQuery {
            query,
            text,
            tables: std::mem::take(&mut self.tables),
            unaliased: std::mem::take(&mut self.unaliased),
            parameter: self.first_parameter,
            time_travel: self.first_time_travel,
        }
    }

    pub(super) fn starts_query(&self, ahead: usize) -> bool {
        let ahead = (ahead..).find(|at| !self.looks_at(*at, "(")).unwrap_or(ahead);
        let is_column = matches!(self.peek(ahead + 1), "," | ")" | "." | "=");
        !is_column && ["SELECT", "WITH", "VALUES", "FROM", "TABLE"].iter().any(|word| self.looks_at(ahead, word))
    }

    /// Tells `((SELECT 1) UNION (SELECT 2))` from `((SELECT 1) + 2)` by what follows each inner bracket.
    pub(super) fn at_bracketed_query(&self) -> bool {
        if !self.at("(") || !self.starts_query(1) {
            return false;
        }
        let brackets = (0..).take_while(|ahead| self.looks_at(*ahead, "(")).count();
        let (mut opening, mut depth) = (brackets, brackets);
        for ahead in brackets..self.tokens.len() - self.position {
            if opening == 1 {
                break;
            }
            match self.peek(ahead) {
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            if depth < opening {
                opening = depth;
                if !self.looks_at(ahead + 1, ")") && !CLAUSES.iter().any(|clause| self.looks_at(ahead + 1, clause)) {
                    return false;
                }
            }
        }
        true
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        self.nested(|parser| {
            let (start, outer_ctes) = (parser.span(), parser.cte_names.len());
            let ctes = parser.ctes()?;
            let mut query = Query { ctes, ..Query::of(parser.set_operations(false)?, start) };
            parser.organize(&mut query)?;
            query.span = parser.since(start);
            parser.cte_names.truncate(outer_ctes);
            Ok(query)
        })
    }

    pub(super) fn ctes(&mut self) -> Result<Vec<Cte>> {
        let cte = |parser: &mut Self| {
            let name = parser.identifier()?;
            let columns = if parser.starts_query(0) { Vec::new() } else { parser.optional_columns()? };
            parser.eat("AS");
            let query = parser.bracketed(Self::query)?;
            parser.cte_names.push(name.value.clone());
            Ok(Cte { alias: Alias { name, columns }, query })
        };
        Ok(self.after("WITH", |parser| parser.list(cte))?.unwrap_or_default())
    }

    pub(super) fn optional_columns(&mut self) -> Result<Vec<Ident>> {
        if self.at("(") { self.bracketed_list(Self::identifier) } else { Ok(Vec::new()) }
    }

    fn organize(&mut self, query: &mut Query) -> Result<()> {
        let expressions = |parser: &mut Self| parser.list(Self::expression);
        query.distribute_by = self.after("DISTRIBUTE BY", expressions)?.unwrap_or_default();
        // Sorting within partitions promises less than a full sort, which therefore serves.
        if self.eat_any(&["ORDER BY", "SORT BY"]) {
            query.order_by = self.list(Self::order_item)?;
        } else if let Some(keys) = self.after("CLUSTER BY", expressions)? {
            query.order_by =
                keys.into_iter().map(|expr| OrderItem { expr, ascending: true, nulls_first: true }).collect();
        }
        if let (QueryBody::Select(select), true) = (&mut query.body, self.at("WINDOW")) {
            self.window_definitions(select)?;
        }
        if !self.eat("LIMIT ALL") {
            query.limit = self.after("LIMIT", Self::expression)?;
        }
        query.offset = self.after("OFFSET", Self::expression)?;
        Ok(())
    }

    /// `INTERSECT` binds tighter than `UNION` and `EXCEPT`.
    fn set_operations(&mut self, tight: bool) -> Result<QueryBody> {
        let operand = |parser: &mut Self| if tight { parser.query_primary() } else { parser.set_operations(true) };
        let operators: &[_] = match tight {
            true => &[("INTERSECT", SetOperator::Intersect)],
            false => &[("UNION", SetOperator::Union), ("EXCEPT", SetOperator::Except), ("MINUS", SetOperator::Except)],
        };
        let first = operand(self)?;
        let mut steps = Vec::new();
        loop {
            let start = self.span();
            let Some(operator) = self.choose(operators) else { break };
            let all = self.choose(&[("ALL", true), ("DISTINCT", false)]) == Some(true);
            steps.push(SetStep { operator, all, span: self.since(start), right: operand(self)? });
        }
        Ok(if steps.is_empty() { first } else { QueryBody::Set(Box::new(first), steps) })
    }

    fn query_primary(&mut self) -> Result<QueryBody> {
        let start = self.span();
        let select = if self.at("(") {
            return Ok(QueryBody::Nested(Box::new(self.bracketed(Self::query)?)));
        } else if self.eat("VALUES") {
            let rows = TableKind::Values(self.list(Self::expression)?);
            Select::all_of(rows, self.table_alias()?, self.since(start))
        } else if self.eat("TABLE") {
            Select::all_of(self.table_reference()?, None, self.since(start))
        } else {
            self.select()?
        };
        Ok(QueryBody::Select(Box::new(select)))
    }

    fn select(&mut self) -> Result<Select> {
        let mut select = Select { from: self.after("FROM", Self::table_list)?, ..Select::default() };
        if !self.eat("SELECT") {
            return Err(self.expected("a query, such as SELECT"));
        }
        if self.at("DISTINCT ON (") {
            return Err(self
                .expected("an expression")
                .with_help("Use row_number() in a subquery to keep one row for each key."));
        }
        select.distinct = !self.looks_at(1, ",") && self.choose(&[("DISTINCT", true), ("ALL", false)]) == Some(true);
        select.items = self.list(Self::select_item)?;
        if select.from.is_none() {
            select.from = self.after("FROM", Self::table_list)?;
        }
        self.lateral_views(&mut select.from)?;
        select.filter = self.after("WHERE", Self::expression)?;
        select.group_by = self.after("GROUP BY", Self::group_by)?;
        select.having = self.after("HAVING", Self::expression)?;
        self.window_definitions(&mut select)?;
        Ok(select)
    }

    fn window_definitions(&mut self, select: &mut Select) -> Result<()> {
        let definition = |parser: &mut Self| {
            let name = parser.identifier()?;
            parser.expect("AS")?;
            Ok((name, parser.window()?))
        };
        select.windows.extend(self.after("WINDOW", |parser| parser.list(definition))?.unwrap_or_default());
        Ok(())
    }

    pub(super) fn select_item(&mut self) -> Result<SelectItem> {
        let expr = self.expression()?;
        let aliases = if self.at("AS (") {
            self.advance();
            self.bracketed_list(Self::identifier)?
        } else if self.eat("AS") || self.at_bare_alias(&["FOR"]) {
            vec![self.identifier().map_err(alias_in_quotes)?]
        } else {
            Vec::new()
        };
        Ok(SelectItem { expr, aliases })
    }

    /// Whether a name follows that is not the next clause, nor one of `others`.
    pub(super) fn at_bare_alias(&self, others: &[&str]) -> bool {
        let ends_item = self.looks_at(1, ",") || self.looks_at(1, "FROM");
        let could_be_name = ends_item && self.at_any(&["LIMIT", "OFFSET", "WINDOW"]);
        self.at_identifier(0) && (could_be_name || !(self.at_any(CLAUSES) || self.at_any(others)))
    }

    fn group_by(&mut self) -> Result<GroupBy> {
        let elements = self.list(|parser| parser.grouping(false))?;
        if !self.at_any(&["WITH ROLLUP", "WITH CUBE", "GROUPING SETS"]) {
            return Ok(GroupBy { listed: Vec::new(), elements });
        }
        let key = |element| if let Grouping::Key(key) = element { Some(key) } else { None };
        let keys: Vec<Expr> =
            elements.into_iter().map(key).collect::<Option<_>>().ok_or_else(|| self.expected("the next clause"))?;
        let singles = keys.iter().map(|key| vec![key.clone()]).collect();
        let element = match self.choose(&[("WITH ROLLUP", true), ("WITH CUBE", false)]) {
            Some(true) => Grouping::Rollup(singles),
            Some(false) => Grouping::Cube(singles),
            None => self.grouping(false)?,
        };
        Ok(GroupBy { listed: keys, elements: vec![element] })
    }

    fn grouping(&mut self, within_sets: bool) -> Result<Grouping> {
        if self.eat("GROUPING SETS") {
            return self.nested(|parser| parser.bracketed_list(|parser| parser.grouping(true))).map(Grouping::Sets);
        }
        if self.at_any(&["ROLLUP (", "CUBE ("]) {
            let kind = if self.advance().eq_ignore_ascii_case("CUBE") { Grouping::Cube } else { Grouping::Rollup };
            return self.bracketed_list(Self::grouping_set).map(kind);
        }
        if within_sets { self.grouping_set().map(Grouping::Set) } else { self.expression().map(Grouping::Key) }
    }

    fn grouping_set(&mut self) -> Result<Vec<Expr>> {
        if self.eat("( )") {
            return Ok(Vec::new());
        }
        Ok(match self.expression()? {
            Expr { kind: crate::ast::ExprKind::Row(keys), .. } => keys,
            key => vec![key],
        })
    }
}

fn alias_in_quotes(error: Error) -> Error {
    error.with_help("Spark quotes an alias with backquotes, as in `my name`. Other quotes make a string.")
}
