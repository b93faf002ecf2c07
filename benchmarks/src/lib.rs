//! Synthetic rocpd profiles, and benchmarks.
