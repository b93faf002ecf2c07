//! `sum`, `total` and `avg`: exact over integers, compensated over reals.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Float64Type, Int64Type};
use datafusion::common::Result;
use rocpd_cell::{OwnedValue, Value};

use super::Returns;
use super::accumulator::{Aggregate, Finish, Saved, State, save_integer};
use super::convert::{numeric_affinity, real};
use crate::types::{Type, Values, refuse};

pub(super) const AGGREGATES: &[Aggregate] = &[SUM, TOTAL, AVG];

/// The argument is Integer, Real or Dynamic.
pub(crate) const SUM: Aggregate = Aggregate::new("sqlite_sum", Returns::First, &Finish(Sum::sum));
pub(crate) const TOTAL: Aggregate =
    Aggregate::new("sqlite_total", Returns::Always(Type::Real), &Finish(Sum::total));
pub(crate) const AVG: Aggregate =
    Aggregate::new("sqlite_avg", Returns::Always(Type::Real), &Finish(Sum::average));

#[derive(Debug, Default)]
pub(super) struct Sum {
    /// Wide enough that no order of the rows overflows.
    integers: i128,
    count: i64,
    reals: Compensated,
    has_reals: bool,
}

impl Sum {
    /// Adds the value if `sign` is 1, and takes it out if it is -1.
    pub(super) fn step(&mut self, value: Value, sign: i8) {
        match numeric_affinity(value) {
            Value::Null => return,
            Value::Integer(value) => self.integers += i128::from(value) * i128::from(sign),
            other => {
                self.reals.add(real(other) * f64::from(sign));
                self.has_reals = true;
            }
        }
        self.count += i64::from(sign);
    }

    pub(super) fn sum(&mut self) -> Result<OwnedValue> {
        Ok(match (self.count, self.has_reals) {
            (0, _) => OwnedValue::Null,
            (_, true) => OwnedValue::Real(self.as_real()),
            (_, false) => OwnedValue::Integer(
                self.integers.try_into().map_err(|_| refuse("sum() overflows 64 bits"))?,
            ),
        })
    }

    pub(super) fn total(&mut self) -> Result<OwnedValue> {
        Ok(OwnedValue::Real(self.as_real()))
    }

    pub(super) fn average(&mut self) -> Result<OwnedValue> {
        Ok(match self.count {
            0 => OwnedValue::Null,
            count => OwnedValue::Real(self.as_real() / count as f64),
        })
    }

    fn as_real(&self) -> f64 {
        let (mut all, rounded) = (self.reals, self.integers as f64);
        all.add(rounded);
        all.add((self.integers - rounded as i128) as f64);
        all.sum + if all.error.is_finite() { all.error } else { 0.0 }
    }
}

impl State for Sum {
    const SLIDES: bool = true;

    fn add(
        states: &mut [Self],
        group: impl Fn(usize) -> usize,
        args: &[ArrayRef],
    ) -> Result<usize> {
        if let Some(integers) = args[0].as_primitive_opt::<Int64Type>() {
            let values = integers.values();
            let add = |row: usize| {
                let state = &mut states[group(row)];
                state.integers += i128::from(values[row]);
                state.count += 1;
            };
            match integers.nulls().filter(|nulls| nulls.null_count() > 0) {
                Some(nulls) => nulls.valid_indices().for_each(add),
                None => (0..values.len()).for_each(add),
            }
        } else if let Some(reals) = args[0].as_primitive_opt::<Float64Type>() {
            for (row, real) in reals.iter().enumerate() {
                let (Some(real), state) = (real, &mut states[group(row)]) else { continue };
                state.reals.add(real);
                (state.count, state.has_reals) = (state.count + 1, true);
            }
        } else {
            let values = Values::new(&args[0])?;
            (0..args[0].len()).for_each(|row| states[group(row)].step(values.get(row), 1));
        }
        Ok(0)
    }

    fn remove(&mut self, args: &[ArrayRef]) -> Result<()> {
        let values = Values::new(&args[0])?;
        (0..args[0].len()).for_each(|row| self.step(values.get(row), -1));
        Ok(())
    }

    fn save(&self, out: &mut Vec<u8>) {
        save_integer(self.integers, out);
        save_integer(self.count.into(), out);
        if self.has_reals {
            out.extend(self.reals.sum.to_le_bytes());
            out.extend(self.reals.error.to_le_bytes());
        }
    }

    fn merge(&mut self, saved: &mut Saved) -> Result<()> {
        self.integers += saved.integer()?;
        self.count += saved.integer()? as i64;
        if !saved.is_empty() {
            self.reals.add(f64::from_le_bytes(saved.array()?));
            self.reals.error += f64::from_le_bytes(saved.array()?);
            self.has_reals = true;
        }
        Ok(())
    }
}

/// Kahan-Babuška-Neumaier summation, which SQLite uses too.
#[derive(Clone, Copy, Debug, Default)]
struct Compensated {
    sum: f64,
    error: f64,
}

impl Compensated {
    fn add(&mut self, value: f64) {
        let sum = self.sum + value;
        let (large, small) =
            if self.sum.abs() > value.abs() { (self.sum, value) } else { (value, self.sum) };
        self.error += (large - sum) + small;
        self.sum = sum;
    }
}
