//! The versions of the schema.

use std::fmt;

/// A schema version. Branches of the profiler reuse numbers, so readers find tables and columns
/// by name; only writers choose by version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// ROCm 7.0, which writes it as `3`.
    pub const FIRST: Self = Self(3, 0, 0);
    /// Adds HIP graphs.
    pub const GRAPHS: Self = Self(3, 0, 2);
    /// Adds streaming counters.
    pub const SPM: Self = Self(3, 0, 3);
    /// Adds HIP events.
    pub const HIP_EVENTS: Self = Self(3, 0, 4);
    /// Moves a streaming counter's location from its readings to its definition.
    pub const SPM_LOCATIONS: Self = Self(3, 0, 5);
    /// Adds PC samples.
    pub const PC_SAMPLES: Self = Self(3, 0, 6);
    /// The newest version whose tables we know.
    pub const LATEST: Self = Self::PC_SAMPLES;

    /// Reads `3` or `3.0.5`. Missing parts are 0.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.trim().splitn(3, '.').map(str::parse);
        let mut next = || parts.next().unwrap_or(Ok(0)).ok();
        Some(Self(next()?, next()?, next()?))
    }
}

/// As the profiler writes it in `rocpd_metadata`.
impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::FIRST => f.write_str("3"),
            Self(major, minor, patch) => write!(f, "{major}.{minor}.{patch}"),
        }
    }
}
