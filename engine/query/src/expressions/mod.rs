//! SQLite's operators and aggregates, as bound plans call them. They keep no state, so a worker
//! finds them by name.

mod accumulator;
mod arithmetic;
mod choice;
pub(super) mod convert;
mod distinct;
mod extreme;
mod ordered;
mod pattern;
pub(super) mod place;
mod spread;
mod sum;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, internal_datafusion_err};
use datafusion::logical_expr::{
    AggregateUDF, ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility,
};
use rocpd_cell::Value;

use crate::types::{Builder, Type, Values};
pub(super) use accumulator::Aggregate;
pub(super) use {
    arithmetic::*, choice::*, distinct::*, extreme::*, ordered::*, pattern::*, spread::*, sum::*,
};

/// The scalar functions that carry SQLite's operators.
pub(crate) fn scalar_functions() -> Vec<Arc<ScalarUDF>> {
    let groups = [arithmetic::KERNELS, choice::KERNELS, convert::KERNELS, pattern::KERNELS];
    groups.into_iter().flatten().chain([&place::SORT_KEY]).map(|kernel| kernel.udf()).collect()
}

/// The aggregates that bound plans use beside DataFusion's `count`, `min` and `max`.
pub(crate) fn aggregate_functions() -> Vec<Arc<AggregateUDF>> {
    let groups = [
        sum::AGGREGATES,
        distinct::AGGREGATES,
        extreme::AGGREGATES,
        spread::AGGREGATES,
        ordered::AGGREGATES,
    ];
    groups.into_iter().flatten().map(|aggregate| aggregate.udaf()).collect()
}

/// Takes any arguments as they are: the binder has converted them, and DataFusion must not.
static ANY_ARGUMENTS: LazyLock<Signature> =
    LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));

/// The type of a function's result.
#[derive(Clone, Copy, Debug)]
enum Returns {
    Always(Type),
    /// The type of the first argument.
    First,
}

impl Returns {
    fn data_type(self, arguments: &[DataType]) -> Result<DataType> {
        match self {
            Self::Always(ty) => Ok(ty.arrow()),
            Self::First => {
                arguments.first().cloned().ok_or(internal_datafusion_err!("no argument"))
            }
        }
    }
}

/// A scalar function over whole arrays of equal length.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    pub(super) name: &'static str,
    returns: Returns,
    pub(super) run: fn(&[ArrayRef]) -> Result<ArrayRef>,
}

impl Kernel {
    const fn new(
        name: &'static str,
        returns: Returns,
        run: fn(&[ArrayRef]) -> Result<ArrayRef>,
    ) -> Self {
        Self { name, returns, run }
    }

    pub(super) fn udf(&self) -> Arc<ScalarUDF> {
        Arc::new(ScalarUDF::new_from_impl(*self))
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &ANY_ARGUMENTS
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.returns.data_type(arguments)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let result = (self.run)(&ColumnarValue::values_to_arrays(&call.args)?)?;
        Ok(if call.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_))) {
            ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?)
        } else {
            ColumnarValue::Array(result)
        })
    }
}

/// Builds an array of `ty` from the values of `input`. NULL stays NULL.
fn map_values(
    input: &dyn Array,
    ty: Type,
    mut push: impl FnMut(Value, &mut Builder) -> Result<()>,
) -> Result<ArrayRef> {
    let values = Values::new(input)?;
    let mut out = Builder::new(ty, input.len());
    for row in 0..input.len() {
        match values.get(row) {
            Value::Null => out.push(Value::Null)?,
            value => push(value, &mut out)?,
        }
    }
    Ok(out.finish())
}

fn type_of(array: &dyn Array) -> Type {
    Type::of(array.data_type()).unwrap_or(Type::Dynamic)
}
