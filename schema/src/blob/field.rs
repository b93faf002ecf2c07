//! One field of a blob, and how its bytes become a number.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    Little,
    Big,
}

/// What a field's bytes mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FieldType {
    Signed,
    Unsigned,
    Boolean,
    Float,
}

impl FieldType {
    /// Understands a C type. `None` if it is unknown, or if the size or the sign contradicts it.
    pub fn parse(data_type: &str, size: usize, is_signed: bool) -> Option<Self> {
        let name = data_type.to_lowercase().replace("_t", "").replace(' ', "");
        let bits = size.checked_mul(8)?.to_string();
        let stem =
            name.strip_suffix(&bits).filter(|stem| matches!(*stem, "int" | "i" | "uint" | "u"));
        let integer = matches!(size, 1 | 2 | 4 | 8);
        match (stem, name.as_str()) {
            (_, "float" | "f32" | "fp32") => (size == 4).then_some(Self::Float),
            (_, "double" | "f64" | "fp64") => (size == 8).then_some(Self::Float),
            (_, "bool" | "boolean") => (size == 1 && !is_signed).then_some(Self::Boolean),
            (Some("int" | "i"), _) | (_, "int" | "integer") => {
                (integer && is_signed).then_some(Self::Signed)
            }
            (Some(_), _)
            | (
                _,
                "uint" | "unsigned" | "unsignedint" | "unsignedshort" | "unsignedlong"
                | "unsignedlonglong",
            ) => (integer && !is_signed).then_some(Self::Unsigned),
            (_, "char" | "byte" | "short" | "long" | "longlong") => {
                integer.then_some(if is_signed { Self::Signed } else { Self::Unsigned })
            }
            _ => None,
        }
    }
}

/// A field's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    /// An unsigned value above 2^63 - 1. SQL shows it as decimal text.
    Huge(u64),
    Real(f64),
}

/// Where a field lies in the blobs of one layout. Only validated layouts have one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub(super) offset: usize,
    /// 1, 2, 4 or 8.
    pub(super) size: usize,
    pub(super) field_type: FieldType,
    pub(super) byte_order: ByteOrder,
}

impl Field {
    pub fn is_real(&self) -> bool {
        self.field_type == FieldType::Float
    }

    /// Whether [`Self::read`] can give a [`Number::Huge`].
    pub fn can_be_huge(&self) -> bool {
        self.field_type == FieldType::Unsigned && self.size == 8
    }

    /// `None` if the blob ends before the field does, or for a NaN, which SQLite has no value for.
    #[inline]
    pub fn read(&self, blob: &[u8]) -> Option<Number> {
        let bytes = blob.get(self.offset..)?.get(..self.size)?;
        let shift_in = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        let bits = match self.byte_order {
            ByteOrder::Little => bytes.iter().rev().fold(0, shift_in),
            ByteOrder::Big => bytes.iter().fold(0, shift_in),
        };
        let unused_bits = 64 - 8 * self.size;
        match self.field_type {
            FieldType::Signed => Some(Number::Integer((bits << unused_bits) as i64 >> unused_bits)),
            FieldType::Unsigned => {
                Some(i64::try_from(bits).map_or(Number::Huge(bits), Number::Integer))
            }
            FieldType::Boolean => Some(Number::Integer(i64::from(bits != 0))),
            FieldType::Float => {
                let real = if self.size == 4 {
                    f32::from_bits(bits as u32).into()
                } else {
                    f64::from_bits(bits)
                };
                (!real.is_nan()).then_some(Number::Real(real))
            }
        }
    }
}
