"""Runs the Rust and shell examples of one release's manual against today's build.

Usage: examples.py CARGO_BUILD_JSON RELEASE_FOLDER
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

# The `console` blocks that name files which their release did not have.
ILLUSTRATIONS = {("9d3ce7a", "check.md")}
SESSION = ".claude/projects/ledger/5e551000-0000-4000-8000-00000000c1a0.jsonl"


def built(build: Path, name: str, ending: str) -> Path:
    """The file that Cargo made for the target `name`."""
    for message in map(json.loads, build.read_text().splitlines()):
        if message["reason"] == "compiler-artifact":
            for file in message["filenames"]:
                if message["target"]["name"] == name and file.endswith(ending):
                    return Path(file)
    raise SystemExit(f"Cargo built no {ending} for {name}")


def blocks(text: str, language: str) -> list[str]:
    fenced = re.findall(r"^```(\w*)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    return [block for own, block in fenced if own == language]


def rust_examples_pass(release: Path, pages: list[Path], build: Path) -> bool:
    examples = [(page, blocks(page.read_text(), "rust")) for page in pages]
    for source in sorted(release.glob("src/**/*.rs")):
        docs = re.findall(r"^\s*//[/!] ?(.*)$", source.read_text(), re.MULTILINE)
        examples.append((source, blocks("\n".join(docs), "")))
    text = "".join(
        f"# {file.relative_to(release)}\n```\n{block}```\n"
        for file, own in examples
        for block in own
    )
    assert text, "the release has no Rust examples"
    (release / "examples.md").write_text(text)

    command = ["rustdoc", "--test", "examples.md", "--edition", "2024"]
    for name in ["tcompact", "tempfile"]:
        library = built(build, name, ".rlib")
        command += ["--extern", f"{name}={library}", "-L", str(library.parent)]
    return subprocess.run(command, cwd=release, check=False).returncode == 0


class Shell:
    """A scratch folder and home, with a release's fixtures and one of its sessions."""

    def __init__(self, folder: Path, release: Path, binary: Path) -> None:
        self.folder = folder.resolve()
        (folder / "fixtures").symlink_to(release / "fixtures")
        session = (release / "fixtures/sessions/claude-code.jsonl").read_text()
        path = folder / "home" / SESSION
        path.parent.mkdir(parents=True)
        path.write_text(session.replace("/repo/ledger", str(self.folder)))
        self.environment = {
            "HOME": str(folder / "home"),
            "PATH": f"{binary.parent}:{os.environ['PATH']}",
            "GITHUB_STEP_SUMMARY": "summary",
        }

    def succeeds(self, command: str, shown: str = "") -> bool:
        """Whether `command` exits 0, and echoes the exit codes that the manual has `shown`."""
        done = subprocess.run(
            ["sh", "-c", f"exec 2>&1; {command}"],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
        codes = re.compile(r"^exit \d+$", re.MULTILINE)
        if done.returncode == 0 and codes.findall(done.stdout) == codes.findall(shown):
            return True
        print(f"BROKEN, with exit code {done.returncode}: {command}\n{done.stdout}")
        return False


def calls_in(script: str) -> list[str]:
    """Each call of tcompact that starts a line, with `--help` so that it is only parsed."""
    script = re.sub(r"\$\(.*?\)|\$\w+", "0", script.replace("\\\n", " "))
    calls = []
    for line in re.findall(r"^(?:\$ )?(tcompact .*)$", script, re.MULTILINE):
        words = shlex.split(re.split(r" (?:>|\|)", line)[0], comments=True)
        calls.append(shlex.join([*words, "--help"]))
    return calls


def shell_examples_pass(release: Path, pages: list[Path], binary: Path) -> bool:
    """A `console` block is run. An `sh` block names files and models of the reader's own."""
    ran, parsed = [], []
    for page in pages:
        text = page.read_text()
        sessions, scripts = blocks(text, "console"), blocks(text, "sh")
        if (release.name, page.name) in ILLUSTRATIONS:
            sessions, scripts = [], sessions + scripts
        with tempfile.TemporaryDirectory() as folder:
            shell = Shell(Path(folder), release, binary)
            for example in ("\n" + "".join(sessions)).split("\n$ ")[1:]:
                command, _, shown = example.partition("\n")
                ran.append(shell.succeeds(command, shown))
            parsed += [shell.succeeds(call) for call in calls_in("".join(scripts))]
    print(
        f"{release.name}: {sum(ran)} of {len(ran)} commands end as they did, "
        f"and {sum(parsed)} of {len(parsed)} others are accepted"
    )
    assert ran and parsed, "the release has no shell examples"
    return all(ran + parsed)


def main() -> None:
    build, release = Path(sys.argv[1]), Path(sys.argv[2])
    pages = [release / "README.md", *sorted(release.glob("docs/*.md"))]
    rust = rust_examples_pass(release, pages, build)
    shell = shell_examples_pass(release, pages, built(build, "tcompact", "/tcompact"))
    sys.exit(0 if rust and shell else 1)


if __name__ == "__main__":
    main()
