"""Drives the real OpenCode."""

import json
import re
import urllib.request
from collections.abc import Callable
from pathlib import Path

from agent import Agent


class OpenCode(Agent):
    """Its sessions are in a database, so a session's path is where its export goes."""

    name = "opencode"

    def configure(self, compacts: bool) -> None:
        unwanted = [
            "AUTOUPDATE",
            "MODELS_FETCH",
            "DEFAULT_PLUGINS",
            "LSP_DOWNLOAD",
            "CLAUDE_CODE",
            "EXTERNAL_SKILLS",
        ]
        self.environment.update({f"OPENCODE_DISABLE_{name}": "1" for name in unwanted})
        self.environment.update(
            XDG_CONFIG_HOME=str(self.home),
            npm_config_offline="true",
            PWD=str(self.project),
        )
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": self.model.url, "apiKey": "made-up"},
            "models": {
                "mock": {"limit": {"context": self.window, "output": self.reply_room}}
            },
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

    def interrupt(self, prompt: str, typed: str, wait: Callable[[], object]) -> None:
        with self.start(["opencode", "serve", "--hostname", "127.0.0.1"]) as server:
            try:
                assert server.stdout
                urls = (re.search(r"http://127\S+", line) for line in server.stdout)
                url = next(filter(None, urls))[0]

                def post(path: str, body: object) -> bytes:
                    headers = {"content-type": "application/json"}
                    request = urllib.request.Request(
                        url + path, json.dumps(body).encode(), headers
                    )
                    with urllib.request.urlopen(request, timeout=600) as response:
                        return bytes(response.read())

                session = json.loads(post("/session", {"title": "Audit"}))["id"]
                first, second = (
                    {"parts": [{"type": "text", "text": text}]}
                    for text in (prompt, typed)
                )
                post(f"/session/{session}/prompt_async", first)
                wait()
                post(f"/session/{session}/message", second)
            finally:
                server.kill()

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
