"""Compacts each framework's rows to a quarter, and gives them to that framework's reader."""

import json
import re
import subprocess
import sys
import tempfile
import types
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import botocore.session
from botocore.validate import validate_parameters
from google.genai.types import Content
from inspect_ai.log import EvalSample, read_eval_log
from langchain_core import messages as langchain
from langchain_core.load import dumpd, load

BINARY = sys.argv[1]
SAMPLES, CORPUS, HARBOR, NPM = map(Path, sys.argv[2:6])
SCRATCH = tempfile.TemporaryDirectory()
Row = dict[str, Any]


def rows_of(path: Path) -> list[Row]:
    text = path.read_text()
    if path.suffix == ".json":
        return [json.loads(text)]
    return [json.loads(line) for line in text.split("\n") if line]


def compact(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The rows at 25%, and their reports."""
    folder = Path(SCRATCH.name)
    (folder / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    command = [
        BINARY,
        "compact",
        "in.jsonl",
        "-o",
        "out.jsonl",
        "-t25%",
        "-q",
        "--no-config",
    ]
    subprocess.run(command, cwd=folder, check=True)
    return rows_of(folder / "out.jsonl"), rows_of(folder / "out.report.ndjson")


def bedrock(row: Row) -> None:
    model = botocore.session.get_session().get_service_model("bedrock-runtime")
    request = {"modelId": "any", "messages": row["messages"]}
    validate_parameters(request, model.operation_model("Converse").input_shape)
    assert all(
        (message["role"] == "user") == (index % 2 == 0)
        for index, message in enumerate(row["messages"])
    )


def gemini(row: Row) -> None:
    for content in row["contents"]:
        Content.model_validate_json(json.dumps(content))


def vercel(kind: str) -> Callable[[Row], object]:
    command = ["node", str(NPM / "vercel.mjs"), kind]
    return lambda row: subprocess.run(
        command, input=json.dumps(row), text=True, check=True
    )


def atif(row: Row) -> None:
    # The package's own __init__ would import all of Harbor.
    package = sys.modules.setdefault("harbor", types.ModuleType("harbor"))
    package.__path__ = [str(HARBOR)]
    from harbor.models.trajectories.trajectory import Trajectory

    Trajectory.model_validate(row)


def as_gemini(row: Row, by_alias: bool) -> Row:
    """A Bedrock row as the SDK itself saves it."""

    def part(element: Row) -> Row:
        if call := element.get("toolUse"):
            called = {"name": call["name"], "args": call["input"]}
            return {"function_call": called, "thought_signature": b"made up"}
        if result := element.get("toolResult"):
            response = {"output": result["content"][0]["text"]}
            return {"function_response": {"name": "tool", "response": response}}
        return element

    def content(message: Row) -> Row:
        role = message["role"].replace("assistant", "model")
        made = Content(
            role=role, parts=[part(element) for element in message["content"]]
        )
        return json.loads(
            made.model_dump_json(by_alias=by_alias, exclude_none=by_alias)
        )

    return {"contents": [content(message) for message in row["messages"]]}


def as_one_reply(row: Row) -> Row:
    """A UI row with each run of steps in one message, as a chat interface keeps it."""
    messages: list[Row] = []
    for message in row["messages"]:
        if messages and message["role"] == messages[-1]["role"] == "assistant":
            messages[-1]["parts"] += [{"type": "step-start"}, *message["parts"]]
        else:
            messages.append({**message, "parts": list(message["parts"])})
    return {"messages": messages}


def as_atif(row: Row) -> Row:
    steps: list[Row] = []
    for message in langchain.convert_to_messages(row["messages"]):
        if message.type == "tool":
            result = {
                "source_call_id": message.tool_call_id,
                "content": message.content,
            }
            steps[-1].setdefault("observation", {"results": []})["results"].append(
                result
            )
            continue
        source = {"ai": "agent", "human": "user"}.get(message.type, "system")
        steps.append(
            {"step_id": len(steps) + 1, "source": source, "message": message.content}
        )
        for call in getattr(message, "tool_calls", []):
            made = {"tool_call_id": call["id"], "function_name": call["name"]}
            steps[-1].setdefault("tool_calls", []).append(
                {**made, "arguments": call["args"]}
            )
    agent = {"name": "any", "version": "1"}
    return {
        "schema_version": "ATIF-v1.6",
        "session_id": "1",
        "agent": agent,
        "steps": steps,
    }


def as_inspect(row: Row) -> Row:
    def message(own: Any) -> Row:
        role = {"ai": "assistant", "human": "user"}.get(own.type, own.type)
        made = {"role": role, "content": own.content}
        if role == "tool":
            return {**made, "tool_call_id": own.tool_call_id}
        calls = getattr(own, "tool_calls", [])
        calls = [
            {"id": it["id"], "function": it["name"], "arguments": it["args"]}
            for it in calls
        ]
        return {**made, "tool_calls": calls} if calls else made

    messages = [message(own) for own in langchain.convert_to_messages(row["messages"])]
    return EvalSample(id=1, epoch=1, input="", target="", messages=messages).model_dump(
        mode="json"
    )


def names_in(rows: list[Row]) -> set[str]:
    """The files and the identifiers that the compacted runs still mention."""
    texts = []
    for row in converted(rows):
        for message in row["messages"]:
            texts += [message["content"], json.dumps(message.get("tool_calls", []))]
    found = re.findall(r"\b\w+\.py\b|\b[a-z]+_[a-z_]+\b", " ".join(texts))
    return set(found)


def converted(rows: list[Row]) -> list[Row]:
    command = [BINARY, "compact", "--to=openai", "-t1m", "-q", "--no-config"]
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    output = subprocess.run(
        command, input=lines, text=True, check=True, stdout=subprocess.PIPE
    )
    return [json.loads(line) for line in output.stdout.split("\n") if line]


def same_runs() -> None:
    """Three real runs in every format: each loads, at about one size and with the same names."""
    quoted = rows_of(SAMPLES / "json-string/derived__swe-gym.jsonl")
    plain = [{"messages": json.loads(row["messages"])} for row in quoted]
    chains = [langchain.convert_to_messages(row["messages"]) for row in plain]
    converse = rows_of(SAMPLES / "bedrock/derived__swe-gym.jsonl")
    ui = rows_of(SAMPLES / "vercel/derived__uimessage-v5.jsonl")
    cases: dict[str, tuple[list[Row], Callable[[Row], object]]] = {
        "a string of JSON": (quoted, lambda row: json.loads(row["messages"])),
        "Bedrock": (converse, bedrock),
        "Gemini, camel case": ([as_gemini(row, True) for row in converse], gemini),
        "Gemini, snake case": ([as_gemini(row, False) for row in converse], gemini),
        "ModelMessage": (
            rows_of(SAMPLES / "vercel/derived__modelmessage.jsonl"),
            vercel("model"),
        ),
        "UIMessage 4": (
            rows_of(SAMPLES / "vercel/derived__uimessage-v4.jsonl"),
            vercel("ui4"),
        ),
        "UIMessage 5": (ui, vercel("ui5")),
        "UIMessage 5, one reply": ([as_one_reply(row) for row in ui], vercel("ui5")),
        "LangChain, dumpd": (
            [{"messages": dumpd(chain)} for chain in chains],
            lambda row: load(row["messages"]),
        ),
        "LangChain, stored": (
            [{"messages": langchain.messages_to_dict(chain)} for chain in chains],
            lambda row: langchain.messages_from_dict(row["messages"]),
        ),
        "LangChain, model_dump": (
            [
                {"messages": [message.model_dump() for message in chain]}
                for chain in chains
            ],
            lambda row: langchain.convert_to_messages(row["messages"]),
        ),
        "ATIF": ([as_atif(row) for row in plain], atif),
        "Inspect": ([as_inspect(row) for row in plain], EvalSample.model_validate),
        "ms-swift": (rows_of(SAMPLES / "ms-swift/derived__swe-gym.jsonl"), len),
    }
    rows, expected = compact(plain)
    wanted = names_in(rows)
    for name, (original, read) in cases.items():
        rows, reports = compact(original)
        for row in rows:
            read(row)
        ratios = [
            own["tokens_after"] / it["tokens_after"]
            for own, it in zip(reports, expected)
        ]
        names = names_in(rows)
        shared = len(names & wanted) / len(wanted)
        print(
            f"{name}: {min(ratios):.2f} to {max(ratios):.2f} of OpenAI's size,", end=" "
        )
        print(f"{len(names)} names, {shared:.0%} of its {len(wanted)}")
        assert all(0.9 <= ratio <= 1.1 for ratio in ratios) and shared >= 0.85


def own_samples() -> None:
    cases: dict[str, Callable[[Row], object]] = {
        "atif/*": atif,
        "bedrock/strands*": bedrock,
        "gemini/*": gemini,
        "inspect/*-sample.json": EvalSample.model_validate,
        "langchain/*-lc.jsonl": lambda row: load(row["messages"]),
        "langchain/*-py.jsonl": lambda row: langchain.convert_to_messages(
            row["messages"]
        ),
    }
    paths = [
        (path, read)
        for pattern, read in cases.items()
        for path in SAMPLES.glob(pattern)
    ]
    for path, read in [
        *paths,
        *((path, atif) for path in CORPUS.glob("foreign/atif*")),
    ]:
        for row in compact(rows_of(path))[0]:
            read(row)
    log, output = (
        SAMPLES / "inspect/inspect_ai__browser.json",
        Path(SCRATCH.name, "log.json"),
    )
    subprocess.run([BINARY, "compact", log, "-o", output, "-t25%", "-q"], check=True)
    before, after = (read_eval_log(str(path)) for path in (log, output))
    assert (
        after.results == before.results
        and after.samples[0].scores == before.samples[0].scores
    )
    assert (
        len(str(after.samples[0].messages)) < len(str(before.samples[0].messages)) / 2
    )
    print(f"{len(paths) + 2} of the frameworks' own files load")


warnings.simplefilter("ignore")
same_runs()
own_samples()
