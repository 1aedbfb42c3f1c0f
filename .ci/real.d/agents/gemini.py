"""Drives the real Gemini CLI."""

import json
from pathlib import Path

from agent import Agent


class GeminiCli(Agent):
    name = "gemini"

    def configure(self, compacts: bool) -> None:
        self.environment.update(
            GEMINI_CLI_HOME=str(self.folder),
            GEMINI_API_KEY="made-up",
            GOOGLE_GEMINI_BASE_URL=self.model.url.removesuffix("/v1"),
            GEMINI_CLI_TRUST_WORKSPACE="true",
        )
        settings = {
            "general": {
                "enableAutoUpdate": False,
                "sessionRetention": {"enabled": False},
            },
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
        }
        (self.folder / ".gemini").mkdir(exist_ok=True)
        (self.folder / ".gemini/settings.json").write_text(json.dumps(settings))

    def command(self, session: Path | None) -> list[str]:
        if not session:
            return ["gemini", "-p"]
        header = json.loads(session.read_text().partition("\n")[0])
        return ["gemini", "--resume", header["sessionId"], "-p"]

    def sessions(self) -> set[Path]:
        return set(self.folder.glob(".gemini/tmp/*/chats/*.jsonl"))
