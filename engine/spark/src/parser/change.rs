//! `UPDATE`, `DELETE` and `MERGE`.

use super::Parser;
use crate::Result;
use crate::ast::{Action, Alias, Change, Clause, Condition, Expr, Name, When};
use crate::error::bail;

/// Each row's clause is held in a byte.
const MAX_CLAUSES: usize = 100;

impl Parser<'_> {
    pub(super) fn update(&mut self) -> Result<Change> {
        let (start, table) = (self.span(), self.object_name()?);
        let alias = if self.at("SET") { None } else { self.table_alias()? };
        self.expect("SET")?;
        let action = Action::Update(Some(self.assignments()?));
        if self.at("FROM") {
            return Err(self.expected("WHERE").with_help("Spark has no UPDATE ... FROM. Write MERGE INTO."));
        }
        self.single_clause(table, alias, action, start)
    }

    pub(super) fn delete(&mut self) -> Result<Change> {
        self.expect("FROM")?;
        let (start, table, alias) = (self.span(), self.object_name()?, self.table_alias()?);
        self.single_clause(table, alias, Action::Delete, start)
    }

    fn single_clause(
        &mut self,
        table: Name,
        alias: Option<Alias>,
        action: Action,
        start: mlv_api::Span,
    ) -> Result<Change> {
        let condition = self.after("WHERE", Self::condition)?;
        let clauses = vec![Clause { when: When::Matched, condition, action, span: self.since(start) }];
        Ok(Change {
            ctes: Vec::new(),
            table,
            alias,
            source: None,
            clauses,
            evolves_schema: false,
            tables: std::mem::take(&mut self.tables),
        })
    }

    pub(super) fn merge(&mut self) -> Result<Change> {
        let evolves_schema = self.eat("WITH SCHEMA EVOLUTION");
        self.expect("INTO")?;
        let (table, alias) = (self.object_name()?, self.table_alias()?);
        self.expect("USING")?;
        let source = self.table_factor()?;
        self.expect("ON")?;
        let (on, mut clauses) = (self.condition()?, Vec::<Clause>::new());
        while self.at("WHEN") || clauses.is_empty() {
            let clause = self.merge_clause()?;
            match clauses.last() {
                Some(last) if last.when > clause.when => {
                    bail!(clause.span => "PARSE_SYNTAX_ERROR", "The clauses go in the order MATCHED, NOT MATCHED, NOT MATCHED BY SOURCE.")
                }
                Some(last) if last.when == clause.when && last.condition.is_none() => {
                    bail!(last.span => "NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION", "Only the last clause of its kind can go without AND.")
                }
                _ if clauses.len() == MAX_CLAUSES => {
                    bail!(clause.span => "MLV_NESTING_LIMIT", "A MERGE can have at most {MAX_CLAUSES} clauses.")
                }
                _ => clauses.push(clause),
            }
        }
        Ok(Change {
            ctes: Vec::new(),
            table,
            alias,
            source: Some((source, on)),
            clauses,
            evolves_schema,
            tables: std::mem::take(&mut self.tables),
        })
    }

    fn merge_clause(&mut self) -> Result<Clause> {
        let start = self.span();
        self.expect("WHEN")?;
        let kinds = [
            ("MATCHED", When::Matched),
            ("NOT MATCHED BY SOURCE", When::NotMatchedBySource),
            ("NOT MATCHED BY TARGET", When::NotMatched),
            ("NOT MATCHED", When::NotMatched),
        ];
        let when = self.choose(&kinds).ok_or_else(|| self.expected("MATCHED or NOT MATCHED"))?;
        let condition = self.after("AND", Self::condition)?;
        self.expect("THEN")?;
        let action = if when == When::NotMatched {
            self.expect("INSERT")?;
            Action::Insert(if self.eat("*") { None } else { Some(self.inserted_values()?) })
        } else if self.eat("DELETE") {
            Action::Delete
        } else {
            self.expect("UPDATE SET")?;
            Action::Update(if when == When::Matched && self.eat("*") { None } else { Some(self.assignments()?) })
        };
        Ok(Clause { when, condition, action, span: self.since(start) })
    }

    fn inserted_values(&mut self) -> Result<Vec<(Name, Expr)>> {
        let (start, columns) = (self.span(), self.bracketed_list(Self::name)?);
        self.expect("VALUES")?;
        let values = self.bracketed_list(Self::expression)?;
        if columns.len() != values.len() {
            bail!(self.since(start) => "ASSIGNMENT_ARITY_MISMATCH", "There are {} values for {} columns.", values.len(), columns.len());
        }
        Ok(columns.into_iter().zip(values).collect())
    }

    fn assignments(&mut self) -> Result<Vec<(Name, Expr)>> {
        self.list(|parser| {
            let column = parser.name()?;
            parser.expect("=")?;
            Ok((column, parser.expression()?))
        })
    }

    pub(super) fn condition(&mut self) -> Result<Condition> {
        let start = self.span();
        Ok(Condition { expr: self.expression()?, text: self.source(self.since(start)).to_owned() })
    }
}
