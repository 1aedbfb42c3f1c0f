//! What a model's name says about how it counts.

/// The major and the minor number in a model's name.
type Version = (u32, u32);

/// The first version with Claude's newer tokenizer and its larger images.
const NEWER_CLAUDE: Version = (4, 7);
/// The names by which Claude's models are also chosen.
const CLAUDE_ALIASES: [&str; 4] = ["opus", "sonnet", "haiku", "fable"];

/// How the names of other vendors and their models start.
const OTHER_MODELS: [&str; 33] = [
    "codestral",
    "command",
    "deepseek",
    "devstral",
    "doubao",
    "ernie",
    "gemini",
    "gemma",
    "glm",
    "gpt",
    "granite",
    "grok",
    "hunyuan",
    "kat",
    "kimi",
    "ling",
    "llama",
    "longcat",
    "magistral",
    "mimo",
    "minimax",
    "mistral",
    "moonshot",
    "nemotron",
    "nova",
    "olmo",
    "openai",
    "phi",
    "qwen",
    "qwq",
    "seed",
    "step",
    "zai",
];

/// Models that count in the same way.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) enum Family {
    #[default]
    Unknown,
    Claude {
        is_newer: bool,
    },
    Gpt {
        version: Version,
        tier: GptTier,
    },
    Gemini {
        is_newer: bool,
    },
}

/// The small models count an image as more tokens.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum GptTier {
    Full,
    Mini,
    Nano,
}

impl Family {
    /// What each vendor's own format counts as, where no model is named.
    pub const ANTHROPIC: Self = Self::Claude { is_newer: false };
    pub const OPENAI: Self = Self::Gpt { version: (4, 0), tier: GptTier::Full };
    pub const GOOGLE: Self = Self::Gemini { is_newer: false };

    /// The family of `model`, however a cloud or a gateway spells it. A name with no version, or
    /// with a later one than we know, is taken for the newest.
    pub fn of(model: &str) -> Self {
        let name = model.to_ascii_lowercase();
        let after = |word: &str| name.split_once(word).map(|(_, rest)| rest);
        let is_from = |rest: &str, least: Version| version_in(rest).is_none_or(|own| own >= least);
        if let Some(rest) = after("claude").or_else(|| after_alias(&name)) {
            Self::Claude { is_newer: is_from(rest, NEWER_CLAUDE) }
        } else if let Some(rest) = after("gemini") {
            Self::Gemini { is_newer: is_from(rest, (3, 0)) }
        } else if let Some(version) =
            after("gpt-").and_then(version_in).filter(|_| !name.contains("oss"))
        {
            let tier = if name.contains("nano") {
                GptTier::Nano
            } else if name.contains("mini") {
                GptTier::Mini
            } else {
                GptTier::Full
            };
            Self::Gpt { version, tier }
        } else {
            Self::Unknown
        }
    }
}

/// Whether `model` is known not to be Claude. A name of a gateway's own may stand for any model.
pub(crate) fn is_other_than_claude(model: &str) -> bool {
    let name = model.to_ascii_lowercase();
    let mut words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    !matches!(Family::of(model), Family::Claude { .. })
        && words.any(|word| OTHER_MODELS.iter().any(|other| word.starts_with(other)))
}

/// `gpt-5` for `openai/gpt-5` and `openai:gpt-5`.
pub(super) fn without_provider(model: &str) -> &str {
    let name = model.rsplit('/').next().unwrap_or(model);
    name.strip_prefix("openai:").unwrap_or(name)
}

fn after_alias(name: &str) -> Option<&str> {
    let rest =
        CLAUDE_ALIASES.iter().find_map(|alias| without_provider(name).strip_prefix(alias))?;
    let goes_on_as_word = rest.trim_start_matches('-').starts_with(char::is_alphabetic);
    (!goes_on_as_word).then_some(rest)
}

/// A date, which has more digits, is no part of a version.
fn version_in(text: &str) -> Option<Version> {
    // Claude Code writes the size of the window in brackets.
    let text = text.split('[').next()?;
    let (major, rest) = short_number(&text[text.find(|first: char| first.is_ascii_digit())?..])?;
    let minor = rest.strip_prefix(['.', '-', '_']).and_then(short_number);
    Some((major, minor.map_or(0, |(minor, _)| minor)))
}

/// The number of one or two digits that `text` starts with, and the rest.
fn short_number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    if digits.len() > 2 { None } else { Some((digits.parse().ok()?, rest)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claude_is_known_by_each_spelling_of_its_name() {
        let older = [
            "claude-3-7-sonnet-20250219",
            "claude-sonnet-4-20250514",
            "us.anthropic.claude-opus-4-6-v1:0",
            "claude-opus-4@20250514",
            "anthropic/claude-haiku-4.5",
            "sonnet-4.5",
        ];
        for name in older {
            assert_eq!(Family::of(name), Family::Claude { is_newer: false }, "{name}");
        }
        let newer = [
            "claude-opus-4-7",
            "Claude-Opus-4.10",
            "claude-fable-5",
            "claude-next-12",
            "claude",
            "opus[1m]",
        ];
        for name in newer {
            assert_eq!(Family::of(name), Family::Claude { is_newer: true }, "{name}");
        }
        for name in ["opus-mt-en-de", "deepseek-v4-pro", "gpt-oss-20b", ""] {
            assert_eq!(Family::of(name), Family::Unknown, "{name}");
        }
    }
}
