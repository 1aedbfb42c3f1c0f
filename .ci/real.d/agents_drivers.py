"""The real pi and Codex, each in a scratch home and pointed at the mock."""

import json
import os
import re
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

from agents_mock import Json, MockModel

CODEX_FEATURES_OFF = [
    "api_key_model_discovery",
    "apps",
    "daemon_auto_start",
    "daemon_updates",
    "in_app_updates",
    "model_catalog_lookup",
    "plugins",
    "remote_plugin",
    "shell_snapshot",
    "unbounded_connection_retries",
]


class Agent(ABC):
    name: str
    # Input tokens at which the agent compacts by itself.
    nearly_full: int

    def __init__(self, home: Path, model: MockModel) -> None:
        self.home = home
        self.model = model
        self.project = home / "project"
        self.project.mkdir(parents=True)
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(home / "claude"),
            "CODEX_HOME": str(home / "codex"),
            "PI_CODING_AGENT_DIR": str(home / "pi"),
            "PI_OFFLINE": "1",
            "MOCK_KEY": "made-up",
        }
        self.folder = home / self.name
        self.folder.mkdir()
        self.configure(compacts=True)

    @abstractmethod
    def configure(self, compacts: bool) -> None:
        """Writes the agent's settings, with its own compaction on or as far off as it goes."""

    def adopt(self, source: Path) -> Path:
        """Puts a copy of a session from elsewhere where the agent resumes it."""
        raise NotImplementedError(f"{self.name} resumes only sessions of its own here")

    @abstractmethod
    def command(self, session: Path | None) -> list[str]:
        """The command that takes one prompt, in a new session or in `session`."""

    def run(self, command: list[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=self.project,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
            check=False,
        )

    def ask(self, prompt: str, session: Path | None = None) -> list[Json]:
        """The requests that the agent sends for one prompt."""
        self.model.requests.clear()
        done = self.run([*self.command(session), prompt])
        assert done.returncode == 0 or self.model.overflows, done.stderr
        return list(self.model.requests)

    def sessions(self) -> set[Path]:
        return set((self.folder / "sessions").rglob("*.jsonl"))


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


class Codex(Agent):
    name = "codex"
    model_name = "mock"
    nearly_full = 255_000
    flags: tuple[str, ...] = ()

    def configure(self, compacts: bool) -> None:
        lines = [
            f'model = "{self.model_name}"',
            'model_provider = "mock"',
            'sandbox_mode = "read-only"',
            'web_search = "disabled"',
            "check_for_update_on_startup = false",
            *([] if compacts else ["model_context_window = 2000000"]),
            "analytics.enabled = false",
            "feedback.enabled = false",
            'otel = { exporter = "none", metrics_exporter = "none" }',
            *(f"features.{feature} = false" for feature in CODEX_FEATURES_OFF),
            "[model_providers.mock]",
            'name = "mock"',
            f'base_url = "{self.model.url}"',
            'wire_api = "responses"',
            'env_key = "MOCK_KEY"',
            "request_max_retries = 0",
            "stream_max_retries = 0",
        ]
        (self.folder / "config.toml").write_text("\n".join(lines) + "\n")

    def adopt(self, source: Path) -> Path:
        meta = json.loads(source.read_text().partition("\n")[0])["payload"]
        day, time = meta["timestamp"][:10], meta["timestamp"][:19].replace(":", "-")
        folder = self.folder / "sessions" / day.replace("-", "/")
        folder.mkdir(parents=True)
        path = folder / f"rollout-{time}-{meta['id']}.jsonl"
        # Codex resumes a session only with the provider that it names.
        provider = r'("model_provider(?:_id)?":)"[^"]*"'
        path.write_text(re.sub(provider, r'\1"mock"', source.read_text()))
        return path

    def command(self, session: Path | None) -> list[str]:
        resume = ["resume", session.stem.partition("_")[0][-36:]] if session else []
        return [
            "codex",
            "exec",
            *self.flags,
            *resume,
            "--skip-git-repo-check",
            "--model",
            self.model_name,
        ]


class CodexWithTools(Codex):
    """Codex knows this name, and sends the model its tools beside the history."""

    model_name = "gpt-5.5"


class CodexWithScripts(Codex):
    """For this name, its tools and its instructions are part of the history."""

    model_name = "gpt-6.2-sol"
    nearly_full = 900_000
