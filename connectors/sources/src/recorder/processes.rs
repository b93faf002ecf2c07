//! The processes of a file in which their events are mixed.

use std::hash::Hash;

use foldhash::HashMap;
use rocpd_store::{Error, Result};

use crate::parsed::Draft;

pub(crate) const MAX_PROCESSES: usize = 16_384;
/// The rows that wait to be packed, of all processes together.
const WAITING_BYTES: usize = 32 << 20;
const LEAST_WAITING_BYTES: usize = 16 << 10;

/// In the order in which they first appeared.
pub(crate) struct Processes<K, P> {
    location: String,
    positions: HashMap<K, usize>,
    pub all: Vec<(K, P)>,
}

impl<K: Hash + Eq + Clone, P: AsMut<Draft>> Processes<K, P> {
    pub fn new(location: &str) -> Self {
        Self { location: location.to_owned(), positions: HashMap::default(), all: Vec::new() }
    }

    /// The process to which the next event is to be added.
    pub fn get(&mut self, key: &K, new: impl FnOnce() -> P) -> Result<&mut P> {
        let position = match self.positions.get(key) {
            Some(&position) => position,
            None if self.all.len() == MAX_PROCESSES => {
                let cause = format!("it has more than {MAX_PROCESSES} processes, the limit");
                return Err(Error::unreadable(&self.location, cause));
            }
            None => {
                self.positions.insert(key.clone(), self.all.len());
                self.all.push((key.clone(), new()));
                self.all.len() - 1
            }
        };
        let share = (WAITING_BYTES / self.all.len()).max(LEAST_WAITING_BYTES);
        let process = &mut self.all[position].1;
        process.as_mut().store_if_over(share)?;
        Ok(process)
    }
}
