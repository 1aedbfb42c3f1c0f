//! The agents that we can plug into.

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Agent {
    ClaudeCode,
    Codex,
    Pi,
    OpenCode,
}

impl Agent {
    pub const ALL: [Self; 4] = [Self::ClaudeCode, Self::Codex, Self::Pi, Self::OpenCode];

    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Pi => "pi",
            Self::OpenCode => "opencode",
        }
    }
}
