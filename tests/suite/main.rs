//! The integration tests, in one binary so that the engine is linked once.
mod analyses;
mod catalog;
mod cli;
mod collector;
mod convert;
mod dialect;
mod faults;
mod generator;
mod limits;
mod merge;
mod package;
mod pc;
mod saved_files;
mod sessions;
mod statements;
mod storage;
