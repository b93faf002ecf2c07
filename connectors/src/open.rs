use std::sync::Arc;

use crate::inputs::{Input, Kind};
use crate::source::Source;
use crate::store::Store;
use crate::{Result, sqlite};

/// Opens an input of any kind.
pub fn open(input: &Input, store: &Store) -> Result<Arc<dyn Source>> {
    match input.kind {
        Kind::Database => sqlite::open(store.open(&input.location)?),

        Kind::Parquet => crate::parquet::open(&input.location, store),

        Kind::Collected => crate::collected::open(&input.location, store),
    }
}
