//! Spark SQL to DataFusion plans.
//!
//! ```text
//! text ──parser──▶ ast ──resolver──▶ LogicalPlan
//!                           │
//!                       functions ──▶ kernels over Arrow, built on `values`
//! ```
//!
//! The resolver types every expression by Spark 3.5's rules and inserts every cast itself, so
//! DataFusion never coerces. Columns in a plan are named by opaque ids; Spark's names travel beside them.

pub mod ast;
mod coercion;
mod error;
mod functions;
mod kernel;
mod parser;
mod resolver;
mod settings;
mod source;
mod typed;
mod types;
mod values;

pub use error::{Error, Result, nearest};
pub use functions::reference as function_reference;
pub use parser::{
    Script, parse_expression, parse_name, parse_query, parse_schema, parse_statement, quote_identifier, quote_string,
};
pub use resolver::{
    Assignment, Catalog, ChangeTarget, Context, OutputColumn, Plan, Resolver, RowTest, Source, ViewSource,
};
pub use settings::Settings;
pub use source::{BatchStream, Pacer, SourceExec, memory_table};
pub use types::{StructField, Type};
pub use values::{Json, TextReader, render_cells};
