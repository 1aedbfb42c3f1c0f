"""A scripted model on loopback. It streams in the dialects of the agents and keeps each request.

A prompt that ends in `show NAME.txt` gets a shell call that prints the file; all else gets a line of text.
"""

import json
import re
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
# A tool's name, and its input.
Call = tuple[str, Json]

OVERFLOW = {
    "code": "context_length_exceeded",
    "type": "invalid_request_error",
    "message": "Your input exceeds the context window of this model.",
}


class MockModel(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests: list[Json] = []
        self.replies = 0
        # The input tokens to report in place of an estimate.
        self.reported_tokens: int | None = None
        self.overflows = False
        # In Anthropic's dialect, a request of more tokens than this is refused.
        self.window: int | None = None
        # In place of the usual rule, for Anthropic's dialect and for chat: the call to make, if any.
        self.script: Callable[[Json], Call | None] | None = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/v1"


class Handler(BaseHTTPRequestHandler):
    server: MockModel

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        request = json.loads(body)
        model = self.server
        if self.path.partition("?")[0].endswith(("count_tokens", ":countTokens")):
            counts = {"input_tokens": len(body) // 4, "totalTokens": len(body) // 4}
            return self.send(200, "application/json", json.dumps(counts))
        model.requests.append(request)
        model.replies += 1
        tokens = model.reported_tokens or len(body) // 4
        is_responses = self.path.endswith("/responses")
        if model.overflows and is_responses:
            self.stream([{"type": "response.failed", "response": {"error": OVERFLOW}}])
        elif model.overflows:
            self.send(400, "application/json", json.dumps({"error": OVERFLOW}))
        elif model.window and tokens > model.window:
            message = f"prompt is too long: {tokens} tokens > {model.window} maximum"
            error = {"type": "invalid_request_error", "message": message}
            self.send(
                400, "application/json", json.dumps({"type": "error", "error": error})
            )
        elif "contents" in request:
            self.stream([gemini_event(model.replies, command_for(request), tokens)])
        elif "/messages" in self.path:
            call = (model.script or bash_call_for)(request)
            tokens = model.reported_tokens or len(body) // 4
            blocks = anthropic_events(model.replies, call, tokens)
            named = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in blocks)
            self.send(200, "text/event-stream", "".join(named))
        elif is_responses:
            events = responses_events if request.get("tools") else script_events
            self.stream(list(events(model.replies, command_for(request), tokens)))
        else:
            call = (
                model.script(request)
                if model.script
                else bash_call_for(request, "bash")
            )
            self.stream(list(chat_events(model.replies, call, tokens)))

    def stream(self, events: list[Json]) -> None:
        self.send(
            200,
            "text/event-stream",
            "".join(f"data: {json.dumps(e)}\n\n" for e in events),
        )

    def send(self, status: int, content_type: str, text: str) -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())


def items_of(request: Json) -> list[Json]:
    items: list[Json] = (
        request.get("input") or request.get("contents") or request["messages"]
    )
    return items


def command_for(request: Json) -> str | None:
    last = [item for item in items_of(request) if item.get("role") != "system"][-1]
    wanted = re.search(r'show (\w+\.txt)(\\"|\\n)*"', json.dumps(last))
    declared = any(item.get("type") == "additional_tools" for item in items_of(request))
    if wanted and (declared or request.get("tools")) and last.get("role") == "user":
        return f"cat {wanted[1]}"
    return None


def bash_call_for(request: Json, tool: str = "Bash") -> Call | None:
    command = command_for(request)
    return (tool, {"command": command}) if command else None


def chat_events(number: int, wanted: Call | None, tokens: int) -> Iterator[Json]:
    delta: Json = {"role": "assistant", "content": f"Reply {number}."}
    if wanted:
        function = {"name": wanted[0], "arguments": json.dumps(wanted[1])}
        call = {
            "index": 0,
            "id": f"call_{number}",
            "type": "function",
            "function": function,
        }
        delta = {"role": "assistant", "tool_calls": [call]}
    choice = {
        "index": 0,
        "delta": delta,
        "finish_reason": "tool_calls" if wanted else "stop",
    }
    usage = {
        "prompt_tokens": tokens,
        "completion_tokens": 5,
        "total_tokens": tokens + 5,
    }
    yield {"id": f"chat_{number}", "choices": [choice], "usage": usage}


def responses_events(number: int, command: str | None, tokens: int) -> Iterator[Json]:
    text = [{"type": "output_text", "text": f"Reply {number}."}]
    items: list[Json] = [
        {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": text}
    ]
    if command:
        items = [
            {
                "type": "reasoning",
                "id": f"rs_{number}",
                "summary": [],
                "encrypted_content": "x",
            },
            {
                "type": "function_call",
                "id": f"fc_{number}",
                "call_id": f"call_{number}",
                "name": "exec_command",
                "arguments": json.dumps({"cmd": command, "login": False}),
            },
        ]
    usage = {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5}
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    for item in items:
        yield {"type": "response.output_item.done", "item": item}
    yield {
        "type": "response.completed",
        "response": {"id": f"resp_{number}", "usage": usage},
    }


def script_events(number: int, command: str | None, tokens: int) -> Iterator[Json]:
    """The same for a model whose tools are in its history, and are called from a script."""
    for event in responses_events(number, command, tokens):
        call = event.get("item", {})
        if call.get("type") == "function_call":
            script = f"text((await tools.exec_command({call.pop('arguments')})).output)"
            call.update(type="custom_tool_call", name="exec", input=script)
        yield event


def anthropic_events(number: int, call: Call | None, tokens: int) -> Iterator[Json]:
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": f"Reply {number}."}
    if call:
        block = {
            "type": "tool_use",
            "id": f"toolu_{number}",
            "name": call[0],
            "input": {},
        }
        delta = {
            "type": "input_json_delta",
            "partial_json": json.dumps(call[1]),
        }
    usage = {"input_tokens": tokens, "output_tokens": 5}
    message = {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": "mock",
    }
    yield {
        "type": "message_start",
        "message": {**message, "content": [], "usage": usage},
    }
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def gemini_event(number: int, command: str | None, tokens: int) -> Json:
    part: Json = {"text": f"Reply {number}."}
    if command:
        path = {"file_path": command.removeprefix("cat ")}
        part = {"functionCall": {"name": "read_file", "args": path}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {
        "promptTokenCount": tokens,
        "candidatesTokenCount": 5,
        "totalTokenCount": tokens + 5,
    }
    return {"candidates": [candidate], "usageMetadata": usage}
