"""Follows the guides in an unpacked archive, in a terminal, with its binary and its fixtures.

Usage: guides.py PREFIX
"""

import os
import pty
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "releases"))
from examples import Shell, blocks

GUIDES = [
    "README.md",
    "docs/dataset.md",
    "docs/ci.md",
    "docs/live.md",
    "docs/sessions.md",
]


def in_a_terminal(shell: Shell, command: str) -> tuple[int, str]:
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        ["sh", "-c", command],
        cwd=shell.folder,
        env=shell.environment,
        stdin=subprocess.DEVNULL,
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    written = b""
    try:
        while chunk := os.read(ours, 1 << 16):
            written += chunk
    except OSError:  # Linux says so once nothing has the other side open.
        pass
    os.close(ours)
    return process.wait(), written.decode().replace("\r", "")


def pattern(shown: str) -> str:
    """`...` stands for any text, and on a line of its own for any lines."""
    return "".join(
        r"(?:.*\n)*"
        if line.strip() == "..."
        else re.escape(line).replace(r"\.\.\.", ".*") + "\n"
        for line in shown.splitlines()
    )


def main() -> None:
    prefix = Path(sys.argv[1])
    manual = prefix / "share/doc/tcompact"
    count = 0
    for guide in GUIDES:
        sessions = blocks((manual / guide).read_text(), "console")
        with tempfile.TemporaryDirectory() as folder:
            shell = Shell(Path(folder), manual, prefix / "bin/tcompact")
            for example in ("\n" + "".join(sessions)).split("\n$ ")[1:]:
                command, _, shown = example.partition("\n")
                code, written = in_a_terminal(shell, command)
                is_as_shown = code == 0 and re.fullmatch(pattern(shown), written)
                assert is_as_shown, f"{guide}: {command}\n{written}"
                count += 1
    assert count > len(GUIDES)
    print(f"{count} commands of the guides run as shown, from the archive")


if __name__ == "__main__":
    main()
