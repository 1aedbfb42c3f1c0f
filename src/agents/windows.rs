//! The context window of a session that does not record its own.

use serde_json::Value;

use super::homes;
use crate::fs;

/// The window is the first of a family's that the usage fits in.
const CLAUDE: &[usize] = &[200_000, 1_000_000];
const GPT: &[usize] = &[272_000, 400_000, 1_050_000];
const GEMINI: &[usize] = &[1 << 20];
/// The first is what pi takes for a model of which it is told no more.
const OTHERS: &[usize] = &[128_000, 262_144, 1 << 20];

/// The usual window of an `agent`, or of its `model`, for a session of so many `tokens`.
pub(super) fn usual(agent: &str, model: &str, tokens: Option<usize>) -> Option<usize> {
    let windows = match agent {
        "claude-code" => CLAUDE,
        "gemini-cli" => GEMINI,
        "pi" if model.contains("claude") => CLAUDE,
        "pi" if model.contains("gemini") => GEMINI,
        "pi" if model.contains("gpt-5") || model.contains("gpt-6") => GPT,
        "pi" => OTHERS,
        _ => return None,
    };
    windows.iter().copied().find(|&window| tokens <= Some(window))
}

/// The models that the user has told pi of, and those that it has fetched.
pub(super) struct PiModels {
    own: Value,
    fetched: Value,
}

impl PiModels {
    pub fn read() -> Self {
        let read = |name| serde_json::from_str(&fs::read_text(&homes::pi()?.join(name)).ok()?).ok();
        let [own, fetched] =
            ["models.json", "models-store.json"].map(read).map(Option::unwrap_or_default);
        Self { own, fetched }
    }

    pub fn window(&self, provider: &str, model: &str) -> Option<usize> {
        let own = &self.own["providers"][provider];
        let listed = [own, &self.fetched[provider]].into_iter();
        let listed = listed.filter_map(|provider| provider["models"].as_array()).flatten();
        let mut entries = [&own["modelOverrides"][model]]
            .into_iter()
            .chain(listed.filter(|entry| entry["id"] == model));
        entries.find_map(|entry| entry["contextWindow"].as_u64()?.try_into().ok())
    }
}
