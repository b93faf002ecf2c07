//! A place in a list, small enough to keep several for each of millions of kernels.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

/// An `Option` of it has four bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Index(NonZeroU32);

impl Index {
    pub fn new(place: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(place as u32))
    }

    pub fn get(self) -> usize {
        self.0.get() as usize - 1
    }
}
