"""The recipes of docs/live.md, in the real libraries, against a mock that checks the prefix."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise

import pytest
from anthropic import Anthropic
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from openai import OpenAI

import tcompact

TURNS = 60
TASK = "Read each part, and say when you are done."
SCHEMA = {"type": "object", "properties": {"part": {"type": "integer"}}}


def read_part(part: int) -> str:
    """Read one part of the ledger."""
    return "".join(f"part {part}, entry {n}: {n * part} cents\n" for n in range(150))


def answer(path, turn):
    """A call for the next part, or after the last a reply."""
    is_done = turn == TURNS
    arguments, name = {"part": turn}, f"call_{turn}"
    if path.endswith("/messages"):
        call = {"type": "tool_use", "id": name, "name": "read_part", "input": arguments}
        thought = {"type": "thinking", "thinking": "On.", "signature": f"sig{turn}"}
        content = [{"type": "text", "text": "Done."}] if is_done else [thought, call]
        return {"type": "message", "role": "assistant", "content": content}
    function = {"name": "read_part", "arguments": json.dumps(arguments)}
    call = {"id": name, "type": "function", "function": function}
    message = (
        {"content": "Done."} if is_done else {"content": None, "tool_calls": [call]}
    )
    choice = {"index": 0, "message": {"role": "assistant", **message}}
    return {"id": f"r{turn}", "model": "gpt-5.5", "choices": [choice]}


@pytest.fixture
def mock():
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            length = int(self.headers["content-length"])
            requests.append(json.loads(self.rfile.read(length)))
            body = json.dumps(answer(self.path, len(requests))).encode()
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    yield {"base_url": address, "api_key": "made-up"}, requests
    server.shutdown()


@pytest.fixture
def recipes(root):
    page = (root / "docs/live.md").read_text("utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)  # noqa: S102
    return names


def assert_keeps_the_cache(requests, slack=0):
    assert len(requests) == TURNS
    checker = tcompact.Compactor()
    for request in requests:
        assert checker.count(request) <= 32_000 + slack
        assert not any(finding.is_error for finding in checker.check(request))
        assert TASK in json.dumps(request["messages"][0])
    sent = [[json.dumps(it) for it in request["messages"]] for request in requests]
    cuts = sum(now[: len(last)] != last for last, now in pairwise(sent))
    assert 2 <= cuts <= 6
    # The newest output always arrives whole.
    for turn, messages in enumerate(sent[1:], 1):
        assert json.dumps(read_part(turn)) in messages[-1]


@pytest.mark.parametrize("keeps_objects", [True, False])
def test_the_openai_sdk(mock, recipes, keeps_objects):
    endpoint, requests = mock
    client = OpenAI(**endpoint)
    tools = [
        {"type": "function", "function": {"name": "read_part", "parameters": SCHEMA}}
    ]
    messages = [{"role": "user", "content": TASK}]
    while True:
        response = recipes["ask_openai"](
            client, model="gpt-5.5", messages=messages, tools=tools
        )
        message = response.choices[0].message
        if not message.tool_calls:
            break
        call = message.tool_calls[0]
        output = read_part(**json.loads(call.function.arguments))
        messages.append(message if keeps_objects else message.to_dict())
        messages.append({"role": "tool", "tool_call_id": call.id, "content": output})
    assert_keeps_the_cache(requests)


def test_the_anthropic_sdk(mock, recipes):
    endpoint, requests = mock
    client = Anthropic(**endpoint)
    tools = [{"name": "read_part", "input_schema": SCHEMA}]
    messages = [{"role": "user", "content": TASK}]
    while True:
        response = recipes["ask_claude"](
            client,
            model="claude-sonnet-4-6",
            max_tokens=999,
            messages=messages,
            tools=tools,
        )
        call = response.content[-1]
        if call.type != "tool_use":
            break
        result = {"type": "tool_result", "tool_use_id": call.id}
        messages.append({"role": "assistant", "content": response.content})
        messages.append(
            {"role": "user", "content": [result | {"content": read_part(**call.input)}]}
        )
    assert_keeps_the_cache(requests)
    assert all(
        request["cache_control"] == {"type": "ephemeral"} for request in requests
    )
    # Reasoning is signed over the request that it answers, so it stays only until the next cut.
    for last, now in pairwise(request["messages"] for request in requests):
        is_cut = now[: len(last)] != last
        assert (now[-2]["content"][0]["type"] == "thinking") != is_cut


def test_a_langchain_agent(mock, recipes):
    endpoint, requests = mock
    model = ChatOpenAI(model="gpt-5.5", use_responses_api=False, **endpoint)
    agent = create_agent(model, [read_part], middleware=[recipes["compacted"]])
    state = agent.invoke({"messages": [TASK]}, {"recursion_limit": 3 * TURNS})
    assert len(state["messages"]) == 2 * TURNS
    assert_keeps_the_cache(requests, slack=100)
