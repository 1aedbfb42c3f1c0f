"""Drives the real pi."""

import json
from pathlib import Path

from agent import Agent


class Pi(Agent):
    name = "pi"
    nearly_full = 990_000

    def configure(self, compacts: bool) -> None:
        provider = {
            "baseUrl": self.model.url,
            "api": "openai-completions",
            "apiKey": "made-up",
            "models": [{"id": "mock", "contextWindow": 1_000_000}],
        }
        settings = {
            "defaultProvider": "mock",
            "defaultModel": "mock",
            "enableAnalytics": False,
            "cacheWarming": "off",
            "retry": {"enabled": False},
            "compaction": {"enabled": compacts, "keepRecentTokens": 500},
        }
        (self.folder / "models.json").write_text(
            json.dumps({"providers": {"mock": provider}})
        )
        (self.folder / "settings.json").write_text(json.dumps(settings))

    def adopt(self, source: Path) -> Path:
        # pi refuses a session whose working folder does not exist.
        header, _, entries = source.read_text().partition("\n")
        moved = {**json.loads(header), "cwd": str(self.project)}
        path = self.folder / "sessions" / "adopted" / source.name
        path.parent.mkdir(parents=True)
        path.write_text(f"{json.dumps(moved)}\n{entries}")
        return path

    def command(self, session: Path | None) -> list[str]:
        resume = ["--session", str(session)] if session else []
        return ["pi", "-p", "-nc", "--provider", "mock", "--model", "mock", *resume]
