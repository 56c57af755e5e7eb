use super::Parser;
use crate::error::bail;
use crate::types::{MAX_PRECISION, Unit};
use crate::{Error, Result, Type};

impl Parser<'_> {
    pub(super) fn data_type(&mut self) -> Result<Type> {
        self.nested(Self::type_by_name)
    }

    fn type_by_name(&mut self) -> Result<Type> {
        let name = self.identifier().map_err(|_| self.expected("a type"))?;
        let word = name.value.to_uppercase();
        Ok(match word.as_str() {
            "BOOLEAN" => Type::Boolean,
            "TINYINT" | "BYTE" => Type::Byte,
            "SMALLINT" | "SHORT" => Type::Short,
            "INT" | "INTEGER" => Type::Int,
            "BIGINT" | "LONG" => Type::Long,
            "FLOAT" | "REAL" => Type::Float,
            "DOUBLE" => Type::Double,
            "STRING" => Type::String,
            "BINARY" => Type::Binary,
            "DATE" => Type::Date,
            "TIMESTAMP" | "TIMESTAMP_LTZ" => Type::Timestamp,
            "TIMESTAMP_NTZ" => Type::TimestampNtz,
            "VOID" => Type::Null,
            "CHAR" | "CHARACTER" | "VARCHAR" if self.at("(") => self.bracketed(Self::count).map(|_| Type::String)?,
            "CHAR" | "CHARACTER" | "VARCHAR" => {
                bail!(name.span => "DATATYPE_MISSING_SIZE", "{word} needs a length, as in {word}(10). Or use STRING.")
            }
            "DECIMAL" | "DEC" | "NUMERIC" => self.decimal().map_err(|error| error.at(self.since(name.span)))?,
            "INTERVAL" => self.interval_type()?,
            "STRUCT" if self.eat_any(&["<>", "< >"]) => Type::Struct([].into()),
            "ARRAY" | "MAP" | "STRUCT" => {
                if !self.eat("<") {
                    let message =
                        format!("{word} needs its contents, as in ARRAY<INT>, MAP<STRING, INT> or STRUCT<a: INT>.");
                    return Err(Error::new(&format!("INCOMPLETE_TYPE_DEFINITION.{word}"), message).at(name.span));
                }
                let ty = match word.as_str() {
                    "ARRAY" => Type::array(self.data_type()?),
                    "MAP" => Type::map(self.data_type()?, self.expect(",").and_then(|()| self.data_type())?),
                    _ => self.struct_fields()?,
                };
                self.expect(">")?;
                ty
            }
            _ => {
                let error = Error::new("UNSUPPORTED_DATATYPE", format!("Spark has no type {word}.")).at(name.span);
                return Err(match spark_type_for(&word) {
                    Some(ty) => error.with_help(format!("Use {ty}.")),
                    None => error,
                });
            }
        })
    }

    pub(super) fn struct_fields(&mut self) -> Result<Type> {
        let field = |parser: &mut Self| {
            let name = parser.identifier()?.value;
            parser.eat(":");
            let ty = parser.data_type()?;
            parser.eat("NOT NULL");
            parser.after("COMMENT", Self::string)?;
            Ok((name, ty))
        };
        Ok(Type::structure(self.list(field)?))
    }

    fn decimal(&mut self) -> Result<Type> {
        let sizes = if self.at("(") { self.bracketed_list(Self::count)? } else { vec![10] };
        let (precision, scale) = (sizes[0], sizes.get(1).copied().unwrap_or(0));
        if precision > usize::from(MAX_PRECISION) {
            bail!(
                "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
                "A decimal has at most {MAX_PRECISION} digits, not {precision}."
            );
        }
        if scale > precision || precision == 0 || sizes.len() > 2 {
            bail!("UNSUPPORTED_DATATYPE", "A decimal takes a precision from 1, and a scale no greater than it.");
        }
        Ok(Type::Decimal(precision as u8, scale as u8))
    }

    fn interval_type(&mut self) -> Result<Type> {
        let Some(from) = Unit::named(self.peek(0)) else { return Ok(Type::Calendar) };
        self.advance();
        let to = if self.eat("TO") { Unit::named(self.advance()) } else { Some(from) };
        to.and_then(|to| Type::interval(from, to))
            .ok_or_else(|| self.expected("YEAR TO MONTH, or units within DAY TO SECOND"))
    }

    pub(super) fn count(&mut self) -> Result<usize> {
        let count = self.peek(0).parse().map_err(|_| self.expected("a whole number"))?;
        self.advance();
        Ok(count)
    }
}

fn spark_type_for(foreign: &str) -> Option<&'static str> {
    Some(match foreign {
        "DATETIME" | "DATETIME2" | "SMALLDATETIME" | "TIMESTAMPTZ" | "DATETIMEOFFSET" => "TIMESTAMP",
        "TEXT" | "NVARCHAR" | "NCHAR" | "VARCHAR2" | "UNIQUEIDENTIFIER" | "UUID" | "JSON" | "TIME" => "STRING",
        "BIT" | "BOOL" => "BOOLEAN",
        "MONEY" | "NUMBER" => "DECIMAL(precision, scale)",
        "BLOB" | "BYTEA" | "VARBINARY" => "BINARY",
        _ => return None,
    })
}
