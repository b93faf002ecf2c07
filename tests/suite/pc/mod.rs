//! PC sampling. No real capture is to be had, so the profiles are generated; the code objects are real.

mod code;
mod decoder;
