//! Studies of the corpus, which `.ci/real fit` runs. They need the crate's private parts, so
//! `src/lib.rs` takes this folder in as a module of tests under the feature `studies`.

mod fit;
mod lost_names;
mod metering;
