//! A line of JSON for each finding.

use super::shared::{Output, print_json};
use crate::batch::FileFinding;

pub(super) struct Json;

impl Output for Json {
    fn add(&mut self, finding: FileFinding) -> anyhow::Result<()> {
        print_json(&finding)
    }
}
