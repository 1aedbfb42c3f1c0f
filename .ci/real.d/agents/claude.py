"""Drives the real Claude Code."""

import json
from pathlib import Path

from agent import Agent


class ClaudeCode(Agent):
    name = "claude"

    def configure(self, compacts: bool) -> None:
        self.environment.update(
            ANTHROPIC_BASE_URL=self.model.url.removesuffix("/v1"),
            ANTHROPIC_API_KEY="made-up",
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        )
        settings = {
            "permissions": {"allow": ["Bash(cat:*)"]},
            "model": "claude-sonnet-4-5",
        }
        (self.folder / "settings.json").write_text(json.dumps(settings, indent=2))

    def command(self, session: Path | None) -> list[str]:
        return ["claude", *(["--resume", session.stem] if session else []), "-p"]

    def sessions(self) -> set[Path]:
        return set(self.folder.glob("projects/*/*.jsonl"))
