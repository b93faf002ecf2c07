//! Opening profiles through the library.

use std::path::Path;

use rocpd_query::{Engine, Options, Result, Session};

/// With the default options, as `change` leaves them.
pub fn try_open(paths: &[impl AsRef<Path>], change: impl FnOnce(&mut Options)) -> Result<Session> {
    let mut options = Options::default();
    change(&mut options);
    rocpd_analysis::open(&paths.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &options)
}

#[track_caller]
pub fn open_with(paths: &[impl AsRef<Path>], change: impl FnOnce(&mut Options)) -> Session {
    try_open(paths, change).unwrap()
}

#[track_caller]
pub fn open(paths: &[impl AsRef<Path>], engine: Engine) -> Session {
    open_with(paths, |options| options.engine = engine)
}
