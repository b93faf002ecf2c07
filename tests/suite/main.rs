//! The integration tests, in one binary so that the engine is linked once.
mod analyses;
mod generator;
mod pages;
mod pc;
mod storage;
