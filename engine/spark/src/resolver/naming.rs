//! The names that Spark gives columns that have no alias.

use super::frame::specification;
use crate::ast::{BinaryOp, Call, Comparison, Expr, ExprKind, FrameBound, Ident, Literal, OrderItem, UnaryOp, Window};
use crate::functions;
use crate::typed::Site;
use crate::types::same_name;
use crate::values::display::{text_writer, written};
use crate::{Type, quote_identifier};
use itertools::Itertools;

/// Functions that Spark shows under another name.
const SHOWN_AS: &[(&str, &str)] = &[
    ("array_agg", "collect_list"),
    ("dateadd", "date_add"),
    ("to_varchar", "to_char"),
    ("curdate", "current_date"),
    ("current_schema", "current_database"),
    ("user", "current_user"),
];

const SHOWN_IN_CAPITALS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh cot csc degrees e exp expm1 floor hypot log log10 log1p log2 pi \
     power radians sec signum sin sinh sqrt tan tanh rank dense_rank percent_rank rlike regexp regexp_like";

/// Functions that show only their first argument.
const OPTIONS_HIDDEN: &str = "from_json to_json schema_of_json from_csv to_csv schema_of_csv first first_value last last_value any_value approx_count_distinct";

/// The name of a column or field, which a struct also takes for its own.
pub(super) fn own_name(expr: &Expr) -> Option<&String> {
    match &expr.kind {
        ExprKind::Column(parts) => parts.last(),
        ExprKind::Field(_, name) => Some(name),
        _ => None,
    }
}

pub(super) fn column_name(expr: &Expr, windows: &[(Ident, Window)], site: &Site) -> String {
    let mut namer = Namer { windows, site, variables: Vec::new() };
    match &expr.kind {
        ExprKind::Column(parts)
            if parts.len() == 1
                && ["current_date", "current_timestamp"].iter().any(|name| same_name(name, &parts[0])) =>
        {
            format!("{}()", parts[0].to_lowercase())
        }
        ExprKind::Column(parts) => parts[parts.len() - 1].clone(),
        // A cast of a column keeps the column's name.
        ExprKind::Cast { value, .. } if is_column(value) => column_name(value, windows, site),
        ExprKind::Call(call) if is_cast(call) && is_column(&call.args[0]) => column_name(&call.args[0], windows, site),
        _ => namer.text(expr),
    }
}

fn is_column(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Cast { value, .. } => is_column(value),
        kind => matches!(kind, ExprKind::Column(_)),
    }
}

fn is_cast(call: &Call) -> bool {
    call.args.len() == 1 && crate::parser::parse_schema(&call.function()).is_ok_and(|ty| !ty.is_nested())
}

struct Namer<'a> {
    windows: &'a [(Ident, Window)],
    site: &'a Site,
    variables: Vec<String>,
}

impl Namer<'_> {
    fn list<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> String {
        exprs.into_iter().map(|expr| self.text(expr)).join(", ")
    }

    /// `((a op b) op c)`, without copying the text at each step.
    fn left_nested<'e>(
        &mut self,
        first: &Expr,
        rest: impl DoubleEndedIterator<Item = (&'static str, &'e Expr)> + Clone,
    ) -> String {
        let opening: String = rest.clone().rev().map(|(op, _)| if op == "||" { "concat(" } else { "(" }).collect();
        let first = self.text(first);
        let closing =
            rest.map(|(op, right)| {
                if op == "||" { format!(", {})", self.text(right)) } else { format!(" {op} {})", self.text(right)) }
            })
            .join("");
        opening + &first + &closing
    }

    fn text(&mut self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Literal(literal) => self.literal(literal),
            ExprKind::Column(parts) if self.variables.iter().any(|name| same_name(name, &parts[0])) => {
                std::iter::once("namedlambdavariable()").chain(parts[1..].iter().map(String::as_str)).join(".")
            }
            ExprKind::Column(parts) => parts[parts.len() - 1].clone(),
            ExprKind::Star(_) => "1".into(),
            ExprKind::Field(value, name) => format!("{}.{name}", self.text(value)),
            ExprKind::Index(value, key) => format!("{}[{}]", self.text(value), self.text(key)),
            ExprKind::Unary(UnaryOp::BitNot, value) => format!("~{}", self.text(value)),
            ExprKind::Unary(op, value) => {
                format!("({} {})", if *op == UnaryOp::Minus { "-" } else { "+" }, self.text(value))
            }
            ExprKind::Chain(first, rest) => {
                self.left_nested(first, rest.iter().map(|(op, right)| (BinaryOp::symbol(*op), right)))
            }
            ExprKind::Compare(comparison, left, right) => {
                format!("({} {} {})", self.text(left), comparison.symbol(), self.text(right))
            }
            ExprKind::And(terms) => self.balanced("AND", terms),
            ExprKind::Or(terms) => self.balanced("OR", terms),
            ExprKind::Not(inner) => format!("(NOT {})", self.text(inner)),
            ExprKind::IsNull { value, negated } => {
                format!("({} IS {}NULL)", self.text(value), if *negated { "NOT " } else { "" })
            }
            ExprKind::Between { value, low, high } => {
                format!("(({0} >= {1}) AND ({0} <= {2}))", self.text(value), self.text(low), self.text(high))
            }
            ExprKind::InList(value, list) => format!("({} IN ({}))", self.text(value), self.list(list)),
            ExprKind::InQuery(value, _) => format!("({} IN (listquery()))", self.text(value)),
            ExprKind::Exists(_) => "exists()".into(),
            ExprKind::Subquery(_) => "scalarsubquery()".into(),
            ExprKind::Case { operand, branches, otherwise } => {
                let operand = operand.as_ref().map(|operand| self.text(operand));
                let branch = |(when, then): &(Expr, Expr)| match &operand {
                    Some(operand) => format!(
                        " WHEN ({operand} {} {}) THEN {}",
                        Comparison::Equal.symbol(),
                        self.text(when),
                        self.text(then)
                    ),
                    None => format!(" WHEN {} THEN {}", self.text(when), self.text(then)),
                };
                format!(
                    "CASE{}{} END",
                    branches.iter().map(branch).join(""),
                    otherwise.iter().map(|last| format!(" ELSE {}", self.text(last))).join("")
                )
            }
            ExprKind::Cast { value, to, is_try } => {
                format!("{}CAST({} AS {})", if *is_try { "TRY_" } else { "" }, self.text(value), to.sql())
            }
            ExprKind::Call(call) => self.call(call) + &call.over.iter().map(|over| self.window(call, over)).join(""),
            ExprKind::Lambda(names, body) => {
                self.variables.extend(names.iter().cloned());
                let body = self.text(body);
                self.variables.truncate(self.variables.len() - names.len());
                format!("lambdafunction({body}{})", ", namedlambdavariable()".repeat(names.len()))
            }
            ExprKind::Row(items) => {
                let named = items.iter().enumerate().map(|(at, item)| {
                    format!("{}, {}", own_name(item).cloned().unwrap_or(format!("col{}", at + 1)), self.text(item))
                });
                format!("named_struct({})", named.format(", "))
            }
            ExprKind::Aliased(value, name) => format!("{} AS {}", self.text(value), quote_identifier(name)),
            ExprKind::NamedArgument(_, value) => self.text(value),
        }
    }

    fn balanced(&mut self, word: &str, terms: &[Expr]) -> String {
        match terms.split_at(terms.len().div_ceil(2)) {
            ([only], []) => self.text(only),
            (left, right) => format!("({} {word} {})", self.balanced(word, left), self.balanced(word, right)),
        }
    }

    fn literal(&self, literal: &Literal) -> String {
        let shown = || {
            let value = self.site.literal(literal).ok()?;
            let array = value.expr.as_literal()?.to_array().ok()?;
            Some(written(&text_writer(&array, &value.ty, self.site.env.zone).ok()?, 0))
        };
        match literal {
            Literal::Null => "NULL".into(),
            Literal::Binary(bytes) => format!("X'{:02X}'", bytes.iter().format("")),
            Literal::Datetime(ty, _) => format!("{} '{}'", Type::sql(ty), shown().unwrap_or_default()),
            _ => shown().unwrap_or_default(),
        }
    }

    fn call(&mut self, call: &Call) -> String {
        let function = call.function();
        let is_in = |names: &str| names.split_whitespace().contains(&function.as_str());
        let mut args = call.args.iter().map(|arg| self.text(arg)).collect_vec();
        let parameters = functions::find(&function).and_then(|entry| entry.parameters()).unwrap_or_default();
        let given = args.len();
        args.extend(
            parameters
                .iter()
                .skip(given)
                .filter_map(|parameter| parameter.default.as_ref())
                .map(|default| self.text(default)),
        );
        match (function.as_str(), &args[..]) {
            (_, [value]) if is_cast(call) => return value.clone(),
            ("if", _) => return format!("(IF({}))", args.join(", ")),
            ("like", [text, pattern, ..]) => return format!("{text} LIKE {pattern}"),
            ("isnull", [value]) => return format!("({value} IS NULL)"),
            ("isnotnull", [value]) => return format!("({value} IS NOT NULL)"),
            ("positive", [value]) => return format!("(+ {value})"),
            ("div", [a, b]) => return format!("({a} div {b})"),
            ("extract" | "datepart", [field, source]) => return format!("{function}({field} FROM {source})"),
            ("trim" | "ltrim" | "rtrim", [characters, text]) => {
                let side = ["BOTH", "LEADING", "TRAILING"]
                    [usize::from(function == "ltrim") + 2 * usize::from(function == "rtrim")];
                return format!("TRIM({side} {characters} FROM {text})");
            }
            ("assert_true", [condition, _]) if given == 1 => args[1] = format!("'{condition}' is not true!"),
            ("lpad" | "rpad", [_, _]) => args.push(" ".into()),
            ("convert_timezone", [_, _]) => args.insert(0, "current_timezone()".into()),
            ("unix_timestamp", [_]) => args.insert(0, "current_timestamp()".into()),
            ("rank" | "dense_rank" | "percent_rank", _) => args.clear(),
            ("aggregate" | "reduce", [_, _, _]) => {
                args.push("lambdafunction(namedlambdavariable(), namedlambdavariable())".into())
            }
            ("ilike", _) => args.truncate(2),
            ("to_binary" | "try_to_binary", _) => args.truncate(given),
            _ if is_in(OPTIONS_HIDDEN) => args.truncate(1),
            _ => {}
        }
        let name = SHOWN_AS.iter().find(|(name, _)| *name == function).map_or(function.as_str(), |(_, shown)| shown);
        let in_capitals = is_in(SHOWN_IN_CAPITALS) && !(matches!(name, "floor" | "ceil") && given == 2);
        let mut text = format!(
            "{}({}{})",
            if in_capitals { name.to_uppercase() } else { name.to_owned() },
            if call.distinct { "DISTINCT " } else { "" },
            args.join(", ")
        );
        text.extend(call.within_group.iter().map(|item| {
            format!(" WITHIN GROUP (ORDER BY {}{})", self.text(&item.expr), if item.ascending { "" } else { " DESC" })
        }));
        text.extend(call.filter.iter().map(|filter| format!(" FILTER (WHERE {})", self.text(filter))));
        text
    }

    fn window(&mut self, call: &Call, window: &Window) -> String {
        let Ok(spec) = specification(window, self.windows) else { return String::new() };
        let mut order = |item: &OrderItem| {
            format!(
                "{} {} NULLS {}",
                self.text(&item.expr),
                if item.ascending { "ASC" } else { "DESC" },
                if item.nulls_first { "FIRST" } else { "LAST" }
            )
        };
        let order_by = spec.order_by.iter().map(&mut order).join(", ");
        let offset = call.args.get(1).map_or("1".into(), |offset| self.text(offset));
        let so_far = "BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW";
        let frame = match (&spec.frame, call.function().as_str()) {
            (Some(frame), _) => format!(
                "{} BETWEEN {} AND {}",
                if frame.by_rows { "ROWS" } else { "RANGE" },
                self.bound(&frame.start),
                self.bound(&frame.end)
            ),
            (_, "lag") => format!("ROWS BETWEEN -{offset} FOLLOWING AND -{offset} FOLLOWING"),
            (_, "lead") => format!("ROWS BETWEEN {offset} FOLLOWING AND {offset} FOLLOWING"),
            (_, "row_number" | "rank" | "dense_rank" | "percent_rank" | "ntile") => format!("ROWS {so_far}"),
            _ if order_by.is_empty() => "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING".into(),
            _ => format!("RANGE {so_far}"),
        };
        let clauses = [("PARTITION BY ", self.list(&spec.partition_by)), ("ORDER BY ", order_by), ("", frame)];
        format!(
            " OVER ({})",
            clauses
                .iter()
                .filter(|(_, text)| !text.is_empty())
                .map(|(keyword, text)| format!("{keyword}{text}"))
                .join(" ")
        )
    }

    fn bound(&mut self, bound: &FrameBound) -> String {
        let mut amount = |offset: &Option<Expr>| offset.as_ref().map_or("UNBOUNDED".into(), |offset| self.text(offset));
        match bound {
            FrameBound::Preceding(offset) => amount(offset) + " PRECEDING",
            FrameBound::CurrentRow => "CURRENT ROW".into(),
            FrameBound::Following(offset) => amount(offset) + " FOLLOWING",
        }
    }
}
