//! An expression, with what SQLite knows of it before it runs.

use datafusion::common::{Column, Result, ScalarValue};
use datafusion::logical_expr::{Case, Expr, SortExpr, cast, lit};
use rocpd_cell::{OwnedValue, Value};

use crate::execution::nodes;
use crate::expressions::Kernel;
use crate::expressions::convert::{
    BINARY_KEY, NOCASE_KEY, RTRIM_KEY, TO_BLOB, TO_DYNAMIC, TO_INTEGER, TO_REAL, TO_TEXT, real,
};
use crate::types::{Type, Values, literal, refuse};

#[derive(Clone, Debug)]
pub(super) struct Typed {
    pub(super) expr: Expr,
    pub(super) ty: Type,
    pub(super) affinity: Affinity,
    /// A column has one. Other expressions have one only through `COLLATE`.
    pub(super) collation: Option<Collation>,
    /// The collation comes from `COLLATE`, and so wins over a column's.
    pub(super) is_collated: bool,
    /// A JSON function might embed this text as JSON instead of quoting it.
    pub(super) maybe_json: bool,
}

/// Decides what is converted before a comparison. INTEGER, REAL and NUMERIC act alike there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Affinity {
    None,
    Blob,
    Text,
    Numeric,
    /// The arms of a compound disagree, and SQLite's choice depends on its plan.
    Unsure,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Collation {
    #[default]
    Binary,
    NoCase,
    RTrim,
}

impl Typed {
    /// A constant takes the type of its value, whatever `ty` says.
    pub(super) fn new(expr: Expr, ty: Type) -> Self {
        let (expr, ty) = match constant_of(&expr) {
            Some(value) if ty == Type::Dynamic || value == OwnedValue::Null => {
                (lit(literal(value.as_value())), Type::of_value(value.as_value()))
            }
            _ => (expr, ty),
        };
        let affinity = Affinity::None;
        Self { expr, ty, affinity, collation: None, is_collated: false, maybe_json: false }
    }

    pub(super) fn constant(value: Value) -> Self {
        Self::new(lit(literal(value)), Type::of_value(value))
    }

    pub(super) fn boolean(expr: Expr) -> Self {
        Self::new(expr, Type::Boolean)
    }

    pub(super) fn column(column: Column, ty: Type) -> Self {
        Self::new(Expr::Column(column), ty)
    }

    pub(super) fn as_constant(&self) -> Option<OwnedValue> {
        constant_of(&self.expr)
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self.ty, Type::Boolean | Type::Integer | Type::Real)
    }

    /// The value as `CAST` would give it, or unchanged if `ty` is Dynamic.
    pub(super) fn to(&self, ty: Type) -> Expr {
        let expr = self.expr.clone();
        let is_constant = matches!(expr, Expr::Literal(..));
        let kernel = match (self.ty, ty) {
            _ if self.ty == ty => return expr,
            (Type::Null, _) | (_, Type::Null) => return null(ty),
            (_, Type::Boolean) => return self.truth(),
            (Type::Integer, Type::Real) if !is_constant => return cast(expr, ty.arrow()),
            (_, Type::Integer) => TO_INTEGER,
            (_, Type::Real) => TO_REAL,
            (_, Type::Text) => TO_TEXT,
            (_, Type::Blob) => TO_BLOB,
            (_, Type::Dynamic) => TO_DYNAMIC,
        };
        apply(kernel, vec![expr])
    }

    /// The value in a type that a cell can have, or Dynamic.
    pub(super) fn stored(&self) -> (Expr, Type) {
        let ty =
            if matches!(self.ty, Type::Null | Type::Boolean) { Type::Integer } else { self.ty };
        (self.to(ty), ty)
    }

    /// The value as a condition.
    pub(super) fn truth(&self) -> Expr {
        match self.ty {
            Type::Null | Type::Boolean => self.to(Type::Boolean),
            _ if let Some(value) = self.as_constant() => lit(real(value.as_value()) != 0.0),
            Type::Integer => self.expr.clone().not_eq(lit(0_i64)),
            _ => self.to(Type::Real).not_eq(lit(0.0)),
        }
    }

    /// What to group by: equal exactly where SQLite holds the values equal.
    pub(super) fn key(&self) -> Expr {
        let (expr, ty) = self.stored();
        let own = if self.ty == Type::Boolean { self.expr.clone() } else { expr };
        self.collation.unwrap_or_default().key(own, ty)
    }

    /// What to sort by. NULL is the least value, unless `nulls_first` says otherwise.
    pub(super) fn sort(&self, ascending: bool, nulls_first: Option<bool>) -> SortExpr {
        // DataFusion holds -0.0 and 0.0 equal everywhere but in a sort.
        let key = match self.ty {
            Type::Real => apply(BINARY_KEY, vec![self.expr.clone()]),
            _ => self.key(),
        };
        key.sort(ascending, nulls_first.unwrap_or(ascending))
    }

    /// Refuses an expression that must not be written out more than once.
    pub(super) fn repeatable(self) -> Result<Self> {
        // Repeats within repeats would otherwise grow exponentially.
        const MAX_NODES: usize = 500;
        if nodes(&self.expr) > MAX_NODES || self.expr.is_volatile() {
            return Err(refuse("a random or very long expression whose value is used twice"));
        }
        Ok(self)
    }
}

impl Collation {
    pub(super) fn named(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "binary" => Ok(Self::Binary),
            "nocase" => Ok(Self::NoCase),
            "rtrim" => Ok(Self::RTrim),
            _ => Err(refuse(format!("the collation {name}"))),
        }
    }

    /// A value of the same type that DataFusion compares as SQLite would the original.
    pub(super) fn key(self, expr: Expr, ty: Type) -> Expr {
        match (self, ty) {
            (Self::NoCase, Type::Text | Type::Dynamic) => apply(NOCASE_KEY, vec![expr]),
            (Self::RTrim, Type::Text | Type::Dynamic) => apply(RTRIM_KEY, vec![expr]),
            (Self::Binary, Type::Dynamic) => apply(BINARY_KEY, vec![expr]),
            _ => expr,
        }
    }
}

/// The narrowest type that holds the values of all, unchanged.
pub(super) fn common_type<'a>(values: impl IntoIterator<Item = &'a Typed>) -> Type {
    values.into_iter().fold(Type::Null, |common, value| match (common, value.ty) {
        (Type::Null, ty) | (ty, Type::Null) => ty,
        (a, b) if a == b => a,
        (Type::Boolean | Type::Integer, Type::Boolean | Type::Integer) => Type::Integer,
        _ => Type::Dynamic,
    })
}

/// A call, or its value if the arguments are constants.
pub(super) fn apply(kernel: Kernel, args: Vec<Expr>) -> Expr {
    let folded = || {
        let arrays = args.iter().map(|arg| arg.as_literal()?.to_array().ok());
        let result = (kernel.run)(&arrays.collect::<Option<Vec<_>>>()?).ok()?;
        ScalarValue::try_from_array(&result, 0).ok()
    };
    folded().map_or_else(|| kernel.udf().call(args), lit)
}

pub(super) fn null(ty: Type) -> Expr {
    lit(ScalarValue::try_from(ty.arrow()).unwrap_or(ScalarValue::Null))
}

/// `CASE WHEN .. THEN .. ELSE .. END` over results of one type.
pub(super) fn choose(branches: impl IntoIterator<Item = (Expr, Expr)>, otherwise: Expr) -> Expr {
    let branches = branches.into_iter().map(|(when, then)| (when.into(), then.into()));
    Expr::Case(Case::new(None, branches.collect(), Some(otherwise.into())))
}

/// Joins with an associative operator into a tree of logarithmic depth.
pub(super) fn balanced(terms: Vec<Expr>, join: fn(Expr, Expr) -> Expr) -> Option<Expr> {
    itertools::Itertools::tree_reduce(terms.into_iter(), join)
}

fn constant_of(expr: &Expr) -> Option<OwnedValue> {
    let array = expr.as_literal()?.to_array().ok()?;
    Some(Values::new(&array).ok()?.get(0).into())
}
