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
mod constructs;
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
mod variable;

pub use constructs::{Construct, Constructs};
pub use error::{Error, Result, nearest};
pub use functions::reference as function_reference;
pub use mlv_api::{quote_identifier, quote_string};
pub use parser::{
    Bindings, Script, created_name, format, is_complete, parse_expression, parse_name, parse_query, parse_schema,
    parse_statement, words,
};
pub use resolver::{
    Assignment, Catalog, ChangeTarget, Context, OutputColumn, Plan, Resolver, RowTest, Source, ViewSource,
};
pub use settings::{Preference, Settings};
pub use source::{
    BATCH_ROWS, BatchStream, Drawn, Pacer, RowSource, SourceExec, guessed_row_bytes, memory_table, scan_of, source_of,
    with_standard_nans,
};
pub use types::{StructField, Type, same_name};
pub use values::{Json, TextReader, render_cells};
pub use variable::Variable;
