"""The table of parts names every type in the vendors' packages, and cut values still fit schemas.

Usage: part_types.py BINARY NPM_FOLDER, from the repository root.
"""

import base64
import io
import json
import re
import subprocess
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import botocore.session
import pikepdf
from anthropic.types import beta
from google.genai.types import Part
from langchain_core.messages.content import ContentBlock
from openai.types import chat, responses
from PIL import Image

BINARY, NPM = sys.argv[1], Path(sys.argv[2])
Row = dict[str, Any]


def members(union: Any) -> Iterator[Any]:
    origin, arguments = get_origin(union), get_args(union)
    if origin is Literal or not arguments:
        yield union
        return
    for argument in arguments[:1] if origin is Annotated else arguments:
        yield from members(argument)


def types_in(*unions: Any) -> set[str]:
    found: set[str] = set()
    for member in (one for union in unions for one in members(union)):
        # The packages also take their own response models, which repeat these types.
        is_typed_dict = isinstance(member, type) and issubclass(member, dict)
        hints = get_type_hints(member) if is_typed_dict else {}
        for tag in members(hints.get("type", hints.get("role"))):
            found.update(get_args(tag))
    return found


def content_of(message: type) -> Any:
    return get_type_hints(message)["content"]


def tags_in(source: str) -> set[str]:
    text = (NPM / "node_modules" / source).read_text()
    return set(re.findall(r"^ +(?:\| \{ )?type: ['`]([a-z-]+)", text, re.MULTILINE))


def every_type_is_in_the_table() -> None:
    bedrock = botocore.session.get_session().get_service_model("bedrock-runtime")
    shapes = ["ContentBlock", "ToolResultContentBlock", "SystemContentBlock"]
    utilities = "ai7/node_modules/@ai-sdk/provider-utils/src/types/content-part.ts"
    unions = {
        "anthropic": types_in(
            beta.BetaContentBlockParam, content_of(beta.BetaToolResultBlockParam)
        ),
        "openai": types_in(
            chat.ChatCompletionMessageParam,
            chat.ChatCompletionContentPartParam,
            chat.ChatCompletionMessageToolCallUnionParam,
        ),
        "responses": types_in(
            responses.ResponseInputItemParam,
            responses.ResponseInputContentParam,
            content_of(responses.ResponseOutputMessageParam),
        ),
        "bedrock": {key for name in shapes for key in bedrock.shape_for(name).members},
        "gemini": {field.alias for field in Part.model_fields.values()},
        "langchain": types_in(ContentBlock),
        "vercel": tags_in(utilities),
        "vercel-ui": tags_in("ai7/src/ui/ui-messages.ts"),
    }
    lines = Path("tests/suite/parts/table.jsonl").read_text().splitlines()
    table = [json.loads(line) for line in lines]
    for vendor, types in unions.items():
        known = {
            one for row in table if row["vendor"] == vendor for one in row["types"]
        }
        assert len(types) > 9 and types <= known, f"{vendor}: {types - known}"
        print(f"{vendor}: all {len(types)} types are in the table")


def compacted(row: Row, *flags: str) -> bytes:
    command = [BINARY, "compact", "-q", "--no-config", *flags]
    run = subprocess.run(
        command, input=json.dumps(row).encode(), capture_output=True, check=False
    )
    assert run.returncode in (0, 1), run.stderr
    return run.stdout


def ui_row(has_steering: bool) -> Row:
    lines = [f"valve {nth} holds {nth * 7 % 13} bar, as it should" for nth in range(90)]
    urls = [f"https://example.com/valves/{nth}" for nth in range(30)]
    hits = [
        {
            "id": str(uuid.UUID(int=nth, version=4)),
            "url": url,
            "state": "in progress",
            "title": lines[nth],
            "at": [nth, 1],
        }
        for nth, url in enumerate(urls)
    ]
    outputs = {
        "links": urls,
        "run": {"code": 0, "stdout": "\n".join(lines)},
        "read": {"lines": lines},
        "search": {"total": 30, "hits": hits},
        "list": [{"type": "file", "path": f"src/v{nth}.rs"} for nth in range(90)],
        "plain": "\n".join(lines),
    }
    parts: list[Row] = []
    for step, (name, output) in enumerate(list(outputs.items()) * 3):
        call = {"type": f"tool-{name}", "toolCallId": f"c{step}", "input": {}}
        parts += [{"type": "step-start"}]
        parts += [{**call, "state": "output-available", "output": output}]
        if has_steering and step % 7 == 3:
            words = [{"type": "text", "text": f"Mind gate {step}."}]
            parts += [{"type": "steering-message", "id": f"s{step}", "parts": words}]
    prompt = {"id": "1", "role": "user", "parts": [{"type": "text", "text": "Go."}]}
    return {"messages": [prompt, {"id": "2", "role": "assistant", "parts": parts}]}


def cut_outputs_fit_their_schemas() -> None:
    for kind in ("typed", "typed7"):
        rows = [
            compacted(ui_row(kind == "typed7"), "--target", target, "--chain", chain)
            for target in ("70%", "30%", "10%", "1")
            for chain in ("extract", "outline", "mask", "truncate")
        ]
        assert all(b" cut]" in row for row in rows)
        command = ["node", str(NPM / "vercel.mjs"), kind]
        subprocess.run(command, input=b"\n".join(map(bytes.strip, rows)), check=True)
        print(f"UIMessage, {kind}: {len(rows)} rows with cut outputs are accepted")


def size_of(kind: str, data: bytes) -> int:
    source = {"type": "base64", "data": base64.b64encode(data).decode()}
    message = {"role": "user", "content": [{"type": kind, "source": source}]}
    command = [BINARY, "stats", "-", "--json", "--message-overhead=0", "--no-config"]
    row = json.dumps({"messages": [message]}).encode()
    run = subprocess.run(command, input=row, capture_output=True, check=True)
    return int(json.loads(run.stdout)["tokens"])


def real_files_are_measured() -> None:
    for streams in (
        pikepdf.ObjectStreamMode.disable,
        pikepdf.ObjectStreamMode.generate,
    ):
        pdf, saved = pikepdf.new(), io.BytesIO()
        for _ in range(137):
            pdf.add_blank_page()
        pdf.save(saved, object_stream_mode=streams, linearize=True)
        assert size_of("document", saved.getvalue()) == 137 * 2_350, streams
    for kind in ("png", "jpeg", "gif", "webp"):
        saved = io.BytesIO()
        Image.new("RGB", (560, 280)).save(saved, kind)
        assert size_of("image", saved.getvalue()) == 200, kind
    print("PDFs count by their pages, and images by their sides")


every_type_is_in_the_table()
cut_outputs_fit_their_schemas()
real_files_are_measured()
