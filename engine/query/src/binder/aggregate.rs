//! Aggregate calls, and `GROUP BY`.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, Result};
use datafusion::functions_aggregate::count::count_udaf;
use datafusion::functions_aggregate::min_max::{max_udaf, min, min_udaf};
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{AggregateUDF, Expr, LogicalPlan, SortExpr, lit};
use rocpd_cell::{OwnedValue, Value};
use rocpd_scan::POSITION;

use super::Binder;
use super::call::{Call, coalesce};
use super::expr::case;
use super::rows::{Ordered, place, then_by};
use super::typed::{Collation, Typed};
use crate::expressions::{self as rt, Aggregate, FIRST};
use crate::types::{Type, refuse};

/// The aggregates that a `SELECT` calls.
#[derive(Default)]
pub(super) struct Aggregates {
    calls: Vec<(Column, Expr, Option<Typed>)>,
    /// The order in which the row of the last `min` or `max` comes first. Bare columns are its.
    extreme: Option<Vec<SortExpr>>,
    /// Beside `min(DISTINCT …)`, SQLite takes them from any row that repeats a value.
    has_distinct_extreme: bool,
}

impl Aggregates {
    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.calls.len()
    }

    pub(super) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.calls.iter().map(|(_, call, _)| call)
    }

    /// The column and the order of the `min` or `max`, if that is the only call.
    pub(super) fn only_extreme(&self) -> Option<(&Column, &SortExpr)> {
        let ([(column, ..)], Some([order])) = (&self.calls[..], self.extreme.as_deref()) else {
            return None;
        };
        Some((column, order)).filter(|_| !self.has_distinct_extreme)
    }

    /// `expr` for a place where a missing group stands for one without rows.
    pub(super) fn or_empty(&self, expr: Expr) -> Result<Expr> {
        let filled = expr.transform_up(|expr| {
            let call = self.calls.iter().find(|(column, ..)| expr.try_as_col() == Some(column));
            Ok(match call.and_then(|(.., of_nothing)| of_nothing.clone()) {
                Some(zero) => Transformed::yes(coalesce(&[Typed::new(expr, zero.ty), zero]).expr),
                None => Transformed::no(expr),
            })
        });
        Ok(filled?.data)
    }
}

/// An aggregate function with its arguments, for groups or for a window.
pub(super) struct Folding {
    pub(super) function: Arc<AggregateUDF>,
    pub(super) args: Vec<Expr>,
    pub(super) ty: Type,
    /// The row's place is still to be inserted as the second argument.
    pub(super) needs_place: bool,
    pub(super) slides: bool,
}

impl Folding {
    pub(super) fn ours(
        aggregate: Aggregate,
        (value, ty): (Expr, Type),
        more: Option<Expr>,
    ) -> Self {
        Self {
            function: aggregate.udaf(),
            args: [value].into_iter().chain(more).collect(),
            ty: aggregate.result_type(ty),
            needs_place: false,
            slides: aggregate.slides(),
        }
    }

    pub(super) fn placed(self) -> Self {
        Self { needs_place: true, ..self }
    }

    fn built_in(function: Arc<AggregateUDF>, arg: Expr, ty: Type) -> Self {
        Self { function, args: vec![arg], ty, needs_place: false, slides: true }
    }
}

const NAMES: &[&str] = &[
    "arg_max",
    "arg_min",
    "avg",
    "corr",
    "count",
    "group_concat",
    "median",
    "percentile",
    "percentile_cont",
    "percentile_disc",
    "stddev",
    "stddev_pop",
    "stddev_samp",
    "string_agg",
    "sum",
    "total",
    "var_pop",
    "var_samp",
    "variance",
];

pub(super) fn is_aggregate(call: &Call) -> bool {
    NAMES.contains(&call.name.as_str()) || (is_extreme(call) && call.args.len() == 1)
}

pub(super) fn is_extreme(call: &Call) -> bool {
    call.name == "min" || call.name == "max"
}

/// Whether equal keys mean identical values.
pub(super) fn is_own_key(value: &Typed) -> bool {
    let is_binary = value.collation.unwrap_or_default() == Collation::Binary;
    value.ty != Type::Dynamic && (is_binary || value.ty != Type::Text)
}

/// `args` are those of [`Binder::aggregate_args`].
pub(super) fn folding(call: &Call, args: &[Typed]) -> Result<Folding> {
    let unknown = || refuse(format!("this form of {}()", call.name));
    let [value, rest @ ..] = args else { return Err(unknown()) };
    let summand = || match value.ty {
        Type::Text | Type::Blob => (value.to(Type::Dynamic), Type::Dynamic),
        _ => value.stored(),
    };
    let sum = |plain, distinct| match call.is_distinct {
        false => Folding::ours(plain, summand(), None),
        true => Folding::ours(distinct, summand(), Some(value.key())).placed(),
    };
    let spread = |aggregate| Folding::ours(aggregate, value.stored(), None);
    let percentile = |aggregate, whole: f64| {
        let fraction = match rest.first().map(Typed::as_constant) {
            None => 0.5,
            Some(Some(OwnedValue::Integer(part))) => part as f64 / whole,
            Some(Some(OwnedValue::Real(part))) => part / whole,
            _ => return Err(unknown()),
        };
        let folding = Folding::ours(aggregate, value.stored(), Some(lit(fraction)));
        (0.0..=1.0).contains(&fraction).then_some(folding).ok_or_else(unknown)
    };
    Ok(match call.name.as_str() {
        "count" if call.is_distinct => match value.ty {
            Type::Integer => Folding::ours(rt::COUNT_INTEGERS, (value.key(), value.ty), None),
            Type::Text => Folding::ours(rt::COUNT_TEXTS, (value.key(), value.ty), None),
            _ => Folding::built_in(count_udaf(), value.key(), Type::Integer),
        },
        "count" => Folding::built_in(count_udaf(), value.stored().0, Type::Integer),
        "min" | "max" => {
            let function = if call.name == "min" { min_udaf() } else { max_udaf() };
            Folding::built_in(function, value.stored().0, value.stored().1)
        }
        "sum" => sum(rt::SUM, rt::SUM_DISTINCT),
        "total" => sum(rt::TOTAL, rt::TOTAL_DISTINCT),
        "avg" => sum(rt::AVG, rt::AVG_DISTINCT),
        "group_concat" if call.is_distinct => {
            Folding::ours(rt::GROUP_CONCAT_DISTINCT, value.stored(), Some(value.key())).placed()
        }
        _ if call.is_distinct => return Err(unknown()),
        "group_concat" | "string_agg" => {
            let separator = rest.first().cloned().unwrap_or(Typed::constant(Value::Text(",")));
            Folding::ours(rt::GROUP_CONCAT, value.stored(), Some(separator.stored().0)).placed()
        }
        "corr" => {
            Folding::ours(rt::CORRELATION, value.stored(), rest.first().map(|y| y.stored().0))
        }
        "stddev" | "stddev_samp" => spread(rt::STDDEV_SAMP),
        "stddev_pop" => spread(rt::STDDEV_POP),
        "variance" | "var_samp" => spread(rt::VAR_SAMP),
        "var_pop" => spread(rt::VAR_POP),
        "percentile" => percentile(rt::PERCENTILE_CONT, 100.0)?,
        "median" | "percentile_cont" => percentile(rt::PERCENTILE_CONT, 1.0)?,
        "percentile_disc" => percentile(rt::PERCENTILE_DISC, 1.0)?,
        _ => return Err(unknown()),
    })
}

impl Binder<'_> {
    pub(super) fn aggregate_args(&mut self, call: &Call) -> Result<Vec<Typed>> {
        let mut args = self.exprs(call.args.iter().copied())?;
        if args.is_empty() {
            args.push(Typed::constant(Value::Integer(1)));
        }
        self.filtered(call, args)
    }

    /// All our aggregates skip NULL, so `FILTER` makes the first argument NULL.
    pub(super) fn filtered(&mut self, call: &Call, mut args: Vec<Typed>) -> Result<Vec<Typed>> {
        if let Some(filter) = call.filter {
            let condition = self.aside(|binder| binder.expr(filter))?.truth();
            let collation = args[0].collation;
            args[0] = Typed { collation, ..case(vec![(condition, args[0].clone())], None) };
        }
        Ok(args)
    }

    pub(super) fn aggregate_call(&mut self, call: &Call, mut args: Vec<Typed>) -> Result<Typed> {
        if call.is_distinct || (is_extreme(call) && !is_own_key(&args[0])) {
            args[0] = args[0].clone().repeatable()?;
        }
        let mut order = self.aside(|binder| binder.sort_keys(call.order_by))?;
        let mut folding = match (call.name.as_str(), &args[..]) {
            ("arg_max" | "arg_min", [value, by]) if !call.is_distinct => {
                let (value, by) = (value.clone().repeatable()?, by.clone().repeatable()?);
                let by = Typed { collation: None, ..by };
                let best = by.sort(call.name == "arg_min", Some(false));
                order = then_by(vec![value.expr.clone().is_null().sort(true, true), best], &order);
                let value = case(vec![(by.expr.is_not_null(), value)], None);
                Folding::ours(FIRST, value.stored(), None).placed()
            }
            _ => folding(call, &args)?,
        };
        if call.is_distinct && order.iter().any(|key| key.expr != args[0].sort(true, None).expr) {
            return Err(refuse("an aggregate with DISTINCT that is ordered by something else"));
        }
        if is_extreme(call) {
            order = vec![args[0].sort(call.name == "min", Some(false))];
            if !is_own_key(&args[0]) {
                folding = Folding::ours(FIRST, args[0].stored(), None).placed();
            } else if args[0].ty == Type::Real {
                let extreme = if call.name == "min" { rt::REAL_MIN } else { rt::REAL_MAX };
                folding = Folding::ours(extreme, args[0].stored(), None);
            }
        }
        let column = self.fresh(&call.name);
        let frame = self.frame()?;
        if folding.needs_place {
            folding.args.insert(1, place(&then_by(order.clone(), &frame.order)));
        }
        let Folding { function, args, ty, .. } = folding;
        let is_distinct = call.is_distinct && function.name() == "count";
        let function = AggregateFunction::new_udf(function, args, is_distinct, None, vec![], None);
        let expr = Expr::AggregateFunction(function);

        let Aggregates { calls, extreme, has_distinct_extreme } = &mut frame.aggregates;
        *has_distinct_extreme |= call.is_distinct && is_extreme(call);
        if let Some((known, ..)) = calls.iter().find(|(_, known, _)| *known == expr) {
            return Ok(Typed::column(known.clone(), ty));
        }
        if is_extreme(call) {
            *extreme = Some(order);
        }
        let of_nothing = match call.name.as_str() {
            "count" => Some(Typed::constant(Value::Integer(0))),
            "total" => Some(Typed::constant(Value::Real(0.0))),
            _ => None,
        };
        calls.push((column.clone(), expr, of_nothing));
        Ok(Typed::column(column, ty))
    }

    /// Groups the rows, and rewrites `keys` and `later` to read the groups.
    ///
    /// A bare column, which is neither a key nor inside an aggregate, is taken from the row of the
    /// `min` or `max`, or else from the group's first row.
    pub(super) fn group<'e>(
        &mut self,
        rows: Ordered,
        keys: &mut [Expr],
        aggregates: &Aggregates,
        later: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<LogicalPlan> {
        let (written, input) = (keys.to_vec(), rows.plan.schema().clone());
        let plan = self.compute(rows.plan, keys.iter_mut())?;
        let mut bare: Vec<(Expr, Column)> = Vec::new();
        for expr in later {
            let rewritten = std::mem::take(expr).transform_down(|expr| {
                let key =
                    written.iter().position(|key| *key == expr && expr.as_literal().is_none());
                let column = match (key, &expr) {
                    (Some(key), _) => keys[key].clone(),
                    (None, Expr::Column(column)) if input.has_column(column) => {
                        let known = bare.iter().position(|(known, _)| *known == expr);
                        let at = known.unwrap_or_else(|| {
                            bare.push((expr.clone(), self.fresh(&column.name)));
                            bare.len() - 1
                        });
                        Expr::Column(bare[at].1.clone())
                    }
                    _ => return Ok(Transformed::no(expr)),
                };
                Ok(Transformed::new(column, true, TreeNodeRecursion::Jump))
            });
            *expr = rewritten?.data;
        }
        if aggregates.has_distinct_extreme && !bare.is_empty() {
            return Err(refuse("a bare column beside a min() or max() with DISTINCT"));
        }
        let mut order = then_by(aggregates.extreme.clone().unwrap_or_default(), &rows.order);
        // A key decides nothing within its group, and may be a long name.
        order.retain(|key| !written.contains(&key.expr) || key.expr.is_volatile());
        let bare = bare.into_iter().map(|(expr, column)| {
            // `DISTINCT` asks for the first row's position, which is simply the least.
            let is_least = matches!(&order[..], [key] if key.expr == expr && key.asc)
                && expr.try_as_col().is_some_and(|column| column.name == POSITION);
            let first =
                if is_least { min(expr) } else { FIRST.udaf().call(vec![expr, place(&order)]) };
            first.alias(column.name)
        });
        let called =
            aggregates.calls.iter().map(|(column, call, _)| call.clone().alias(&column.name));
        self.aggregate_by(plan, keys, called.chain(bare).collect())
    }
}
