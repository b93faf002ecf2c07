//! Makes a DataFusion aggregate, grouped, ungrouped or windowed, from the state of one group.

use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, LargeBinaryBuilder};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, ScalarValue, internal_datafusion_err, internal_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature,
};

use rocpd_cell::OwnedValue;

use super::{ANY_ARGUMENTS, Returns};
use crate::types::{Builder, Type, literal, refuse};

/// What an aggregate knows of one group.
pub(super) trait State: Default + Debug + Send + Sync + 'static {
    /// Whether it holds about as many bytes on the heap as [`State::save`] writes.
    const GROWS: bool = false;
    /// Whether it implements [`State::remove`].
    const SLIDES: bool = false;

    /// Adds each row to the state of its group. Gives the bytes that this took on the heap.
    fn add(states: &mut [Self], group: impl Fn(usize) -> usize, args: &[ArrayRef])
    -> Result<usize>;

    /// Takes out the rows that have left a window's frame, which are always the oldest.
    fn remove(&mut self, _args: &[ArrayRef]) -> Result<()> {
        Err(refuse("this aggregate over a sliding window"))
    }

    fn save(&self, out: &mut Vec<u8>);

    /// Adds what [`State::save`] wrote.
    fn merge(&mut self, saved: &mut Saved) -> Result<()>;
}

/// Reads a saved state.
pub(super) struct Saved<'a>(&'a [u8]);

impl<'a> Saved<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub(super) fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
        self.0 = rest;
        Ok(*bytes)
    }

    /// Reads what [`save_integer`] wrote.
    pub(super) fn integer(&mut self) -> Result<i128> {
        let (integer, rest) = postcard::take_from_bytes(self.0).map_err(|_| cut_short())?;
        self.0 = rest;
        Ok(integer)
    }

    /// Reads what [`save_bytes`] wrote.
    pub(super) fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = u32::from_le_bytes(self.array()?) as usize;
        self.0.split_off(..length).ok_or_else(cut_short)
    }
}

/// In few bytes if it is small, as states are shuffled and spilled.
pub(super) fn save_integer(integer: i128, out: &mut Vec<u8>) {
    const MAX_BYTES: usize = i128::BITS.div_ceil(7) as usize;
    out.extend_from_slice(postcard::to_slice(&integer, &mut [0; MAX_BYTES]).unwrap_or_default());
}

pub(super) fn save_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend(bytes);
}

fn cut_short() -> datafusion::common::DataFusionError {
    internal_datafusion_err!("the state of an aggregate is cut short")
}

/// Gives a group's result. A window asks again after adding more rows.
pub(super) struct Finish<S>(pub(super) fn(&mut S) -> Result<OwnedValue>);

/// Hides which state an aggregate has.
pub(super) trait Start: Sync {
    fn groups(&self, result: Type) -> Box<dyn GroupsAccumulator>;
    fn single(&self, result: Type) -> Box<dyn Accumulator>;
    fn slides(&self) -> bool;
}

impl<S: State> Start for Finish<S> {
    fn groups(&self, result: Type) -> Box<dyn GroupsAccumulator> {
        Box::new(Groups { states: Vec::new(), heap: 0, finish: self.0, result })
    }

    fn single(&self, result: Type) -> Box<dyn Accumulator> {
        Box::new(Groups { states: vec![S::default()], heap: 0, finish: self.0, result })
    }

    fn slides(&self) -> bool {
        S::SLIDES
    }
}

/// An aggregate that skips the rows whose first argument is NULL, unless it says otherwise.
#[derive(Clone, Copy)]
pub(crate) struct Aggregate {
    name: &'static str,
    returns: Returns,
    start: &'static dyn Start,
}

impl Aggregate {
    pub(super) const fn new(
        name: &'static str,
        returns: Returns,
        start: &'static dyn Start,
    ) -> Self {
        Self { name, returns, start }
    }

    pub(crate) fn udaf(&self) -> Arc<AggregateUDF> {
        Arc::new(AggregateUDF::new_from_impl(*self))
    }

    pub(crate) fn result_type(&self, first: Type) -> Type {
        if let Returns::Always(ty) = self.returns { ty } else { first }
    }

    /// Whether a window's frame may start elsewhere than at its partition's first row.
    pub(crate) fn slides(&self) -> bool {
        self.start.slides()
    }
}

impl Debug for Aggregate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name)
    }
}

impl PartialEq for Aggregate {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Aggregate {}

impl Hash for Aggregate {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl AggregateUDFImpl for Aggregate {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &ANY_ARGUMENTS
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.returns.data_type(arguments)
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let name = format_state_name(args.name, "state");
        Ok(vec![Field::new(name, DataType::LargeBinary, true).into()])
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(self.start.single(result_type(args.return_type())?))
    }

    /// What a window gives for an empty frame.
    fn default_value(&self, data_type: &DataType) -> Result<ScalarValue> {
        self.start.single(result_type(data_type)?).evaluate()
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(
        &self,
        args: AccumulatorArgs,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(self.start.groups(result_type(args.return_type())?))
    }
}

fn result_type(data_type: &DataType) -> Result<Type> {
    Type::of(data_type).ok_or_else(|| refuse(format!("an aggregate of {data_type}")))
}

/// The states of all groups. As an [`Accumulator`] it has exactly one.
#[derive(Debug)]
struct Groups<S> {
    states: Vec<S>,
    heap: usize,
    finish: fn(&mut S) -> Result<OwnedValue>,
    result: Type,
}

impl<S: State> Groups<S> {
    fn merge(&mut self, saved: &ArrayRef, group: impl Fn(usize) -> usize) -> Result<()> {
        for (row, bytes) in saved.as_binary::<i64>().iter().enumerate() {
            let Some(bytes) = bytes else { continue };
            self.states[group(row)].merge(&mut Saved(bytes))?;
            self.heap += if S::GROWS { bytes.len() } else { 0 };
        }
        Ok(())
    }

    fn take(&mut self, emit: EmitTo) -> Vec<S> {
        let per_group = self.heap / self.states.len().max(1);
        let taken = emit.take_needed(&mut self.states);
        self.heap = per_group * self.states.len();
        taken
    }

    fn bytes(&self) -> usize {
        self.states.capacity() * size_of::<S>() + self.heap
    }
}

fn save_all<S: State>(states: &[S]) -> ArrayRef {
    let (mut column, mut bytes) = (LargeBinaryBuilder::with_capacity(states.len(), 0), Vec::new());
    for state in states {
        bytes.clear();
        state.save(&mut bytes);
        column.append_value(&bytes);
    }
    Arc::new(column.finish())
}

/// The binder turns `FILTER` into a `CASE` in the argument.
fn reject_filter(filter: Option<&BooleanArray>) -> Result<()> {
    if filter.is_some() { internal_err!("an aggregate got a filter") } else { Ok(()) }
}

impl<S: State> GroupsAccumulator for Groups<S> {
    fn update_batch(
        &mut self,
        args: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        reject_filter(filter)?;
        self.states.resize_with(total, S::default);
        self.heap += S::add(&mut self.states, |row| groups[row], args)?;
        Ok(())
    }

    fn merge_batch(&mut self, saved: &[ArrayRef], groups: &[usize], total: usize) -> Result<()> {
        self.states.resize_with(total, S::default);
        self.merge(&saved[0], |row| groups[row])
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        let states = self.take(emit);
        let mut out = Builder::new(self.result, states.len());
        for mut state in states {
            out.push((self.finish)(&mut state)?.as_value())?;
        }
        Ok(out.finish())
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![save_all(&self.take(emit))])
    }

    fn convert_to_state(
        &self,
        args: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        reject_filter(filter)?;
        let mut states: Vec<_> = (0..args[0].len()).map(|_| S::default()).collect();
        S::add(&mut states, |row| row, args)?;
        Ok(vec![save_all(&states)])
    }

    fn size(&self) -> usize {
        self.bytes()
    }
}

impl<S: State> Accumulator for Groups<S> {
    fn update_batch(&mut self, args: &[ArrayRef]) -> Result<()> {
        self.heap += S::add(&mut self.states, |_| 0, args)?;
        Ok(())
    }

    fn retract_batch(&mut self, args: &[ArrayRef]) -> Result<()> {
        self.states[0].remove(args)
    }

    fn supports_retract_batch(&self) -> bool {
        S::SLIDES
    }

    fn merge_batch(&mut self, saved: &[ArrayRef]) -> Result<()> {
        self.merge(&saved[0], |_| 0)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let result = (self.finish)(&mut self.states[0])?;
        // A window calls this for every row, so the usual case builds no array.
        if Type::of_value(result.as_value()) == self.result
            && let scalar = literal(result.as_value())
            && !scalar.is_null()
        {
            return Ok(scalar);
        }
        let mut out = Builder::new(self.result, 1);
        out.push(result.as_value())?;
        ScalarValue::try_from_array(&out.finish(), 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![ScalarValue::try_from_array(&save_all(&self.states), 0)?])
    }

    fn size(&self) -> usize {
        self.bytes()
    }
}
