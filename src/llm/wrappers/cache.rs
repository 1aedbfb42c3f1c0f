//! Replies on disk, a file for each request. The request itself is kept only as a hash.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::llm::{ModelReply, ModelRequest, ModelUsage, Outcome};

const VERSION: u32 = 1;

#[derive(Clone)]
pub(in crate::llm) struct Cache {
    pub model: String,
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

impl Cache {
    fn path_of(&self, request: &ModelRequest<'_>) -> PathBuf {
        let ModelRequest { system, user, max_tokens, schema, .. } = request;
        let key = json!([VERSION, self.endpoint, self.model, system, user, max_tokens, schema]);
        let hash = blake3::hash(key.to_string().as_bytes()).to_hex();
        self.folder.join(&hash[..2]).join(&hash[2..])
    }

    /// The stored reply to `request`, or else the one that `send` gets.
    pub fn reply(&self, request: &ModelRequest<'_>, send: impl FnOnce() -> Outcome) -> Outcome {
        let path = self.path_of(request);
        if let Some(text) = read(&path).filter(|text| (request.is_usable)(text)) {
            let model = self.model.clone();
            request.meter.record(&ModelUsage { model, cached: 1, ..ModelUsage::default() });
            return Ok(ModelReply::new(text));
        }
        let reply = send()?;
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
