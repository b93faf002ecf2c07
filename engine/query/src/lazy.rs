//! A value that is computed on first use, and then kept.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::ReentrantMutex;

use crate::{Error, Monitor, Result};

/// How soon a thread that waits for another's work notices that it has been cancelled.
const PATIENCE: Duration = Duration::from_millis(20);

/// Borrowed for as long as the value is being computed.
pub struct Lazy<T>(ReentrantMutex<RefCell<Option<Arc<T>>>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(ReentrantMutex::default())
    }
}

impl<T> Lazy<T> {
    /// Of several threads, one computes and the others wait. If it fails, the next one tries: the
    /// failure may have been only that the first was cancelled.
    pub fn get(
        &self,
        name: &str,
        monitor: &Monitor,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let locked = loop {
            monitor.check()?;
            if let Some(locked) = self.0.try_lock_for(PATIENCE) {
                break locked;
            }
        };
        let circular = |_| Error::Failed(format!("`{name}` is computed from itself"));
        let mut kept = locked.try_borrow_mut().map_err(circular)?;
        match &*kept {
            Some(value) => Ok(value.clone()),
            None => Ok(kept.insert(Arc::new(compute()?)).clone()),
        }
    }

    /// The value, if having it takes no work.
    pub fn ready(&self) -> Option<Arc<T>> {
        self.0.try_lock_for(PATIENCE)?.try_borrow().ok()?.clone()
    }

    /// Does nothing while the value is being computed.
    pub fn forget(&self) {
        if let Some(locked) = self.0.try_lock_for(PATIENCE)
            && let Ok(mut kept) = locked.try_borrow_mut()
        {
            *kept = None;
        }
    }
}
