//! Replies on disk, a file for each request. The request itself is kept only as a hash.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::llm::{ModelClient, ModelError, ModelReply, ModelRequest, ModelUsage};

const VERSION: u32 = 1;

pub(in crate::llm) struct Cached<C> {
    pub inner: C,
    pub folder: PathBuf,
    /// Tells apart endpoints whose models have the same name.
    pub endpoint: String,
    pub is_read_only: bool,
}

#[derive(Deserialize, Serialize)]
struct Entry {
    version: u32,
    text: String,
}

impl<C: ModelClient> Cached<C> {
    fn path_of(&self, request: &ModelRequest<'_>) -> PathBuf {
        let ModelRequest { system, user, max_tokens, schema, .. } = request;
        let key = json!([VERSION, self.endpoint, self.name(), system, user, max_tokens, schema]);
        let hash = blake3::hash(key.to_string().as_bytes()).to_hex();
        self.folder.join(&hash[..2]).join(&hash[2..])
    }
}

impl<C: ModelClient> ModelClient for Cached<C> {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn complete(&self, request: &ModelRequest<'_>) -> Result<ModelReply, ModelError> {
        let path = self.path_of(request);
        if let Some(text) = read(&path).filter(|text| (request.is_usable)(text)) {
            let model = self.name().to_owned();
            request.meter.record(&ModelUsage { model, cached: 1, ..ModelUsage::default() });
            return Ok(ModelReply::new(text));
        }
        let reply = self.inner.complete(request)?;
        if !self.is_read_only
            && (request.is_usable)(&reply.text)
            && let Err(error) = write(&path, &reply.text)
        {
            request.meter.warn(format!(
                "cannot cache replies in {}: {}; give --cache DIR or --no-cache",
                self.folder.display(),
                error.kind()
            ));
        }
        Ok(reply)
    }
}

/// An entry that is damaged or of another version is a miss, and gets replaced.
fn read(path: &Path) -> Option<String> {
    let entry: Entry = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
    (entry.version == VERSION).then_some(entry.text)
}

/// The file appears whole, and only its owner may read it, since it tells of a transcript.
fn write(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(&Entry { version: VERSION, text: text.to_owned() })?)?;
    file.persist(path)?;
    Ok(())
}
