use super::Resolver;
use super::lookup;
use super::plan::{self, Attribute, Relation, ids_in};
use crate::ast::{self, Comparison, JoinCondition, JoinKind, TableKind};
use crate::error::bail;
use crate::types::same_name;
use crate::{Construct, Error, Result, Type};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan};
use itertools::Itertools;

impl Resolver<'_> {
    pub(super) fn join(&mut self, left: Relation, join: &ast::Join) -> Result<Relation> {
        if join.lateral {
            return self.lateral_join(left, join);
        }
        let right = self.table_factor(&join.right)?;
        self.combine(left, right, join, |_, left, right, kind, conditions| plan::join(left, right, kind, conditions))
    }

    fn lateral_join(&mut self, left: Relation, join: &ast::Join) -> Result<Relation> {
        if !matches!(join.kind, JoinKind::Inner | JoinKind::Left)
            || matches!(join.condition, JoinCondition::Using(_) | JoinCondition::Natural)
        {
            bail!(join.right.span => "INVALID_LATERAL_JOIN_TYPE", "A LATERAL join must be an inner, cross or left join, without USING.");
        }
        if let (TableKind::Function(call), JoinKind::Inner, JoinCondition::None) =
            (&join.right.kind, join.kind, &join.condition)
            && super::generate::is_generator(call)
        {
            let added =
                join.right.alias.iter().try_fold(self.lateral_view(&left, call, false, &[])?, Relation::aliased)?;
            return Ok(Relation::new(added.plan, [left.columns, added.columns].concat()));
        }
        let (right, bindings) = self.correlated(&left.columns, |resolver| resolver.table_factor(&join.right))?;
        let joined = self.combine(left, right, join, |resolver, left, right, kind, conditions| {
            let (right, correlation) = resolver.decorrelate(right, &left, &bindings)?;
            plan::join(left, right, kind, [correlation, conditions].concat())
        });
        joined.map_err(|error| error.at(join.right.span))
    }

    fn combine(
        &mut self,
        mut left: Relation,
        mut right: Relation,
        join: &ast::Join,
        build: impl FnOnce(&mut Self, LogicalPlan, LogicalPlan, JoinType, Vec<Expr>) -> Result<LogicalPlan>,
    ) -> Result<Relation> {
        let site = self.site(join.right.span);
        let keys = shared_keys(&left, &right, join)?;
        let mut conditions: Vec<Expr> =
            keys.iter().map(|(a, b)| site.compare(Comparison::Equal, a.typed(), b.typed())).try_collect()?;
        if let JoinCondition::On(condition) = &join.condition {
            conditions.push(self.on_condition(&mut left, &mut right, condition)?);
        }
        let kind = match join.kind {
            JoinKind::Inner => JoinType::Inner,
            JoinKind::Left => JoinType::Left,
            JoinKind::Right => JoinType::Right,
            JoinKind::Full => JoinType::Full,
            JoinKind::Semi => JoinType::LeftSemi,
            JoinKind::Anti => JoinType::LeftAnti,
        };
        match kind {
            JoinType::Right => site.note(Construct::Join("RIGHT JOIN")),
            JoinType::Full => site.note(Construct::Join("FULL JOIN")),
            JoinType::LeftAnti => site.note(Construct::Join("ANTI JOIN")),
            _ => {}
        }
        let plan = build(self, left.plan, right.plan, kind, conditions)?;
        let mut columns = left.columns;
        if !matches!(join.kind, JoinKind::Semi | JoinKind::Anti) {
            columns.extend(right.columns);
        }
        // A shared key comes first, and once. Its other forms stay within reach of their qualified names.
        let (mut shown, mut merged) = (Vec::new(), Vec::new());
        for (a, b) in keys {
            let key = match join.kind {
                JoinKind::Right => b.clone(),
                JoinKind::Full => {
                    let either = site.call("coalesce", [a.typed(), b.typed()])?;
                    let key = Attribute::new(self.new_id(), &a.name, either.ty);
                    merged.push((key.id, either.expr));
                    key
                }
                _ => a.clone(),
            };
            let is_one_of = |column: &Attribute, others: &[&Attribute]| {
                others.iter().any(|other| other.id == column.id && other.name == column.name)
            };
            columns.retain(|column| !is_one_of(column, &[&key]));
            columns.iter_mut().for_each(|column| column.hidden |= is_one_of(column, &[&a, &b]));
            shown.push(key);
        }
        Ok(Relation::new(plan::extend(plan, merged)?, [shown, columns].concat()))
    }

    /// A subquery in `ON` is computed on the side whose columns it uses.
    pub(super) fn on_condition(
        &mut self,
        left: &mut Relation,
        right: &mut Relation,
        condition: &ast::Expr,
    ) -> Result<Expr> {
        let mut block = self.block(&[&left.columns[..], &right.columns].concat(), "ON");
        let value = block.expr(condition)?;
        if value.ty != Type::Boolean {
            bail!(condition.span => "JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE", "ON needs a BOOLEAN, not {}.", value.ty.sql());
        }
        for id in ids_in(&value.expr).filter(|id| block.deferred.contains_key(id)).collect_vec() {
            let uses = |side: &Relation| {
                block.reaches(&id.expr(), |read, _| side.columns.iter().any(|column| column.id == read))
            };
            let side = match (uses(left), uses(right)) {
                (true, true) => {
                    return Err(
                        Error::unsupported("a subquery in ON that uses both sides of the join").at(condition.span)
                    );
                }
                (_, true) => &mut *right,
                _ => &mut *left,
            };
            side.plan = block.provide(side.plan.clone(), [id])?;
        }
        Ok(value.expr)
    }
}

fn shared_keys(left: &Relation, right: &Relation, join: &ast::Join) -> Result<Vec<(Attribute, Attribute)>> {
    let names = match &join.condition {
        JoinCondition::Using(names) => names.clone(),
        JoinCondition::Natural => {
            let shared = left.visible().filter(|a| right.visible().any(|b| same_name(&a.name, &b.name)));
            shared.map(|column| ast::Ident { value: column.name.clone(), span: join.right.span }).collect()
        }
        _ => Vec::new(),
    };
    let find = |side: &Relation, which: &str, name: &ast::Ident| match side
        .visible()
        .find(|column| same_name(&column.name, &name.value))
    {
        Some(column) => Ok(column.clone()),
        None => {
            let hint = lookup::unresolved(&side.columns, std::slice::from_ref(&name.value)).0.help;
            let error = Error::new(
                "UNRESOLVED_USING_COLUMN_FOR_JOIN",
                format!("The {which} side of the join has no column `{}`.", name.value),
            );
            Err(hint.into_iter().fold(error, Error::with_help).at(name.span))
        }
    };
    names.iter().map(|name| Ok((find(left, "left", name)?, find(right, "right", name)?))).collect()
}
