//! Expressions with their Spark types, and the few constructors that everything else is built from.

use crate::constructs::{Construct, Notes};
use crate::error::bail;
use crate::kernel::{Arg, Args, Body, Kernel};
use crate::values::cast::{Caster, Mode, can_cast};
use crate::values::{Zone, calendar};
use crate::{Error, Result, Type, coercion};
use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::{Case, Cast, Expr, ScalarUDF, lit};
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use itertools::Itertools;
use mlv_api::Span;
use std::sync::Arc;

/// A larger constant stays a call, so that plans stay small.
const MAX_FOLDED_BYTES: usize = 64 * 1024;
const MAX_COPIED_NODES: usize = 20_000;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Typed {
    pub expr: Expr,
    pub ty: Type,
    /// Written as a literal, rather than folded into one. Spark sizes decimals by a literal's digits.
    pub is_literal: bool,
}

/// What a query's answers depend on besides its tables.
pub(crate) struct Env {
    pub zone: Zone,
    pub zone_name: String,
    pub rejects_legacy_dates: bool,
    pub now_micros: i64,
    pub context: crate::Context,
    pub notes: Notes,
    /// Inside a view: the place of its name in the user's SQL, where errors at run time should point.
    pub blamed: Option<Span>,
}

/// The place in the SQL that expressions are being built for.
#[derive(Clone)]
pub(crate) struct Site {
    pub env: Arc<Env>,
    pub span: Span,
}

impl Typed {
    pub fn new(expr: Expr, ty: Type) -> Self {
        Self { expr, ty, is_literal: false }
    }

    pub fn literal(value: ScalarValue, ty: Type) -> Self {
        Self { expr: lit(value), ty, is_literal: true }
    }

    pub fn null(ty: Type) -> Self {
        Self::new(lit(ScalarValue::try_new_null(&ty.to_arrow()).unwrap_or(ScalarValue::Null)), ty)
    }

    pub fn boolean(expr: Expr) -> Self {
        Self::new(expr, Type::Boolean)
    }

    pub fn int(value: i32) -> Self {
        Self::literal(value.into(), Type::Int)
    }

    pub fn long(value: i64) -> Self {
        Self::literal(value.into(), Type::Long)
    }

    pub fn string(value: impl Into<String>) -> Self {
        Self::literal(ScalarValue::Utf8View(Some(value.into())), Type::String)
    }

    pub fn is_null(&self) -> Expr {
        self.expr.clone().is_null()
    }

    pub fn is_not_null(&self) -> Expr {
        self.expr.clone().is_not_null()
    }

    /// The value, if it is the same for every row.
    pub fn constant(&self) -> Result<Option<ScalarValue>> {
        if let Expr::Literal(value, _) = &self.expr {
            return Ok(Some(value.clone()));
        }
        if self.expr.any_column_refs() || self.expr.contains_outer() || self.expr.is_volatile() {
            return Ok(None);
        }
        Ok(Some(ScalarValue::try_from_array(&Compiled::new(self, &[])?.run(Vec::new(), 1)?, 0)?))
    }

    /// A copy, for a rewrite that uses a value twice. Nested copies double in size, so there is a limit.
    pub fn copied(&self) -> Result<Self> {
        let mut nodes = 0;
        self.expr.apply(|_| {
            nodes += 1;
            Ok(if nodes > MAX_COPIED_NODES { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
        })?;
        if nodes > MAX_COPIED_NODES {
            bail!("MLV_NESTING_LIMIT", "This expression is too large. Give part of it an alias, and use that.");
        }
        Ok(self.clone())
    }

    /// Runs a kernel at once where its arguments are constants. A failure is left for run time,
    /// since a `CASE` may never reach it.
    pub fn apply(kernel: Kernel, args: Vec<Typed>, ty: Type) -> Self {
        let kernel = kernel.returning(ty.to_arrow());
        let constant = |arg: &Typed| Some(Arg { array: arg.expr.as_literal()?.to_array().ok()?, is_scalar: true });
        if !kernel.is_volatile()
            && args.iter().all(|arg| arg.expr.as_literal().is_some())
            && let Some(Ok(array)) = args.iter().map(constant).collect::<Option<_>>().map(|args| kernel.run(args, 1))
            && array.get_buffer_memory_size() <= MAX_FOLDED_BYTES
            && let Ok(value) = ScalarValue::try_from_array(&array, 0)
        {
            return Self::new(lit(value), ty);
        }
        Self::new(ScalarUDF::new_from_impl(kernel).call(args.into_iter().map(|arg| arg.expr).collect()), ty)
    }
}

impl Site {
    /// `body` may depend on the arguments' types and the session's settings, and on nothing else.
    pub fn kernel(&self, name: &'static str, args: Vec<Typed>, ty: Type, body: impl Body) -> Typed {
        self.kernel_with(name, &(), args, ty, body)
    }

    /// `captured` is whatever else `body` closes over.
    pub fn kernel_with(
        &self,
        name: &'static str,
        captured: &dyn std::fmt::Debug,
        args: Vec<Typed>,
        ty: Type,
        body: impl Body,
    ) -> Typed {
        let kernel = Kernel::new(name, self.identity(captured, &args, &ty), body);
        Typed::apply(kernel.at(self.env.blamed.unwrap_or(self.span)), args, ty)
    }

    fn identity(&self, captured: &dyn std::fmt::Debug, args: &[Typed], ty: &Type) -> String {
        let Env { zone_name, rejects_legacy_dates, .. } = &*self.env;
        format!("{captured:?} {zone_name} {rejects_legacy_dates} {ty} {}", args.iter().map(|arg| &arg.ty).format(" "))
    }

    /// The time at which the statement began.
    pub fn now(&self) -> i64 {
        self.note(Construct::Clock);
        self.env.now_micros
    }

    pub fn note(&self, construct: Construct) {
        self.env.notes.add(construct, self.env.blamed.unwrap_or(self.span));
    }

    pub fn cast(&self, value: Typed, to: &Type) -> Result<Typed> {
        self.cast_as(value, to, Mode::Lenient)
    }

    pub fn cast_as(&self, value: Typed, to: &Type, mode: Mode) -> Result<Typed> {
        let from = value.ty.clone();
        if from == *to {
            return Ok(value);
        } else if !can_cast(&from, to, mode) {
            let message = format!("{} cannot be cast to {}.", from.sql(), to.sql());
            return Err(Error::new("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", message).at(self.span));
        }
        if from.is_integral()
            && to.is_integral()
            && coercion::tightest(&from, to).as_ref() == Some(to)
            && value.expr.as_literal().is_none()
        {
            // DataFusion sees through its own casts, so filters on them still skip files.
            return Ok(Typed::new(Expr::Cast(Cast::new(Box::new(value.expr), to.to_arrow())), to.clone()));
        }
        let (caster, target) = (self.caster(mode), to.clone());
        Ok(self.kernel_with("cast", &mode, vec![value], to.clone(), move |args: &Args| {
            caster.cast(args.array(0), &from, &target)
        }))
    }

    pub fn caster(&self, mode: Mode) -> Caster {
        let zone = self.env.zone;
        Caster { mode, zone, today: Some(calendar::split(zone.to_local(self.env.now_micros)).0) }
    }

    pub fn cast_all(&self, values: Vec<Typed>, to: &Type) -> Result<Vec<Typed>> {
        values.into_iter().map(|value| self.cast(value, to)).collect()
    }

    /// Casts values to the type that holds them all. `what` names them in an error.
    pub fn unify(&self, what: &str, values: Vec<Typed>) -> Result<(Vec<Typed>, Type)> {
        let ty = coercion::wider_of(values.iter().map(|value| &value.ty))
            .ok_or_else(|| self.different_types(what, &values))?;
        Ok((self.cast_all(values, &ty)?, ty))
    }

    pub fn different_types(&self, what: &str, values: &[Typed]) -> Error {
        let types = values.iter().map(|value| value.ty.sql()).unique().join(", ");
        Error::new(
            "DATATYPE_MISMATCH.DATA_DIFF_TYPES",
            format!("The values of {what} must have a common type, but are {types}."),
        )
        .at(self.span)
    }

    /// Only booleans, and NULL, are conditions.
    pub fn condition(&self, what: &str, value: Typed) -> Result<Expr> {
        if !matches!(value.ty, Type::Boolean | Type::Null) {
            bail!(self.span => "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "{what} needs a BOOLEAN, not {}.", value.ty.sql());
        }
        Ok(self.cast(value, &Type::Boolean)?.expr)
    }

    /// The first value whose condition holds. The others are never evaluated.
    pub fn case(&self, branches: Vec<(Expr, Typed)>, otherwise: Typed) -> Result<Typed> {
        let (conditions, mut values): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
        values.push(otherwise);
        let (values, ty) = self.unify("a conditional", values)?;
        let mut values = values.into_iter().map(|value| Box::new(value.expr));
        let pairs = conditions.into_iter().map(Box::new).zip(values.by_ref()).collect();
        Ok(Typed::new(Expr::Case(Case::new(None, pairs, values.next())), ty))
    }
}

/// Joins conditions into a tree of logarithmic depth.
pub(crate) fn balanced(mut terms: Vec<Expr>, join: fn(Expr, Expr) -> Expr) -> Option<Expr> {
    while terms.len() > 1 {
        terms = terms.into_iter().chunks(2).into_iter().filter_map(|pair| pair.reduce(join)).collect();
    }
    terms.pop()
}

/// An expression ready to run inside a kernel, over columns that the kernel supplies.
pub(crate) struct Compiled {
    schema: SchemaRef,
    expr: Arc<dyn PhysicalExpr>,
}

impl Compiled {
    pub fn new(body: &Typed, inputs: &[(Column, Type)]) -> Result<Self> {
        let fields: Vec<Field> =
            inputs.iter().map(|(column, ty)| Field::new(&column.name, ty.to_arrow(), true)).collect();
        let schema = Arc::new(Schema::new(fields));
        let expr = create_physical_expr(
            &body.expr,
            &DFSchema::try_from(schema.clone())?,
            &ExecutionProps::new(),
            &Default::default(),
        )?;
        Ok(Self { schema, expr })
    }

    pub fn run(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
        let batch = RecordBatch::try_new_with_options(
            self.schema.clone(),
            columns,
            &RecordBatchOptions::new().with_row_count(Some(rows)),
        )?;
        Ok(self.expr.evaluate(&batch)?.into_array(rows)?)
    }
}
