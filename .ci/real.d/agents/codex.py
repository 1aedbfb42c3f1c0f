"""Drives the real Codex."""

import json
import re
from pathlib import Path

from agent import Agent

FEATURES_OFF = [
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
            *(f"features.{feature} = false" for feature in FEATURES_OFF),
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
