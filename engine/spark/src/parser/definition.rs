//! `CREATE` statements.

use super::Parser;
use super::lexer::Kind;
use crate::ast::{
    ColumnDefinition, Condition, Constraint, CreateLakeView, CreateShortcut, CreateTable, CreateView, Ident, IfExists,
    Name, Object, Property, Statement, TableOptions,
};
use crate::error::bail;
use crate::{Error, Result};

impl Parser<'_> {
    pub(super) fn create(&mut self) -> Result<Statement> {
        let start = self.span();
        if self.eat_any(&["SCHEMA", "DATABASE", "NAMESPACE"]) {
            let (if_not_exists, name) = (self.eat("IF NOT EXISTS"), self.object_name()?);
            return Ok(Statement::CreateSchema { name, if_not_exists, comment: self.after("COMMENT", Self::string)? });
        }
        let replace = self.eat("OR REPLACE");
        let temporary = self.eat_any(&["TEMPORARY", "TEMP"]);
        let object = self.object()?;
        if temporary && object != Object::View {
            bail!(self.since(start) => "PARSE_SYNTAX_ERROR", "Only a plain view can be temporary: CREATE TEMPORARY VIEW.");
        }
        let if_exists = self.if_exists(replace, start)?;
        let name = self.object_name()?;
        match object {
            Object::Table => self.create_table(name, if_exists).map(Statement::CreateTable),
            Object::LakeView => self.create_lake_view(name, if_exists).map(Statement::CreateLakeView),
            Object::Shortcut => {
                self.expect("TO")?;
                let named = |parser: &mut Self| parser.expect("CREDENTIAL").and_then(|()| parser.identifier());
                let (address, credential) =
                    (self.string_with_span()?, self.after("WITH", |parser| parser.bracketed(named))?);
                Ok(Statement::CreateShortcut(CreateShortcut { name, if_exists, address, credential }))
            }
            Object::View => {
                let column = |parser: &mut Self| {
                    let name = parser.identifier()?;
                    parser.after("COMMENT", Self::string).map(|_| name)
                };
                let columns = if self.at("(") { self.bracketed_list(column)? } else { Vec::new() };
                let mut options = TableOptions::default();
                while !self.at("PARTITIONED") && self.table_option(&mut options, &mut Vec::new())? {}
                self.expect("AS")?;
                Ok(Statement::CreateView(CreateView {
                    name,
                    if_exists,
                    temporary,
                    columns,
                    options,
                    query: self.parsed_query()?,
                }))
            }
        }
    }

    pub(super) fn if_exists(&mut self, replace: bool, start: mlv_api::Span) -> Result<IfExists> {
        match (replace, self.eat("IF NOT EXISTS")) {
            (true, true) => {
                bail!(self.since(start) => "PARSE_SYNTAX_ERROR", "OR REPLACE and IF NOT EXISTS cannot be used together.")
            }
            (true, false) => Ok(IfExists::Replace),
            (false, true) => Ok(IfExists::Skip),
            (false, false) => Ok(IfExists::Fail),
        }
    }

    fn create_table(&mut self, name: Name, if_exists: IfExists) -> Result<CreateTable> {
        let has_columns = self.at("(") && !self.starts_query(0);
        let mut columns = if has_columns { self.bracketed_list(Self::column_definition)? } else { Vec::new() };
        if self.eat("USING") && !self.eat("DELTA") {
            return Err(Error::unsupported(format_args!("USING {}", self.peek(0)))
                .with_help("Every table is Delta.")
                .at(self.span()));
        }
        let mut options = TableOptions::default();
        while self.table_option(&mut options, &mut columns)? {}
        if self.at_any(&["LOCATION", "CLUSTER BY", "CLUSTERED BY", "OPTIONS", "LIKE", "SHALLOW CLONE"]) {
            return Err(
                Error::unsupported(format_args!("{} in CREATE TABLE", self.peek(0).to_uppercase())).at(self.span())
            );
        }
        let query = (self.eat("AS") || self.starts_query(0)).then(|| self.parsed_query()).transpose()?;
        if let (Some(column), Some(_)) = (columns.first(), &query) {
            bail!(column.name.span => "PARSE_SYNTAX_ERROR", "CREATE TABLE ... AS takes its columns from the query, so it cannot list them too.");
        }
        Ok(CreateTable { name, if_exists, columns, options, query })
    }

    pub(super) fn column_definition(&mut self) -> Result<ColumnDefinition> {
        if self.at("PRIMARY KEY") || (self.at("CONSTRAINT") && !matches!(self.peek(2), "," | ")")) {
            let error = Error::unsupported("constraints in CREATE TABLE")
                .with_help("As in Delta, add a CHECK with ALTER TABLE ... ADD CONSTRAINT.");
            return Err(error.at(self.span()));
        }
        let name = self.identifier()?;
        let type_name = self.peek(0).to_lowercase().replace("character", "char");
        let sized_string = type_name.ends_with("char").then(|| format!("{type_name}({})", self.peek(2)));
        let mut column = ColumnDefinition { name, ty: self.data_type()?, sized_string, not_null: false, comment: None };
        loop {
            if self.eat("NOT NULL") {
                column.not_null = true;
            } else if self.eat("COMMENT") {
                column.comment = Some(self.string()?);
            } else if self.at_any(&["DEFAULT", "GENERATED"]) {
                return Err(Error::unsupported(format_args!("{} columns", self.peek(0).to_uppercase())).at(self.span()));
            } else {
                return Ok(column);
            }
        }
    }

    fn create_lake_view(&mut self, name: Name, if_exists: IfExists) -> Result<CreateLakeView> {
        let (mut constraints, mut hint, mut files, mut options) = (Vec::new(), None, None, TableOptions::default());
        // Constraints are stored as text, like the query. Everything else is stored as its value.
        let mut constraint_parameter: Option<mlv_api::Span> = None;
        loop {
            if hint.is_none() && self.at("( REFRESH_HINT") {
                hint = Some(self.bracketed(|parser| {
                    let name = parser.expect("REFRESH_HINT").and_then(|()| parser.identifier())?;
                    Ok((name, parser.expect("UNIQUE").and_then(|()| parser.bracketed_list(Self::identifier))?))
                })?);
            } else if files.is_none() && self.eat("USING") {
                self.expect("OneLake_Files OPTIONS")?;
                files = Some(self.properties()?);
            } else if self.at("(") && !self.starts_query(0) {
                self.first_parameter = None;
                constraints.extend(self.bracketed_list(Self::constraint)?);
                constraint_parameter = constraint_parameter.or(self.first_parameter);
            } else if !self.table_option(&mut options, &mut Vec::new())? {
                break;
            }
        }
        let mut query = match files {
            Some(_) if !self.at("AS") => super::parse_query("SELECT *")?,
            _ => self.expect("AS").and_then(|()| self.parsed_query())?,
        };
        query.parameter = constraint_parameter.or(query.parameter);
        Ok(CreateLakeView { name, if_exists, constraints, hint, files, options, query })
    }

    fn constraint(&mut self) -> Result<Constraint> {
        self.expect("CONSTRAINT")?;
        let name = self.identifier()?;
        self.expect("CHECK")?;
        let Condition { expr: check, text } = self.bracketed(Self::condition)?;
        if !self.tables.is_empty() {
            bail!(check.span => "MLV_CONSTRAINT_SCHEMA_VIOLATION", "A constraint sees only the view's own columns. Join the other table in the query.");
        }
        let drops = self.at("ON") && {
            self.expect("ON MISMATCH")?;
            self.choose(&[("DROP", true), ("FAIL", false)]).ok_or_else(|| self.expected("DROP or FAIL"))?
        };
        Ok(Constraint { name, check, text, drops })
    }

    /// Parses one option, if one follows. A partition column that comes with a type joins `columns`.
    fn table_option(&mut self, options: &mut TableOptions, columns: &mut Vec<ColumnDefinition>) -> Result<bool> {
        let start = self.span();
        let repeated = if self.eat("PARTITIONED BY") {
            let partition_by = self.bracketed_list(|parser| {
                if !parser.at_identifier(1) {
                    return parser.identifier();
                }
                let column = parser.column_definition()?;
                columns.push(column.clone());
                Ok(column.name)
            })?;
            !std::mem::replace(&mut options.partition_by, partition_by).is_empty()
        } else if self.eat("COMMENT") {
            options.comment.replace(self.string()?).is_some()
        } else if self.eat("TBLPROPERTIES") {
            !std::mem::replace(&mut options.properties, self.properties()?).is_empty()
        } else {
            return Ok(false);
        };
        if repeated {
            bail!(start => "DUPLICATE_CLAUSES", "{} is given twice.", self.source(start).to_uppercase());
        }
        Ok(true)
    }

    pub(super) fn properties(&mut self) -> Result<Vec<Property>> {
        let properties = self.bracketed_list(|parser| {
            let key = parser.property_key()?;
            parser.eat("=");
            let sign = if parser.eat("-") { "-" } else { "" };
            let value = match parser.kind(0) {
                Kind::Number | Kind::Word => [sign, parser.advance()].concat(),
                _ => parser.string()?,
            };
            Ok(Property { key, value })
        })?;
        let mut seen = std::collections::HashSet::new();
        match properties.iter().find(|property| !seen.insert(&property.key.value)) {
            Some(Property { key, .. }) => bail!(key.span => "DUPLICATE_KEY", "The key '{}' is given twice.", key.value),
            None => Ok(properties),
        }
    }

    pub(super) fn property_key(&mut self) -> Result<Ident> {
        if self.kind(0) == Kind::String {
            let span = self.span();
            return Ok(Ident { value: super::lexer::unescape(self.advance()), span });
        }
        self.name().map(|name| Ident { value: name.parts.join("."), span: name.span })
    }
}
