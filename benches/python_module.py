"""Times the Python module beside the command and beside process/trim.py.

Usage: python_module.py TCOMPACT, with the corpus in TCOMPACT_CORPUS, and the wheel and
process/requirements.txt installed.
"""

import json
import os
import sys
import time

ROUNDS = 9
SMALL_ROWS = 50_000


def read(source: str, kind: str) -> list:
    with open(source, encoding="utf-8") as lines:
        return [json.loads(it) if kind == "dicts" else it.rstrip("\n") for it in lines]


def with_module(source: str, destination: str, kind: str, chain: str) -> None:
    """A script that does what trim.py does. It prints the seconds of the call."""
    import tcompact

    rows = read(source, kind)
    started = time.perf_counter()
    compactor = tcompact.Compactor(target="25%", chain=chain.split(","))
    results = compactor.compact_many(rows)
    print(time.perf_counter() - started)
    spell = json.dumps if kind == "dicts" else str
    with open(destination, "w", encoding="utf-8") as output:
        output.writelines(spell(result.output) + "\n" for result in results)


def with_trim(source: str) -> None:
    """Prints the seconds of trim.py's work, less its imports, reading and writing."""
    from importlib import import_module

    trim = import_module("process.trim").trim
    rows = read(source, "dicts")
    started = time.perf_counter()
    for row in rows:
        trim(row)
    print(time.perf_counter() - started)


def compare(binary: str) -> None:
    # Imported here, so that the scripts that are timed do not pay for them.
    import subprocess
    import tempfile
    from pathlib import Path

    def race(programs: dict[str, list[str]]) -> dict[str, tuple[float, float, float]]:
        """The least seconds from start to exit, on the CPU, and as printed."""
        times: dict[str, list[tuple[float, float, float]]] = {it: [] for it in programs}
        for _ in range(ROUNDS):
            for name, words in programs.items():
                cpu, started = sum(os.times()[2:4]), time.perf_counter()
                run = subprocess.run(words, stdout=subprocess.PIPE, check=True)
                wall, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - cpu
                call = float(run.stdout) if words[1] == __file__ else wall
                times[name].append((wall, cpu, call))
        least = {name: [*map(min, zip(*runs))] for name, runs in times.items()}
        return {name: (wall, cpu, call) for name, (wall, cpu, call) in least.items()}

    corpus = Path(os.environ["TCOMPACT_CORPUS"])
    files = sorted(corpus.glob("openai-chat/*")) + sorted(
        corpus.glob("openai-text-tools/*")
    )
    with tempfile.TemporaryDirectory() as folder:
        runs, chats, out = (f"{folder}/{it}.jsonl" for it in ("runs", "chats", "out"))
        Path(runs).write_bytes(
            b"".join(it.read_bytes().rstrip() + b"\n" for it in files)
        )
        Path(chats).write_text("".join(map(short_chat, range(SMALL_ROWS))))
        own, default = [sys.executable, __file__], "extract,truncate"
        flags = ["-o", out, "--target=25%", "--no-config", "--quiet"]
        trim = str(Path(__file__).parent / "process/trim.py")
        script = str(Path(sys.executable).with_name("tcompact"))
        module = [*own, "--module", runs, out]
        times = race(
            {
                "The command": [binary, "compact", runs, *flags],
                "The wheel's command": [script, "compact", runs, *flags],
                "Strings": [*module, "strings", default],
                "Dicts": [*module, "dicts", default],
                "Dicts, truncate": [*module, "dicts", "truncate"],
                "trim.py": [sys.executable, trim, runs, out],
                "trim.py, only trimming": [*own, "--trim", runs],
                "Short chats, the command": [binary, "compact", chats, *flags],
                "Short chats, strings": [
                    *own,
                    "--module",
                    chats,
                    out,
                    "strings",
                    default,
                ],
            }
        )
    print("| Program | Start to exit | CPU | The call alone |\n|---|---|---|---|")
    for name, seconds in times.items():
        print(f"| {name} |", *(f"{it:.2f} s |" for it in seconds))
    print("\n| Ratio | Start to exit | The call alone |\n|---|---|---|")
    for slow, fast in [
        ("Strings", "The command"),
        ("Short chats, strings", "Short chats, the command"),
        ("trim.py", "Dicts"),
        ("trim.py", "Dicts, truncate"),
        ("trim.py, only trimming", "Dicts"),
        ("trim.py, only trimming", "Dicts, truncate"),
    ]:
        ratios = (f"{times[slow][at] / times[fast][at]:.2f} |" for at in (0, 2))
        print(f"| {slow} / {fast} |", *ratios)
    print(f"\n{os.cpu_count()} cores. Load average: {os.getloadavg()[0]:.1f}.")


def short_chat(number: int) -> str:
    question = {"role": "user", "content": f"What is {number} plus one?"}
    answer = {"role": "assistant", "content": f"It is {number + 1}."}
    return json.dumps({"messages": [question, answer]}) + "\n"


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--module", *arguments]:
            with_module(*arguments)
        case ["--trim", source]:
            with_trim(source)
        case [binary]:
            compare(binary)
        case _:
            sys.exit(__doc__)
