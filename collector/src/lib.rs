//! A rocprofiler-sdk tool that writes Arrow while the program runs.
