"""Drives the real Claude Code."""

import json
from collections.abc import Callable
from pathlib import Path

from agent import Agent


class ClaudeCode(Agent):
    name = "claude"
    shell_tool = "Bash"
    recall_tool = "mcp__tcompact__recall"

    def configure(self, compacts: bool) -> None:
        self.environment.update(
            ANTHROPIC_BASE_URL=self.model.url.removesuffix("/v1"),
            ANTHROPIC_API_KEY="made-up",
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        )
        if self.window < Agent.window:
            self.environment["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = str(self.window)
        settings = {
            "permissions": {"allow": ["Bash(cat:*)", "Bash(sleep:*)", "Write"]},
            "model": "claude-sonnet-4-5",
        }
        (self.folder / "settings.json").write_text(json.dumps(settings, indent=2))

    def command(self, session: Path | None) -> list[str]:
        return ["claude", *(["--resume", session.stem] if session else []), "-p"]

    def interrupt(self, prompt: str, typed: str, wait: Callable[[], object]) -> None:
        formats = ["--input-format", "stream-json", "--output-format", "stream-json"]
        with self.start(["claude", "-p", "--verbose", *formats]) as child:
            assert child.stdin
            lines = [
                json.dumps(
                    {"type": "user", "message": {"role": "user", "content": text}}
                )
                for text in (prompt, typed)
            ]
            print(lines[0], file=child.stdin, flush=True)
            wait()
            child.communicate(lines[1] + "\n", timeout=600)

    def sessions(self) -> set[Path]:
        return set(self.folder.glob("projects/*/*.jsonl"))
