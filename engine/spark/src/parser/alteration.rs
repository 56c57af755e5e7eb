//! `ALTER` and `COMMENT ON`.

use super::Parser;
use crate::ast::{Alteration, NewColumn, Object, Statement};
use crate::error::bail;
use crate::{Error, Result};

impl Parser<'_> {
    pub(super) fn alter(&mut self) -> Result<Statement> {
        let (object, name) = (self.object()?, self.object_name()?);
        if self.eat("RENAME TO") {
            return Ok(Statement::Rename { object, name, to: self.object_name()? });
        } else if object != Object::Table {
            return Err(self.expected("RENAME TO").with_help("Change anything else with CREATE OR REPLACE."));
        }
        Ok(Statement::Alter(name, self.alteration()?))
    }

    pub(super) fn comment_on(&mut self) -> Result<Statement> {
        self.expect("ON TABLE")?;
        let name = self.object_name()?;
        self.expect("IS")?;
        Ok(Statement::Alter(name, Alteration::Comment(if self.eat("NULL") { None } else { Some(self.string()?) })))
    }

    fn alteration(&mut self) -> Result<Alteration> {
        Ok(if self.eat_any(&["ADD COLUMNS", "ADD COLUMN"]) {
            Alteration::AddColumns(self.list_perhaps_bracketed(Self::new_column)?)
        } else if self.eat("RENAME COLUMN") {
            let column = self.name()?;
            self.expect("TO")?;
            Alteration::RenameColumn(column, self.identifier()?)
        } else if self.eat_any(&["DROP COLUMNS", "DROP COLUMN"]) {
            Alteration::DropColumns {
                if_exists: self.eat("IF EXISTS"),
                columns: self.list_perhaps_bracketed(Self::name)?,
            }
        } else if self.eat_any(&["ALTER COLUMN", "CHANGE COLUMN", "ALTER", "CHANGE"]) {
            let column = self.name()?;
            match self.choose(&[("SET NOT NULL", true), ("DROP NOT NULL", false)]) {
                Some(not_null) => Alteration::SetNotNull(column, not_null),
                None if self.eat("COMMENT") => Alteration::CommentColumn(column, self.string()?),
                None => {
                    let error = Error::unsupported("altering a column, other than its COMMENT and NOT NULL");
                    return Err(error
                        .with_help("Rewrite the table with CREATE OR REPLACE TABLE ... AS.")
                        .at(self.span()));
                }
            }
        } else if self.eat("SET TBLPROPERTIES") {
            Alteration::SetProperties(self.properties()?)
        } else if self.eat_any(&["UNSET TBLPROPERTIES IF EXISTS", "UNSET TBLPROPERTIES"]) {
            Alteration::UnsetProperties(self.bracketed_list(Self::property_key)?)
        } else if self.eat("ADD CONSTRAINT") {
            let name = self.identifier()?;
            self.expect("CHECK")?;
            // The condition is stored as text, which every later write must parse.
            self.first_parameter = None;
            let condition = self.bracketed(Self::condition)?;
            if let Some(marker) = self.first_parameter {
                bail!(marker => "UNSUPPORTED_FEATURE.PARAMETER_MARKER_IN_UNEXPECTED_STATEMENT", "A constraint cannot hold a parameter or a variable.");
            }
            Alteration::AddConstraint(name, condition)
        } else if self.eat("DROP CONSTRAINT") {
            Alteration::DropConstraint { if_exists: self.eat("IF EXISTS"), name: self.identifier()? }
        } else {
            return Err(self.expected("ADD, DROP or RENAME COLUMN, ALTER COLUMN, ADD or DROP CONSTRAINT, SET or UNSET TBLPROPERTIES, or RENAME TO"));
        })
    }

    fn list_perhaps_bracketed<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.at("(") { self.bracketed_list(item) } else { self.list(item) }
    }

    fn new_column(&mut self) -> Result<NewColumn> {
        let mut parent = Vec::new();
        while self.looks_at(1, ".") {
            parent.push(self.identifier()?.value);
            self.advance();
        }
        let definition = self.column_definition()?;
        Ok(NewColumn { parent, definition, is_first: self.eat("FIRST"), after: self.after("AFTER", Self::identifier)? })
    }
}
