"""The real Claude Code, OpenCode and Gemini CLI, each in a scratch home and pointed at the mock."""

import json
from pathlib import Path

from agents_drivers import Agent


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


class OpenCode(Agent):
    """Its sessions are in a database, so a session's path is where its export goes."""

    name = "opencode"
    window = 1_000_000

    def configure(self, compacts: bool) -> None:
        unwanted = [
            "AUTOUPDATE",
            "MODELS_FETCH",
            "DEFAULT_PLUGINS",
            "LSP_DOWNLOAD",
            "CLAUDE_CODE",
            "EXTERNAL_SKILLS",
        ]
        self.environment.update({f"OPENCODE_DISABLE_{it}": "1" for it in unwanted})
        self.environment.update(
            XDG_CONFIG_HOME=str(self.home),
            npm_config_offline="true",
            PWD=str(self.project),
        )
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": self.model.url, "apiKey": "made-up"},
            "models": {"mock": {"limit": {"context": self.window, "output": 2000}}},
        }
        settings = {
            "autoupdate": False,
            "share": "disabled",
            "snapshot": False,
            "enabled_providers": ["mock"],
            "model": "mock/mock",
            "provider": {"mock": provider},
        }
        (self.folder / "opencode.json").write_text(json.dumps(settings))

    def command(self, session: Path | None) -> list[str]:
        # With no title it would ask the model for one.
        return [
            "opencode",
            "run",
            *(["--session", session.stem] if session else ["--title", "Audit"]),
        ]

    def sessions(self) -> set[Path]:
        listed = json.loads(
            self.run(["opencode", "session", "list", "--format", "json"]).stdout
        )
        return {self.home / f"{session['id']}.json" for session in listed}

    def export(self, session: Path) -> None:
        # Through a pipe, a long export is cut off.
        done = self.run(
            ["sh", "-c", 'opencode export "$0" > "$1"', session.stem, str(session)]
        )
        assert done.returncode == 0, done.stderr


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
