//! What a `FROM` clause reads.

use super::plan::{self, Relation};
use super::{Resolver, Source};
use crate::ast::{self, Reference, RelationStep, Sample, TableKind};
use crate::error::bail;
use crate::source::Generated;
use crate::types::same_name;
use crate::{Error, Result, Type};
use arrow::array::{Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::lit;
use mlv_api::Span;
use std::sync::Arc;

impl Resolver<'_> {
    pub(super) fn relation(&mut self, relation: &ast::Relation) -> Result<Relation> {
        let mut so_far = self.table_factor(&relation.first)?;
        for step in &relation.steps {
            so_far = match step {
                RelationStep::Join(join) => self.join(so_far, join)?,
                RelationStep::Pivot(pivot) => self.pivot(so_far, pivot)?,
                RelationStep::Unpivot(unpivot) => self.unpivot(so_far, unpivot)?,
                RelationStep::LateralView { call, outer, alias, columns } => {
                    let qualifier: Vec<String> = alias.iter().map(|alias| alias.value.clone()).collect();
                    let added = self.lateral_view(&so_far, call, *outer, columns)?.qualified(&qualifier);
                    Relation::new(added.plan, [so_far.columns, added.columns].concat())
                }
            };
        }
        Ok(so_far)
    }

    pub(super) fn table_factor(&mut self, factor: &ast::TableFactor) -> Result<Relation> {
        let mut relation = self.table(&factor.kind, factor.span).map_err(|error| error.at(factor.span))?;
        relation.plan = match &factor.sample {
            Some(Sample::Rows(count)) => plan::limit(relation.plan, 0, Some(self.row_count(count)?))?,
            Some(Sample::Percent(percent)) => plan::filter(
                relation.plan,
                vec![self.site(factor.span).call("rand", [])?.expr.lt(lit(percent / 100.0))],
            )?,
            None => relation.plan,
        };
        self.with_own_ids(factor.alias.iter().try_fold(relation, Relation::aliased)?)
    }

    fn table(&mut self, kind: &TableKind, span: Span) -> Result<Relation> {
        match kind {
            TableKind::Report { name, report } => self.fetched(&Reference::Report(name.clone(), *report), span),
            TableKind::Table { name, as_of } => match self
                .ctes
                .iter()
                .rfind(|(cte, _)| name.parts.len() == 1 && same_name(cte, &name.parts[0]))
                .cloned()
            {
                Some((cte, relation)) => Ok(self.renumber(&relation)?.qualified(&[cte])),
                None => self.fetched(&Reference::of_table(name, as_of), span),
            },
            TableKind::Query(query) => Ok(self.query(query)?.qualified(&[])),
            TableKind::Nested(relation) => self.relation(relation),
            TableKind::Values(rows) => self.values(rows),
            TableKind::Function(call) if call.function() == "range" => self.range(call),
            TableKind::Function(call) if super::generate::is_generator(call) => {
                self.lateral_view(&Relation::one_empty_row()?, call, false, &[])
            }
            TableKind::Function(call) => {
                match Reference::of_call(call).map(|reference| self.stored(&reference, span)).transpose()?.flatten() {
                    Some(relation) => Ok(relation),
                    None => bail!(
                        "UNRESOLVABLE_TABLE_VALUED_FUNCTION",
                        "`{}` is not a table function that takes these arguments.",
                        call.name
                    ),
                }
            }
        }
    }

    fn fetched(&mut self, reference: &Reference, span: Span) -> Result<Relation> {
        self.stored(reference, span)?.ok_or_else(|| Error::internal("a table was not fetched"))
    }

    fn stored(&mut self, reference: &Reference, span: Span) -> Result<Option<Relation>> {
        let label = |name: &[String]| name[name.len().saturating_sub(2)..].join(".");
        Ok(match self.catalog.lookup(reference, &self.env.context)? {
            Some(Source::Table { name, provider, char_lengths }) => {
                let relation = self.scan(&label(&name), provider)?;
                self.char_lengths
                    .extend(char_lengths.into_iter().map(|(at, length)| (relation.columns[at].id, length)));
                Some(relation.qualified(&name))
            }
            Some(Source::View { name, view }) => Some(self.view(&label(&name), &view, span)?.qualified(&name)),
            None => None,
        })
    }

    fn range(&mut self, call: &ast::Call) -> Result<Relation> {
        let mut block = self.block(&[], "range");
        let mut number = |arg: &ast::Expr| match block.site(arg.span).cast(block.expr(arg)?, &Type::Long)?.constant()? {
            Some(ScalarValue::Int64(Some(number))) => Ok(i128::from(number)),
            _ => bail!(arg.span => "UNEXPECTED_INPUT_TYPE", "`range` takes whole numbers that are constants."),
        };
        let (start, end, step) = match call.args.iter().map(&mut number).collect::<Result<Vec<_>>>()?[..] {
            [end] => (0, end, 1),
            [start, end] => (start, end, 1),
            [start, end, step] | [start, end, step, _] if step != 0 => (start, end, step),
            _ => bail!(
                "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
                "`range` takes an end, or a start, an end and perhaps a step that is not zero."
            ),
        };
        let rows = ((end - start + step - step.signum()) / step).max(0) as u64;
        let schema = Arc::new(Schema::new(vec![Field::new("id", DataType::Int64, true)]));
        let batch_schema = schema.clone();
        let slice = move |first: u64, count: usize| {
            let first = (start + i128::from(first) * step) as i64;
            let ids = Int64Array::from_iter_values(
                (0..count as i64).map(|at| first.wrapping_add(at.wrapping_mul(step as i64))),
            );
            Ok(RecordBatch::try_new(batch_schema.clone(), vec![Arc::new(ids)])?)
        };
        self.scan("range", Arc::new(Generated { schema, rows, slice: Arc::new(slice) }))
    }
}
