//! What stands in for the `tokenizers` crate in a build without it.

use std::path::Path;
use std::sync::Arc;

use super::{TokenCounter, TokenizerError};

pub(super) fn load(path: &Path, _: &[u8]) -> Result<Arc<dyn TokenCounter>, TokenizerError> {
    Err(TokenizerError::FilesUnsupported(path.to_owned()))
}
