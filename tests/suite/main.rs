//! The integration tests, in one binary so that the engine is linked once.
mod generator;
mod pages;
mod pc;
mod storage;
