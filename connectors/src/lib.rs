//! Profiles in and exports out, on local disks and object stores.

pub mod export;
