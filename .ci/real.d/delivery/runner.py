"""As much of GitHub's runner as action.yml needs, with a folder for the cache."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import cmarkgfm
import yaml  # type: ignore[import-untyped]
from cmarkgfm.cmark import Options

ROOT = Path(__file__).resolve().parents[3]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@dataclass
class Command:
    name: str
    properties: dict[str, str]
    message: str


def unescaped(text: str) -> str:
    return re.sub("%(0A|0D|3A|2C|25)", lambda code: chr(int(code[1], 16)), text)


def commands_in(log: str) -> list[Command]:
    """What the runner would obey: `::name::` at the start of a line, and `##[name]` anywhere."""
    commands, token = [], None
    for line in re.split("[\r\n]", log):
        new = re.match(r"\s*::([\w-]+)(?: (.*?))?::(.*)", line)
        if token:
            if new and new[1] == token:
                token = None
        elif new and new[1] == "stop-commands":
            token = new[3]
        elif new:
            pairs = [pair.partition("=") for pair in (new[2] or "").split(",") if pair]
            properties = {key: unescaped(value) for key, _, value in pairs}
            commands.append(Command(new[1], properties, unescaped(new[3])))
        elif old := re.search(r"##\[([\w-]+)", line):
            commands.append(Command(old[1], {}, line))
    assert token is None, "commands are left off for the rest of the job"
    return commands


@dataclass
class Outcome:
    code: int = 0
    log: str = ""
    commands: list[Command] = field(default_factory=list)
    summary: str = ""
    path: str = ""
    steps: list[str] = field(default_factory=list)

    def page(self) -> str:
        """The summary, by GitHub's own renderer. Any HTML in it is let through, to be seen."""
        return cmarkgfm.github_flavored_markdown_to_html(
            self.summary, options=Options.CMARK_OPT_UNSAFE
        )


class Job:
    def __init__(self, folder: Path, server: str, repository: str) -> None:
        self.cache = folder / "cache"
        self.temp = Path(tempfile.mkdtemp(dir=folder, prefix="runner temp "))
        self.workspace = Path(tempfile.mkdtemp(dir=folder))
        shutil.copytree(ROOT / "fixtures", self.workspace / "fixtures")
        self.repository = repository
        self.environment = os.environ | {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_SERVER_URL": server,
            "RUNNER_OS": "Linux",
            "RUNNER_ARCH": "ARM64" if os.uname().machine == "aarch64" else "X64",
            "RUNNER_TEMP": str(self.temp),
            "XDG_CONFIG_HOME": str(self.temp),
        }

    def uses(self, args: str, output_file: str = "") -> Outcome:
        context = {
            "inputs.args": args,
            "inputs.output-file": output_file,
            "github.action_repository": self.repository,
        }

        def filled(values: dict[str, str]) -> dict[str, str]:
            return {
                key: re.sub(r"\$\{\{ (\S+) }}", lambda name: context[name[1]], value)
                for key, value in values.items()
            }

        def holds(condition: str) -> bool:
            name, value = condition.split(" != ")
            return context.get(name) != value.strip("'")

        outcome = Outcome()
        for step in ACTION["runs"]["steps"]:
            if "if" in step and not all(map(holds, step["if"].split(" && "))):
                continue
            outcome.steps.append(step["name"])
            if "uses" in step:
                outputs = self.use_cache(step["uses"], **filled(step["with"]))
            else:
                outputs = self.run(step["run"], filled(step["env"]), outcome)
            for name, value in outputs.items():
                context[f"steps.{step.get('id')}.outputs.{name}"] = value
            if outcome.code != 0:
                break
        return outcome

    def use_cache(self, action: str, path: str, key: str) -> dict[str, str]:
        if action.startswith("actions/cache/save@"):
            shutil.copytree(path, self.cache / key)
        elif (self.cache / key).exists():
            shutil.copytree(self.cache / key, path)
            return {"cache-hit": "true"}
        return {}

    def run(self, script: str, env: dict[str, str], outcome: Outcome) -> dict[str, str]:
        assert "${{" not in script, "an input would become code"
        names = ["GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"]
        for name in names:
            (self.temp / name).write_text("")
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
            cwd=self.workspace,
            env=self.environment | env | {name: self.temp / name for name in names},
            capture_output=True,
            check=False,
        )
        outcome.code = done.returncode
        # Each stream is judged alone, as the runner may read them in any order.
        for stream in [done.stdout, done.stderr]:
            text = stream.decode(errors="replace")
            outcome.log += text
            outcome.commands += commands_in(text)
        outputs, path, summary = [
            (self.temp / name).read_bytes().decode(errors="replace") for name in names
        ]
        outcome.path += path.strip()
        outcome.summary += summary
        return dict(line.split("=", 1) for line in outputs.splitlines())
