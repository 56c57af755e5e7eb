//! What a function's builder is given.

use super::{Entry, find};
use crate::error::bail;
use crate::kernel::{Args, Body};
use crate::typed::{Compiled, Site, Typed};
use crate::{Error, Result, Type, ast};
use arrow::array::{ArrayRef, AsArray, UInt32Array};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{AggregateUDF, Expr, SortExpr, WindowUDF};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) enum Argument<'a> {
    Value(Typed),
    Named(&'a str, Typed),
    /// Resolved later, once the function knows its variables' types.
    Lambda(&'a ast::Expr),
}

/// What was written around the arguments.
#[derive(Default)]
pub(crate) struct Modifiers {
    pub distinct: bool,
    pub ignore_nulls: bool,
    pub windowed: bool,
    /// For `WITHIN GROUP (ORDER BY ... DESC)`, whose key comes as the first argument.
    pub descending: bool,
    /// The name that each argument would have as a column, where it has one of its own.
    pub argument_names: Vec<Option<String>>,
}

/// One of DataFusion's aggregates, over one value.
pub(crate) struct Aggregation {
    pub function: Arc<AggregateUDF>,
    pub value: Typed,
    pub result: Type,
    /// Leaves out rows besides those that the call's own `FILTER` does.
    pub filter: Option<Expr>,
    pub order_by: Vec<SortExpr>,
    pub distinct: bool,
}

/// A lambda's body, compiled over its variables and then the outer values that it uses.
pub(crate) struct Lambda {
    pub body: Compiled,
    pub result: Type,
    pub variables: usize,
    pub captures: Vec<Typed>,
    pub identity: String,
}

/// The resolver's side of a call.
pub(crate) trait Binder {
    /// `expected` is the type that the body is cast to, if it must have one.
    fn lambda(&mut self, lambda: &ast::Expr, variables: &[Type], expected: Option<&Type>) -> Result<Lambda>;
    /// The column that will hold the result, for the group or over the call's window.
    fn aggregate(&mut self, aggregation: Aggregation) -> Result<Typed>;
    fn window(&mut self, function: Arc<WindowUDF>, args: Vec<Expr>, ignore_nulls: bool) -> Result<Expr>;
    /// A bit for each of the keys, or for all if none is given, set where the row's grouping set leaves it out.
    fn grouping_bits(&mut self, keys: &[Typed]) -> Result<Typed>;
}

pub(crate) struct Call<'a> {
    pub name: &'static str,
    pub args: Vec<Typed>,
    pub lambdas: Vec<&'a ast::Expr>,
    pub modifiers: Modifiers,
    site: Site,
    binder: Option<&'a mut dyn Binder>,
}

impl std::ops::Deref for Call<'_> {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl Entry {
    pub fn invoke<'a>(
        &self,
        site: &Site,
        given: Vec<Argument<'a>>,
        modifiers: Modifiers,
        binder: Option<&'a mut dyn Binder>,
    ) -> Result<Typed> {
        let built = self.bind(site, given).and_then(|(args, lambdas)| {
            (self.function.build)(&mut Call { name: self.name, args, lambdas, modifiers, site: site.clone(), binder })
        });
        built.map(|value| Typed { is_literal: false, ..value }).map_err(|error| error.at(site.span))
    }
}

impl Site {
    /// Calls a scalar function by name.
    pub fn call(&self, name: &str, args: impl IntoIterator<Item = Typed>) -> Result<Typed> {
        find(name)?.invoke(self, args.into_iter().map(Argument::Value).collect(), Modifiers::default(), None)
    }
}

impl Call<'_> {
    pub fn arg(&self, index: usize) -> Typed {
        self.args[index].clone()
    }

    pub fn ty(&self, index: usize) -> Type {
        self.args[index].ty.clone()
    }

    /// A kernel over all the arguments. It may depend on their types and constants, and on the function's name.
    pub fn map(&self, ty: Type, body: impl Body) -> Result<Typed> {
        Ok(self.site.kernel(self.name, self.args.clone(), ty, body))
    }

    pub fn cast_arg(&mut self, index: usize, to: &Type) -> Result<()> {
        self.args[index] = self.site.cast(self.arg(index), to)?;
        Ok(())
    }

    /// Casts the arguments from `first` on to their common type.
    pub fn unify_args(&mut self, first: usize) -> Result<Type> {
        let (values, ty) = self.site.unify(&format!("`{}`", self.name), self.args.split_off(first))?;
        self.args.extend(values);
        Ok(ty)
    }

    /// Builds another aggregate from these arguments.
    pub fn aggregate_as(&mut self, name: &str) -> Result<Typed> {
        let other = find(name)?;
        self.name = other.name;
        (other.function.build)(self)
    }

    pub fn binder(&mut self) -> Result<&mut dyn Binder> {
        match &mut self.binder {
            Some(binder) => Ok(*binder),
            None => Err(Error::internal(format_args!("{} was called outside a query", self.name))),
        }
    }

    pub fn mismatch(&self, index: usize, expected: &str) -> Error {
        let message = format!(
            "Argument {} of `{}` must be {expected}, but is {}.",
            index + 1,
            self.name,
            self.args[index].ty.sql()
        );
        Error::new("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message)
    }

    pub fn wrong_count(&self, expected: &str) -> Error {
        Error::new(
            "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
            format!("`{}` takes {expected}, not {}.", self.name, self.args.len()),
        )
    }

    pub fn require_orderable(&self, ty: &Type) -> Result<()> {
        if !ty.is_orderable() {
            bail!(
                "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE",
                "`{}` cannot compare values of type {}.",
                self.name,
                ty.sql()
            );
        }
        Ok(())
    }

    pub fn constant(&self, index: usize) -> Result<ScalarValue> {
        match self.args[index].constant()? {
            Some(value) => Ok(value),
            None => bail!(
                "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT",
                "Argument {} of `{}` must be a constant.",
                index + 1,
                self.name
            ),
        }
    }

    pub fn constant_text(&self, index: usize) -> Result<Option<String>> {
        Ok(self.constant(index)?.try_as_str().flatten().map(str::to_owned))
    }

    pub fn constant_int(&self, index: usize) -> Result<Option<i64>> {
        Ok(self.constant(index)?.cast_to(&arrow::datatypes::DataType::Int64)?.try_into().ok())
    }

    pub fn constant_flag(&self, index: usize) -> Result<bool> {
        Ok(self.constant(index)? == ScalarValue::Boolean(Some(true)))
    }

    /// A constant `map('key', 'value')`, if the argument is there. Keys are in lower case.
    pub fn options(&self, index: usize) -> Result<Vec<(String, String)>> {
        if index >= self.args.len() {
            return Ok(Vec::new());
        }
        let map = self.constant(index)?.to_array()?;
        let (keys, values) = (map.as_map().keys().as_string_view(), map.as_map().values().as_string_view());
        Ok(keys.iter().zip(values).filter_map(|(key, value)| Some((key?.to_lowercase(), value?.to_owned()))).collect())
    }

    /// Compiles a text argument such as a pattern: now if it is a constant, and otherwise once for each value met.
    pub fn compiled<T>(&self, index: usize, compile: fn(&str) -> Result<T>) -> Result<CompiledText<T>> {
        let constant = self.args[index]
            .expr
            .as_literal()
            .and_then(|value| value.try_as_str().flatten())
            .map(compile)
            .transpose()?;
        Ok(CompiledText { constant, compile, seen: Mutex::default() })
    }
}

pub(crate) struct CompiledText<T> {
    constant: Option<T>,
    compile: fn(&str) -> Result<T>,
    seen: Mutex<HashMap<String, Arc<T>>>,
}

impl<T> CompiledText<T> {
    const MAX_REMEMBERED: usize = 256;

    #[inline]
    pub fn with<R>(&self, text: &str, action: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        let varying;
        action(match &self.constant {
            Some(compiled) => compiled,
            None => {
                varying = self.remembered(text)?;
                &varying
            }
        })
    }

    fn remembered(&self, text: &str) -> Result<Arc<T>> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(compiled) = seen.get(text) {
            return Ok(compiled.clone());
        } else if seen.len() >= Self::MAX_REMEMBERED {
            seen.clear();
        }
        let compiled = Arc::new((self.compile)(text)?);
        seen.insert(text.to_owned(), compiled.clone());
        Ok(compiled)
    }
}

impl Lambda {
    /// Runs the body once for each of `rows`, which say whose captured values to use. Those are the
    /// kernel's arguments from `first_capture` on.
    pub fn run(
        &self,
        mut variables: Vec<ArrayRef>,
        args: &Args,
        first_capture: usize,
        rows: &[u32],
    ) -> Result<ArrayRef> {
        variables.truncate(self.variables);
        for capture in &args.args[first_capture..][..self.captures.len()] {
            let positions = UInt32Array::from_iter_values(rows.iter().map(|row| capture.index(*row as usize) as u32));
            variables.push(arrow::compute::take(&capture.array, &positions, None)?);
        }
        self.body.run(variables, rows.len())
    }
}
