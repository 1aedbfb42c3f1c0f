"""Drives the real pi."""

import json
import threading
from collections.abc import Callable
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
            "models": [{"id": "mock", "contextWindow": self.window}],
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

    def interrupt(self, prompt: str, typed: str, wait: Callable[[], object]) -> None:
        command = [word for word in self.command(None) if word != "-p"]
        with self.start([*command, "--mode", "rpc"]) as child:
            assert child.stdin and child.stdout
            first = {"type": "prompt", "message": prompt}
            print(json.dumps(first), file=child.stdin, flush=True)

            def steer() -> None:
                wait()
                second = {"type": "steer", "message": typed}
                print(json.dumps(second), file=child.stdin, flush=True)

            # pi stops while nobody reads its events.
            threading.Thread(target=steer).start()
            for line in child.stdout:
                if json.loads(line)["type"] == "agent_settled":
                    break
            child.communicate(timeout=60)
