//! The integration tests, in one binary so that the engine is linked once.
mod analyses;
mod catalog;
mod cli;
mod collector;
mod convert;
mod dialect;
mod generator;
mod merge;
mod package;
mod pages;
mod pc;
mod statements;
mod storage;
