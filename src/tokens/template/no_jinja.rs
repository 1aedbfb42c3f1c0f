//! What stands in for the engine in a build without it.

use super::{Chat, Source};

pub(super) enum Jinja {}

impl Jinja {
    pub fn new(_: &Source) -> Result<Self, String> {
        Err("build tcompact with its templates feature".to_owned())
    }

    pub fn render(&self, _: Chat<'_>) -> Result<String, String> {
        match *self {}
    }
}
