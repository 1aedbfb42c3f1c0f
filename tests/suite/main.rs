//! Tests of the real binary and the public API, in one program so that it is linked once.

mod eval;
mod extract;
mod growing;
mod models;
mod scale;
mod sessions;
mod support;
