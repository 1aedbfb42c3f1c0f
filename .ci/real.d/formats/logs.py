"""Real LiteLLM, OpenTelemetry's instrumentation of the OpenAI SDK, and pydantic-ai each log scripted
runs against a loopback mock. tcompact must read back exactly their messages.

Usage: logs.py TCOMPACT [FOLDER TO KEEP THE LOGS IN]
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
os.environ["LITELLM_TELEMETRY"] = "False"

Json = dict[str, Any]
KEY = "made-up"
STEPS = 8
RUNS = ["north", "south"]
SYSTEM = "You count stock."
SCHEMA = {"type": "object", "properties": {"shelf": {"type": "integer"}}}


def task(run: str) -> str:
    return f"Count the {run} aisle."


def stock(shelf: int) -> str:
    return "\n".join(f"shelf {shelf} bin {n}: {shelf * n} bolts" for n in range(40))


def scripted(run: str) -> list[tuple[Any, ...]]:
    messages: list[tuple[Any, ...]] = [("system", SYSTEM), ("user", task(run))]
    for step in range(STEPS):
        call = f"call_{run}_{step}"
        messages += [("assistant", "", call, "stock", {"shelf": step})]
        messages += [("tool", stock(step), call)]
    return [*messages, ("assistant", f"The {run} aisle is counted.")]


def reply(path: str, request: str) -> Json:
    """The next step of the run that `request` belongs to, as the API at `path` gives it."""
    run = next(run for run in RUNS if task(run) in request)
    step = request.count("bin 39:")
    call, arguments = f"call_{run}_{step}", {"shelf": step}
    text = f"The {run} aisle is counted." if step == STEPS else None
    common = {"id": f"reply_{run}_{step}", "model": "mock"}
    usage = {"input_tokens": 100 + step, "output_tokens": 9, "total_tokens": 109 + step}
    function = {"name": "stock", "arguments": json.dumps(arguments)}
    if path.endswith("/messages"):
        use = {"type": "tool_use", "id": call, "name": "stock", "input": arguments}
        content = [{"type": "text", "text": text} if text else use]
        message = {"type": "message", "role": "assistant", "content": content}
        stop = "end_turn" if text else "tool_use"
        return {**common, **message, "stop_reason": stop, "usage": usage}
    if path.endswith("/responses"):
        item: Json = {"type": "function_call", "call_id": call, **function}
        if text:
            said = [{"type": "output_text", "text": text, "annotations": []}]
            item = {"type": "message", "role": "assistant", "content": said}
        output = [{**item, "id": f"item_{run}_{step}", "status": "completed"}]
        whole = {"object": "response", "created_at": 1767225600, "status": "completed"}
        return {**common, **whole, "output": output, "usage": usage}
    said_or_called: Json = {"role": "assistant", "content": text}
    if not text:
        said_or_called["tool_calls"] = [
            {"id": call, "type": "function", "function": function}
        ]
    stop = "stop" if text else "tool_calls"
    return {
        **common,
        "object": "chat.completion",
        "created": 1767225600,
        "choices": [{"index": 0, "message": said_or_called, "finish_reason": stop}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 9, "total_tokens": 109},
    }


class Mock(BaseHTTPRequestHandler):
    fails_next = False

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"])).decode()
        fails, Mock.fails_next = Mock.fails_next, False
        body = {"error": {"message": "busy"}} if fails else reply(self.path, request)
        data = json.dumps(body).encode()
        self.send_response(500 if fails else 200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def interleave(
    opening: Callable[[str], list[Json]], step: Callable[[list[Json]], None]
) -> None:
    """Takes the runs' steps in turn. One call fails, and is made again."""
    histories = [opening(run) for run in RUNS]
    for number in range(STEPS + 1):
        for history in histories:
            if number == 3 and history is histories[0]:
                Mock.fails_next = True
                try:
                    step(history)
                except Exception as error:  # noqa: BLE001 (each SDK has its own)
                    assert "busy" in str(error), error
            step(history)


def chat_opening(run: str) -> list[Json]:
    return [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": task(run)},
    ]


def chat_step(create: Callable[..., Any], history: list[Json], **options: Any) -> None:
    tool = {"type": "function", "function": {"name": "stock", "parameters": SCHEMA}}
    message = create(messages=list(history), tools=[tool], **options).choices[0].message
    history.append(message.model_dump(exclude_none=True))
    for call in message.tool_calls or []:
        output = stock(**json.loads(call.function.arguments))
        history.append({"role": "tool", "tool_call_id": call.id, "content": output})


def litellm_logs(url: str, folder: Path) -> list[Path]:
    import litellm
    from litellm.integrations.custom_logger import CustomLogger

    payloads: list[Json] = []

    class Logger(CustomLogger):
        async def async_log_success_event(self, kwargs: Json, **_: Any) -> None:
            payloads.append(kwargs["standard_logging_object"])

        async_log_failure_event = async_log_success_event

    litellm.telemetry = False
    litellm.suppress_debug_info = True
    litellm.callbacks = [Logger()]
    loop = asyncio.new_event_loop()
    server = {"api_base": url, "api_key": KEY, "max_retries": 0}

    def complete(**request: Any) -> Any:
        return loop.run_until_complete(litellm.acompletion(**request))

    def chat(history: list[Json]) -> None:
        chat_step(complete, history, model="openai/gpt-4o", **server)

    def responses(history: list[Json]) -> None:
        tools = [{"type": "function", "name": "stock", "parameters": SCHEMA}]
        request = {"input": list(history), "instructions": SYSTEM, "tools": tools}
        answer = litellm.aresponses(model="openai/gpt-4o", **request, **server)
        for item in loop.run_until_complete(answer).output:
            history.append(item.model_dump(exclude_none=True))
            if item.type == "function_call":
                result = {"type": "function_call_output", "call_id": item.call_id}
                history.append(result | {"output": stock(**json.loads(item.arguments))})

    def anthropic(history: list[Json]) -> None:
        tools = [{"name": "stock", "input_schema": SCHEMA}]
        request = {"messages": list(history), "system": SYSTEM, "tools": tools}
        answer = litellm.anthropic.messages.acreate(
            model="anthropic/claude-sonnet-4-5", max_tokens=99, **request, **server
        )
        content = loop.run_until_complete(answer)["content"]
        history.append({"role": "assistant", "content": content})
        for use in content:
            if use["type"] == "tool_use":
                result = {"type": "tool_result", "tool_use_id": use["id"]}
                result["content"] = stock(**use["input"])
                history.append({"role": "user", "content": [result]})

    paths = []
    for step in (chat, responses, anthropic):
        first = 0 if step is chat else 1
        interleave(lambda run, first=first: chat_opening(run)[first:], step)  # type: ignore[misc]
        loop.run_until_complete(asyncio.sleep(1))
        paths.append(folder / f"litellm-{step.__name__}.jsonl")
        lines = [json.dumps(payload, default=str) + "\n" for payload in payloads]
        paths[-1].write_text("".join(lines))
        payloads.clear()
    return paths


def otel_logs(url: str, folder: Path, is_latest: bool) -> list[Path]:
    """The latest conventions have the messages in spans, and the default ones in log records."""
    latest = "gen_ai_latest_experimental" if is_latest else ""
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = latest
    capture = "span_only" if is_latest else "true"
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = capture
    import openai
    from google.protobuf.json_format import MessageToJson
    from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
    from opentelemetry.sdk.logs import LoggerProvider, export
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import (
        InMemorySpanExporter,
    )

    spans, records = InMemorySpanExporter(), export.InMemoryLogRecordExporter()
    tracer, logger = TracerProvider(), LoggerProvider()
    tracer.add_span_processor(SimpleSpanProcessor(spans))
    logger.add_log_record_processor(export.SimpleLogRecordProcessor(records))
    OpenAIInstrumentor().instrument(tracer_provider=tracer, logger_provider=logger)
    create = openai.OpenAI(
        base_url=url, api_key=KEY, max_retries=0
    ).chat.completions.create
    interleave(chat_opening, lambda history: chat_step(create, history, model="gpt-4o"))

    found: Any = (
        spans.get_finished_spans() if is_latest else records.get_finished_logs()
    )
    encode: Any = encode_spans if is_latest else encode_logs
    kind = "spans" if is_latest else "events"
    console, otlp = folder / f"{kind}-console.json", folder / f"{kind}-otlp.jsonl"
    console.write_text("".join(one.to_json() + "\n" for one in found))
    batches = [encode(found[start : start + 5]) for start in range(0, len(found), 5)]
    otlp.write_text("".join(MessageToJson(one, indent=None) + "\n" for one in batches))
    return [console, otlp]


def check_pydantic_ai(binary: str, url: str, folder: Path) -> None:
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelMessagesTypeAdapter
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(base_url=url, api_key=KEY)
    model = OpenAIChatModel("gpt-4o", provider=provider)
    agent = Agent(model, instructions=SYSTEM, tools=[stock])
    path = folder / "pydantic-ai.json"
    path.write_bytes(agent.run_sync(task(RUNS[0])).all_messages_json())
    check(binary, path, RUNS[:1])
    for target in ("2500", "1200", "500"):
        command = [binary, "compact", str(path), "--no-config", "-q", "-t", target]
        smaller = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        assert len(smaller) < path.stat().st_size
        history = ModelMessagesTypeAdapter.validate_json(smaller)
        assert agent.run_sync("Go on.", message_history=history).output
    print("pydantic-ai loads the compacted messages, and runs on from them")


def check(binary: str, path: Path, runs: list[str]) -> None:
    report = path.with_suffix(".report.ndjson")
    command = [binary, "compact", str(path), "--no-config", "-q", "--to", "openai"]
    command += ["--target", "1m", "--report", str(report)]
    rows = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout

    def plain(message: Json) -> tuple[Any, ...]:
        fields = [message["role"], message["content"]]
        for call in message.get("tool_calls", []):
            function = call["function"]
            fields += [call["id"], function["name"], json.loads(function["arguments"])]
        if "tool_call_id" in message:
            fields.append(message["tool_call_id"])
        return tuple(fields)

    read = [list(map(plain, json.loads(row)["messages"])) for row in rows.splitlines()]
    assert read == [scripted(run) for run in runs], f"{path.name}: {read}"
    if path.suffix == ".jsonl":
        lines: set[int] = set()
        for line in report.read_text().splitlines():
            log = json.loads(line)["log"]
            lines.update(log["lines"], *log.get("skipped", {}).values())
        assert lines == set(range(1, path.read_text().count("\n") + 1)), path.name
    print(f"{path.name}: {len(read)} runs of {len(read[0])} messages, exactly")


def main(binary: str, folder: Path, maker: str) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mock)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    if maker == "pydantic-ai":
        return check_pydantic_ai(binary, url, folder)
    if maker == "litellm":
        paths = litellm_logs(url, folder)
    else:
        paths = otel_logs(url, folder, maker == "spans")
    for path in paths:
        check(binary, path, RUNS)


if __name__ == "__main__":
    if len(sys.argv) > 3:
        main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
    else:
        # Each patches the OpenAI SDK or reads its settings once, so each gets a process.
        with tempfile.TemporaryDirectory() as scratch:
            for name in ("litellm", "spans", "events", "pydantic-ai"):
                kept = sys.argv[2:] or [scratch]
                subprocess.run([sys.executable, *sys.argv[:2], *kept, name], check=True)
