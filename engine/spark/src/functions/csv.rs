//! One line of CSV to and from a struct.

use super::json_convert::{read_decimal, read_integer};
use super::options::{Options, schema_argument};
use super::{Call, Function, def};
use crate::error::bail;
use crate::kernel::{Args, Slot, rows, text};
use crate::typed::Typed;
use crate::values::display::{styled_writer, written};
use crate::values::{Value, number_text};
use crate::{Result, Type};
use arrow::array::AsArray;

pub(super) const FUNCTIONS: &[Function] = &[
    def("from_csv", "line STRING, schema STRING, options MAP<STRING,STRING>?", "A struct of the schema", |c| {
        let (ty, dialect) = (schema_argument(c)?, Dialect::of(c, 2)?);
        if ty.fields().is_empty() || ty.fields().iter().any(|field| field.ty.is_nested()) {
            bail!("UNSUPPORTED_DATATYPE", "A CSV schema is a list of plain columns, not {}.", ty.sql());
        }
        c.map(
            ty.clone(),
            rows!(|line: &str| dialect
                .options
                .record(line, &ty, |malformed| dialect.read_record(line, &ty, malformed))),
        )
    }),
    def("to_csv", "value STRUCT, options MAP<STRING,STRING>?", "Its fields as a line", |c| {
        let (ty, dialect) = (c.ty(0), Dialect::of(c, 1)?);
        if ty.fields().iter().any(|field| field.ty.is_nested() || field.ty == Type::Binary) {
            return Err(c.mismatch(0, "a struct of plain columns"));
        }
        let style = dialect.options.style()?;
        c.map(Type::String, move |args: &Args| {
            let columns = args.array(0).as_struct().columns();
            let writers: Vec<_> = columns
                .iter()
                .zip(ty.fields())
                .map(|(column, field)| styled_writer(column, &field.ty, dialect.options.zone, &style))
                .collect::<Result<_>>()?;
            let cell = |at: usize, row| match columns[at].logical_nulls().is_some_and(|nulls| nulls.is_null(row)) {
                true => dialect.options.text("nullvalue", "").to_owned(),
                false => dialect.quoted(&written(&writers[at], row)),
            };
            let separator = &dialect.separator;
            (text!(|out, row: Slot| *out =
                (0..columns.len()).map(|at| cell(at, row.0)).collect::<Vec<_>>().join(separator)))(args)
        })
    }),
    def("schema_of_csv", "line STRING, options MAP<STRING,STRING>?", "The schema of an example", |c| {
        let dialect = Dialect::of(c, 1)?;
        let infer = |cell: &str| {
            let candidates = [Type::Int, Type::Long, Type::Double, Type::Date, Type::Timestamp, Type::Boolean];
            let fits = |ty: &Type| {
                dialect.read(cell, ty).is_some_and(|value| value != Value::Null)
                    && (*ty != Type::Date || cell.len() <= 10)
            };
            candidates.into_iter().find(fits).unwrap_or(Type::String)
        };
        let cells = dialect.split(&c.constant_text(0)?.unwrap_or_default());
        Ok(Typed::string(
            Type::structure(cells.iter().enumerate().map(|(at, cell)| (format!("_c{at}"), infer(cell)))).sql(),
        ))
    }),
];

struct Dialect {
    options: Options,
    separator: String,
    quote: char,
    escape: char,
}

impl Dialect {
    fn of(c: &Call, index: usize) -> Result<Self> {
        let options = Options::of(c, index, &["sep", "delimiter", "quote", "escape", "nullvalue"])?;
        let letter = |key, default| options.text(key, default).chars().next().unwrap_or('\0');
        let separator = options.text("sep", options.text("delimiter", ",")).replace("\\t", "\t");
        if separator.is_empty() {
            bail!("INVALID_DELIMITER_VALUE", "The separator cannot be empty.");
        }
        Ok(Self { separator, quote: letter("quote", "\""), escape: letter("escape", "\\"), options })
    }

    fn split(&self, mut line: &str) -> Vec<String> {
        let mut cells = Vec::new();
        loop {
            let (quoted, rest) = self.unquote(line).unwrap_or((String::new(), line));
            let (plain, next) =
                rest.split_once(&self.separator).map_or((rest, None), |(plain, next)| (plain, Some(next)));
            cells.push(quoted + plain);
            match next {
                Some(next) => line = next,
                None => return cells,
            }
        }
    }

    /// A quoted cell at the start of the text, and what follows it.
    fn unquote<'a>(&self, text: &'a str) -> Option<(String, &'a str)> {
        let (mut letters, mut cell) = (text.strip_prefix(self.quote)?.chars(), String::new());
        while let Some(letter) = letters.next() {
            if letter == self.escape && letters.as_str().starts_with([self.quote, self.escape]) {
                cell.extend(letters.next());
            } else if letter == self.quote {
                break;
            } else {
                cell.push(letter);
            }
        }
        Some((cell, letters.as_str()))
    }

    fn quoted(&self, cell: &str) -> String {
        let (cell, quote) = (cell.trim(), self.quote);
        let needs_quotes = cell.is_empty() || cell.contains(&self.separator) || cell.contains([quote, '\n', '\r']);
        if needs_quotes {
            format!("{quote}{}{quote}", cell.replace(quote, &format!("{}{quote}", self.escape)))
        } else {
            cell.to_owned()
        }
    }

    fn read_record(&self, line: &str, ty: &Type, malformed: &mut bool) -> Value {
        let mut cells = self.split(line).into_iter();
        let field = |field: &crate::StructField| {
            let value = if field.name == self.options.corrupt_column() {
                Some(Value::Null)
            } else {
                cells.next().and_then(|cell| self.read(&cell, &field.ty))
            };
            *malformed |= value.is_none();
            value.unwrap_or_default()
        };
        let values = ty.fields().iter().map(field).collect();
        *malformed |= cells.next().is_some();
        Value::List(values)
    }

    fn read(&self, cell: &str, ty: &Type) -> Option<Value> {
        match ty {
            _ if cell.is_empty() || cell == self.options.text("nullvalue", "") => Some(Value::Null),
            Type::String => Some(Value::Text(cell.to_owned())),
            Type::Boolean => cell.to_lowercase().parse().ok().map(Value::Boolean),
            Type::Float | Type::Double => number_text::parse_float(cell).map(Value::Float),
            Type::Decimal(..) => read_decimal(cell, ty),
            _ if ty.is_integral() => read_integer(cell, ty),
            _ => self.options.read_datetime(cell, ty),
        }
    }
}
