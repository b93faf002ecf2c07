//! Window functions.

use arrow::datatypes::DataType;
use datafusion::common::{Column, Result, ScalarValue};
use datafusion::functions_aggregate::count::count_udaf;
use datafusion::functions_window::{cume_dist, lead_lag, nth_value, ntile, rank, row_number};
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{
    Expr, LogicalPlan, SortExpr, Window, WindowFrame, WindowFrameBound as Bound,
    WindowFrameUnits as Units, WindowFunctionDefinition, cast, lit,
};
use itertools::Itertools;
use rocpd_connectors::cell::{OwnedValue, Value};
use sqlparser::ast;

use super::aggregate::{Folding, folding, is_extreme, is_own_key};
use super::call::Call;
use super::expr::case;
use super::rows::{Rows, place, then_by};
use super::typed::Typed;
use super::{Binder, same_name};
use crate::sql::runtime::FIRST;
use crate::sql::types::{Type, refuse};

pub(super) struct WindowCall {
    column: Column,
    function: WindowFunctionDefinition,
    args: Vec<Expr>,
    spec: Spec,
    ties: Ties,
}

impl WindowCall {
    pub(super) fn exprs(&mut self) -> impl Iterator<Item = &mut Expr> {
        let keys = self.spec.partition.iter_mut().chain(&mut self.spec.order);
        self.args.iter_mut().chain(keys.map(|key| &mut key.expr))
    }
}

#[derive(Clone, PartialEq)]
struct Spec {
    partition: Vec<SortExpr>,
    order: Vec<SortExpr>,
    frame: WindowFrame,
}

/// How a function sees the rows that `ORDER BY` holds equal.
#[derive(Clone, Copy, PartialEq)]
enum Ties {
    /// As peers, whose order does not matter.
    Equal,
    /// In the order of the input.
    Broken,
    /// As peers, but with each row's place as the second argument.
    Placed,
    /// The same, counted from the end.
    PlacedBackwards,
}

/// Offsets beyond this could overflow in DataFusion.
const MAX_OFFSET: i64 = i32::MAX as i64;

const SLIDING: &str = "this function over a sliding window";

fn offset(value: &Typed) -> Result<i64> {
    match value.as_constant() {
        Some(OwnedValue::Integer(offset @ 0..=MAX_OFFSET)) => Ok(offset),
        _ => Err(refuse("a window's offset that is not a small constant integer")),
    }
}

fn unbounded() -> ScalarValue {
    ScalarValue::UInt64(None)
}

fn rows_up_to(end: Bound) -> WindowFrame {
    WindowFrame::new_bounds(Units::Rows, Bound::Preceding(unbounded()), end)
}

impl Spec {
    fn is_whole(&self) -> bool {
        self.frame.start_bound.is_unbounded() && self.frame.end_bound.is_unbounded()
    }

    /// For the functions that take no notice of the frame.
    fn frameless(&self) -> Self {
        Self { frame: rows_up_to(Bound::CurrentRow), ..self.clone() }
    }
}

impl Binder<'_> {
    pub(super) fn window_call(&mut self, call: &Call, window: &ast::WindowType) -> Result<Typed> {
        let spec = self.aside(|binder| binder.window_spec(window))?;
        let mut rank = |function, args, ties, ty: Type| {
            let value = self.add_window(function, args, spec.frameless(), ties)?;
            Ok(Typed::new(if ty == Type::Real { value } else { cast(value, DataType::Int64) }, ty))
        };
        match call.name.as_str() {
            "row_number" => {
                rank(row_number::row_number_udwf(), vec![], Ties::Broken, Type::Integer)
            }
            "rank" => rank(rank::rank_udwf(), vec![], Ties::Equal, Type::Integer),
            "dense_rank" => rank(rank::dense_rank_udwf(), vec![], Ties::Equal, Type::Integer),
            "percent_rank" => rank(rank::percent_rank_udwf(), vec![], Ties::Equal, Type::Real),
            "cume_dist" => rank(cume_dist::cume_dist_udwf(), vec![], Ties::Equal, Type::Real),
            "ntile" => self.ntile(call, spec),
            "lag" | "lead" => self.neighbour(call, &spec),
            "first_value" | "last_value" | "nth_value" => self.value_in_frame(call, spec),
            _ => {
                let args = self.aggregate_args(call)?;
                if !call.order_by.is_empty() || (is_extreme(call) && !is_own_key(&args[0])) {
                    return Err(refuse(format!("this form of {}() over a window", call.name)));
                }
                self.fold_window(folding(call, &args)?, spec, Ties::Placed)
            }
        }
    }

    fn ntile(&mut self, call: &Call, spec: Spec) -> Result<Typed> {
        let args = self.exprs(call.args.iter().copied())?;
        let buckets = args.iter().map(|buckets| offset(buckets).map(lit)).collect::<Result<_>>()?;
        let value =
            self.add_window(ntile::ntile_udwf(), buckets, spec.frameless(), Ties::Broken)?;
        Ok(Typed::new(cast(value, DataType::Int64), Type::Integer))
    }

    fn neighbour(&mut self, call: &Call, spec: &Spec) -> Result<Typed> {
        let args = self.exprs(call.args.iter().copied())?;
        let distance = args.get(1).map_or(Ok(1), offset)?;
        let function =
            if call.name == "lag" { lead_lag::lag_udwf() } else { lead_lag::lead_udwf() };
        let mut shifted = |value: &Typed| {
            let (expr, ty) = value.stored();
            let args = vec![expr, lit(distance)];
            let value = self.add_window(function.clone(), args, spec.frameless(), Ties::Broken);
            value.map(|value| Typed::new(value, ty))
        };
        let value = shifted(&args[0])?;
        let Some(default) = args.get(2) else { return Ok(value) };
        let is_beyond_the_end = shifted(&Typed::constant(Value::Integer(1)))?.expr.is_null();
        Ok(case(vec![(is_beyond_the_end, default.clone())], Some(value)))
    }

    fn value_in_frame(&mut self, call: &Call, spec: Spec) -> Result<Typed> {
        let args = self.exprs(call.args.iter().copied())?;
        let (value, ty) = args[0].stored();
        let (function, more, ties) =
            match (call.name.as_str(), args.get(1).map(offset).transpose()?) {
                ("first_value", _) => (nth_value::first_value_udwf(), None, Some(Ties::Placed)),
                ("last_value", _) => {
                    (nth_value::last_value_udwf(), None, Some(Ties::PlacedBackwards))
                }
                (_, Some(nth @ 1..)) => (nth_value::nth_value_udwf(), Some(lit(nth)), None),
                _ => return Err(refuse("nth_value() of a row before the first")),
            };
        match (spec.frame.units, ties) {
            (Units::Rows, _) => {
                let args = [value].into_iter().chain(more).collect();
                Ok(Typed::new(self.add_window(function, args, spec, Ties::Broken)?, ty))
            }
            (_, Some(ties)) => {
                self.fold_window(Folding::ours(FIRST, (value, ty), None).placed(), spec, ties)
            }
            // The partition's nth row, once the frame has grown to hold it.
            (_, None) => {
                let whole =
                    Spec { frame: rows_up_to(Bound::Following(unbounded())), ..spec.clone() };
                if !spec.frame.start_bound.is_unbounded() {
                    return Err(refuse(SLIDING));
                }
                let rows = self.add_window(count_udaf(), vec![lit(1_i64)], spec, Ties::Equal)?;
                let is_reached = rows.gt_eq(args[1].expr.clone());
                let args = [value].into_iter().chain(more).collect();
                let nth = self.add_window(function, args, whole, Ties::Broken)?;
                Ok(case(vec![(is_reached, Typed::new(nth, ty))], None))
            }
        }
    }

    fn fold_window(&mut self, folding: Folding, spec: Spec, placed: Ties) -> Result<Typed> {
        if !folding.slides && !spec.frame.start_bound.is_unbounded() {
            return Err(refuse(SLIDING));
        }
        let ties = match spec.frame.units {
            _ if folding.needs_place => placed,
            Units::Rows if !spec.is_whole() => Ties::Broken,
            _ => Ties::Equal,
        };
        Ok(Typed::new(self.add_window(folding.function, folding.args, spec, ties)?, folding.ty))
    }

    fn add_window(
        &mut self,
        function: impl Into<WindowFunctionDefinition>,
        args: Vec<Expr>,
        spec: Spec,
        ties: Ties,
    ) -> Result<Expr> {
        let function = function.into();
        let column = self.fresh(function.name());
        let windows = &mut self.frame()?.windows;
        let known = windows.iter().find(|known| {
            (&known.function, &known.args, &known.spec, known.ties)
                == (&function, &args, &spec, ties)
        });
        if let Some(known) = known {
            return Ok(Expr::Column(known.column.clone()));
        }
        windows.push(WindowCall { column: column.clone(), function, args, spec, ties });
        Ok(Expr::Column(column))
    }

    /// The window with what it takes from those that it names.
    fn complete(&mut self, window: &ast::WindowType) -> Result<ast::WindowSpec> {
        let mut spec = match window {
            ast::WindowType::WindowSpec(spec) => spec.clone(),
            ast::WindowType::NamedWindow(name) => ast::WindowSpec {
                window_name: Some(name.clone()),
                partition_by: Vec::new(),
                order_by: Vec::new(),
                window_frame: None,
            },
        };
        let mut earlier = &self.frame()?.named_windows[..];
        while let Some(name) = spec.window_name.take() {
            let at = earlier.iter().rposition(|named| same_name(&named.0.value, &name.value));
            let Some((at, ast::NamedWindowExpr::WindowSpec(base))) =
                at.map(|at| (at, &earlier[at].1))
            else {
                return Err(refuse(format!("the window {name}")));
            };
            spec.window_name = base.window_name.clone();
            spec.partition_by.extend(base.partition_by.iter().cloned());
            spec.order_by.extend(base.order_by.iter().cloned());
            spec.window_frame = spec.window_frame.or(base.window_frame.clone());
            earlier = &earlier[..at];
        }
        Ok(spec)
    }

    fn window_spec(&mut self, window: &ast::WindowType) -> Result<Spec> {
        let spec = self.complete(window)?;
        let partition = self.exprs(&spec.partition_by)?;
        let partition = then_by(partition.iter().map(|key| key.sort(true, None)).collect(), &[]);
        let keys = self.exprs(spec.order_by.iter().map(|term| &term.expr))?;
        let order = keys.iter().zip(&spec.order_by).map(|(key, term)| sort_key(key, term));
        let order = then_by(order.collect(), &[]);

        let (units, start, end) = match &spec.window_frame {
            Some(frame) => (
                frame.units,
                self.bound(&frame.start_bound)?,
                frame.end_bound.as_ref().map_or(Ok(Bound::CurrentRow), |end| self.bound(end))?,
            ),
            None => {
                (ast::WindowFrameUnits::Range, Bound::Preceding(unbounded()), Bound::CurrentRow)
            }
        };
        let has_offset =
            [&start, &end].iter().any(|b| !b.is_unbounded() && **b != Bound::CurrentRow);
        let is_by_integer = keys.first().is_some_and(|key| key.ty == Type::Integer);
        let units = match units {
            ast::WindowFrameUnits::Rows => Units::Rows,
            _ if start.is_unbounded() && end.is_unbounded() => Units::Rows,
            _ if order.is_empty() && !has_offset => {
                return Ok(Spec {
                    partition,
                    order,
                    frame: rows_up_to(Bound::Following(unbounded())),
                });
            }
            ast::WindowFrameUnits::Range if is_by_integer && order.len() == keys.len() => {
                Units::Range
            }
            // Without an offset the two mean the same, and GROUPS takes keys of any type.
            ast::WindowFrameUnits::Range if !has_offset => Units::Groups,
            ast::WindowFrameUnits::Groups if !order.is_empty() => Units::Groups,
            _ => return Err(refuse("an offset in RANGE or GROUPS without an integer key")),
        };
        if is_backwards(&start, &end) {
            return Err(refuse("a window's frame that ends before it starts"));
        }
        // A distance in RANGE has the type of the key.
        let typed = |bound| match bound {
            _ if units != Units::Range => Ok(bound),
            Bound::Preceding(distance) => distance.cast_to(&DataType::Int64).map(Bound::Preceding),
            Bound::Following(distance) => distance.cast_to(&DataType::Int64).map(Bound::Following),
            Bound::CurrentRow => Ok(bound),
        };
        Ok(Spec {
            partition,
            order,
            frame: WindowFrame::new_bounds(units, typed(start)?, typed(end)?),
        })
    }

    fn bound(&mut self, bound: &ast::WindowFrameBound) -> Result<Bound> {
        let mut distance = |expr: &Option<Box<ast::Expr>>| -> Result<ScalarValue> {
            let offset = expr.as_ref().map(|expr| offset(&self.expr(expr)?)).transpose()?;
            Ok(ScalarValue::UInt64(offset.map(i64::unsigned_abs)))
        };
        Ok(match bound {
            ast::WindowFrameBound::CurrentRow => Bound::CurrentRow,
            ast::WindowFrameBound::Preceding(expr) => Bound::Preceding(distance(expr)?),
            ast::WindowFrameBound::Following(expr) => Bound::Following(distance(expr)?),
        })
    }

    /// Adds the windows' columns. SQLite leaves the rows in the order of the first window.
    pub(super) fn apply_windows(&mut self, rows: Rows, mut calls: Vec<WindowCall>) -> Result<Rows> {
        let Rows { plan, mut order } = rows;
        if calls.is_empty() {
            return Ok(Rows { plan, order });
        }
        let used =
            calls.iter_mut().flat_map(WindowCall::exprs).filter(|e| e.as_literal().is_none());
        let mut plan = self.compute(plan, used.chain(order.iter_mut().map(|key| &mut key.expr)))?;
        let Spec { partition, order: within, .. } = &calls[0].spec;
        let result_order = then_by([&partition[..], within].concat(), &order);

        // One node for each sorting, the longest first, as it may serve the shorter ones.
        let mut nodes: Vec<(Vec<SortExpr>, Vec<SortExpr>, Vec<Expr>)> = Vec::new();
        for WindowCall { column, function, mut args, spec, ties } in calls {
            let strict = then_by(spec.order.clone(), &order);
            match ties {
                Ties::Placed => args.insert(1, place(&strict)),
                Ties::PlacedBackwards => {
                    args.insert(1, place(&strict.iter().map(SortExpr::reverse).collect_vec()));
                }
                Ties::Equal | Ties::Broken => {}
            }
            let is_strict = ties != Ties::Equal && spec.frame.units == Units::Rows;
            let order_by = if is_strict { strict } else { spec.order };
            let mut call = WindowFunction::new(function, args);
            call.params.partition_by = spec.partition.iter().map(|key| key.expr.clone()).collect();
            call.params.order_by = order_by.clone();
            call.params.window_frame = spec.frame;
            let call = Expr::from(call).alias(column.name);
            match nodes.iter_mut().find(|node| node.0 == spec.partition && node.1 == order_by) {
                Some(node) => node.2.push(call),
                None => nodes.push((spec.partition, order_by, vec![call])),
            }
        }
        nodes
            .sort_by_key(|(partition, order, _)| std::cmp::Reverse((partition.len(), order.len())));
        for (.., calls) in nodes {
            plan = LogicalPlan::Window(Window::try_new(calls, plan.into())?);
        }
        Ok(Rows { plan, order: result_order })
    }
}

fn is_backwards(start: &Bound, end: &Bound) -> bool {
    match (start, end) {
        _ if start.is_unbounded() || end.is_unbounded() => false,
        (Bound::Preceding(start), Bound::Preceding(end)) => start < end,
        (Bound::Following(start), Bound::Following(end)) => start > end,
        _ => false,
    }
}

pub(super) fn sort_key(value: &Typed, term: &ast::OrderByExpr) -> SortExpr {
    value.sort(term.options.asc.unwrap_or(true), term.options.nulls_first)
}
