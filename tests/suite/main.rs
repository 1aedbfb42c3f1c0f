//! Tests of the real binary and the public API, in one program so that it is linked once.

mod archive;
mod as_saved;
mod batch;
mod chain;
mod check;
mod checker;
mod config;
mod corpus;
mod eval;
mod extract;
mod file_system;
mod formats;
mod growing;
mod inspect;
mod limits;
mod manual;
mod models;
mod mutations;
mod pitfalls;
mod policy;
mod properties;
mod scale;
mod script;
mod sessions;
mod support;
mod training;
