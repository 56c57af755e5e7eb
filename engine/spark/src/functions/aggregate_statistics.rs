//! Variance and its kin, from running moments updated in Spark's order so that the last digits agree.

use super::{Call, Function, def};
use crate::typed::Typed;
use crate::{Result, Type};
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, FieldRef, Float64Type};
use datafusion::common::ScalarValue;
use datafusion::error::Result as FusionResult;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility};
use std::sync::Arc;

pub(super) const FUNCTIONS: &[Function] = &[
    def("var_samp variance var_pop", "x DOUBLE", "The sample or population variance", statistic),
    def("stddev_samp stddev std stddev_pop", "x DOUBLE", "The sample or population standard deviation", statistic),
    def("skewness kurtosis", "x DOUBLE", "The skewness, or the excess kurtosis", statistic),
    def("covar_samp covar_pop corr", "x DOUBLE, y DOUBLE", "The covariance, or Pearson's correlation", statistic),
    def(
        "regr_slope regr_intercept regr_r2 regr_sxx regr_sxy regr_syy",
        "y DOUBLE, x DOUBLE",
        "Parts of the least-squares line",
        statistic,
    ),
    def("regr_count", "y NUMERIC, x NUMERIC", "The rows where neither is NULL", |c| c.aggregate_as("count")),
    def("regr_avgx regr_avgy", "y NUMERIC, x NUMERIC", "The mean of x or y, where neither is NULL", |c| {
        let (wanted, other) = if c.name == "regr_avgx" { (1, 0) } else { (0, 1) };
        c.args = vec![c.case(vec![(c.args[other].is_not_null(), c.arg(wanted))], Typed::null(c.ty(wanted)))?];
        c.aggregate_as("avg")
    }),
];

fn statistic(c: &mut Call) -> Result<Typed> {
    if c.args.len() == 1 {
        c.args.push(c.args[0].copied()?);
    }
    let function =
        AggregateUDF::new_from_impl(Statistic { name: c.name, signature: Signature::any(1, Volatility::Immutable) });
    c.run_any(c.over(Arc::new(function), c.packed(), Type::Double))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Statistic {
    name: &'static str,
    signature: Signature,
}

/// Of pairs (a, b): their count, means, and sums of powers and products of deviations.
#[derive(Debug, Clone, Copy, Default)]
struct Moments {
    n: f64,
    mean_a: f64,
    mean_b: f64,
    aa: f64,
    bb: f64,
    ab: f64,
    aaa: f64,
    aaaa: f64,
    /// `aa` by the one-variable update, which rounds differently.
    m2: f64,
}

#[derive(Debug)]
struct Running(&'static str, Moments);

impl Moments {
    const FIELDS: usize = 9;

    fn add(&mut self, a: f64, b: f64) {
        self.n += 1.0;
        let (da, db) = (a - self.mean_a, b - self.mean_b);
        let step = da / self.n;
        (self.mean_a, self.mean_b) = (self.mean_a + step, self.mean_b + db / self.n);
        self.aa += da * (a - self.mean_a);
        self.bb += db * (b - self.mean_b);
        self.ab += da * (b - self.mean_b);
        self.m2 += da * (da - step);
        self.aaa = self.aaa - 3.0 * step * self.m2 + da * (da * da - step * step);
        self.aaaa = self.aaaa - 4.0 * step * self.aaa - 6.0 * (step * step) * self.m2
            + da * (da * (da * da) - step * (step * step));
    }

    fn merge(self, other: Self) -> Self {
        if self.n == 0.0 || other.n == 0.0 {
            return if self.n == 0.0 { other } else { self };
        }
        let (n1, n2, n) = (self.n, other.n, self.n + other.n);
        let (da, db) = (other.mean_a - self.mean_a, other.mean_b - self.mean_b);
        let (step, weight) = (da / n, n1 * n2);
        Self {
            n,
            mean_a: self.mean_a + step * n2,
            mean_b: self.mean_b + db / n * n2,
            aa: self.aa + other.aa + da * step * weight,
            bb: self.bb + other.bb + db * db / n * weight,
            ab: self.ab + other.ab + da * db / n * weight,
            m2: self.m2 + other.m2 + da * step * weight,
            aaa: self.aaa
                + other.aaa
                + step * step * da * weight * (n1 - n2)
                + 3.0 * step * (n1 * other.m2 - n2 * self.m2),
            aaaa: self.aaaa
                + other.aaaa
                + step * step * step * da * weight * (n1 * n1 - weight + n2 * n2)
                + 6.0 * step * step * (n1 * n1 * other.m2 + n2 * n2 * self.m2)
                + 4.0 * step * (n1 * other.aaa - n2 * self.aaa),
        }
    }

    /// For the `regr_` functions, a is y and b is x.
    fn result(self, name: &str) -> Option<f64> {
        let Self { n, mean_a, mean_b, aa, bb, ab, aaa, aaaa, m2 } = self;
        let over = |top: f64, bottom: f64| (bottom != 0.0).then(|| top / bottom);
        (n > 0.0).then_some(())?;
        match name {
            "var_pop" => over(m2, n),
            "var_samp" | "variance" => over(m2, n - 1.0),
            "stddev_pop" => over(m2, n).map(f64::sqrt),
            "skewness" => over(n.sqrt() * aaa, (m2 * m2 * m2).sqrt()),
            "kurtosis" => over(n * aaaa, m2 * m2).map(|ratio| ratio - 3.0),
            "covar_pop" => over(ab, n),
            "covar_samp" => over(ab, n - 1.0),
            "corr" => over(ab, (aa * bb).sqrt()),
            "regr_slope" => over(ab, bb),
            "regr_intercept" => over(ab, bb).map(|slope| mean_a - slope * mean_b),
            "regr_r2" if aa == 0.0 => over(bb, bb),
            "regr_r2" => over(ab, (aa * bb).sqrt()).map(|correlation| correlation * correlation),
            "regr_sxx" => Some(bb),
            "regr_sxy" => Some(ab),
            "regr_syy" => Some(m2),
            _ => over(m2, n - 1.0).map(f64::sqrt),
        }
    }
}

impl AggregateUDFImpl for Statistic {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> FusionResult<DataType> {
        Ok(DataType::Float64)
    }

    fn state_fields(&self, args: StateFieldsArgs) -> FusionResult<Vec<FieldRef>> {
        Ok((0..Moments::FIELDS)
            .map(|at| Field::new(format!("{}[{at}]", args.name), DataType::Float64, true).into())
            .collect())
    }

    fn accumulator(&self, _: AccumulatorArgs) -> FusionResult<Box<dyn Accumulator>> {
        Ok(Box::new(Running(self.name, Moments::default())))
    }
}

impl Accumulator for Running {
    fn update_batch(&mut self, values: &[ArrayRef]) -> FusionResult<()> {
        let side = |at| values[0].as_struct().column(at).as_primitive::<Float64Type>();
        side(0).iter().zip(side(1)).filter_map(|(a, b)| a.zip(b)).for_each(|(a, b)| self.1.add(a, b));
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> FusionResult<()> {
        for row in 0..states[0].len() {
            let [n, mean_a, mean_b, aa, bb, ab, aaa, aaaa, m2] =
                std::array::from_fn(|at| states[at].as_primitive::<Float64Type>().value(row));
            self.1 = self.1.merge(Moments { n, mean_a, mean_b, aa, bb, ab, aaa, aaaa, m2 });
        }
        Ok(())
    }

    fn state(&mut self) -> FusionResult<Vec<ScalarValue>> {
        let Moments { n, mean_a, mean_b, aa, bb, ab, aaa, aaaa, m2 } = self.1;
        Ok([n, mean_a, mean_b, aa, bb, ab, aaa, aaaa, m2].map(ScalarValue::from).into())
    }

    fn evaluate(&mut self) -> FusionResult<ScalarValue> {
        Ok(ScalarValue::Float64(self.1.result(self.0)))
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}
