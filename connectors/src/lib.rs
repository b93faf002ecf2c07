//! Profiles in and exports out, on local disks and object stores.
