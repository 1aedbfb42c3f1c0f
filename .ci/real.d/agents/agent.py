"""What the checks need of a real agent, in a scratch home and pointed at the mock."""

import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from mock_model import Json, MockModel


class Agent(ABC):
    name: str
    # Input tokens at which the agent compacts by itself.
    nearly_full: int
    window = 1_000_000
    # OpenCode compacts by itself only when no more than this is left of the window.
    reply_room = 2_000
    shell_tool = "bash"
    recall_tool = "recall"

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

    def start(self, command: list[str]) -> subprocess.Popen[str]:
        return subprocess.Popen(
            command,
            cwd=self.project,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def interrupt(self, prompt: str, typed: str, wait: Callable[[], object]) -> None:
        """Starts a session with `prompt`, sends `typed` when `wait` returns, and lets it finish."""
        raise NotImplementedError(f"{self.name} takes no prompt during a call here")

    def sessions(self) -> set[Path]:
        return set((self.folder / "sessions").rglob("*.jsonl"))
