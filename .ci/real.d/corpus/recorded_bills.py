"""Compares `simulate` with no policy to the usage that real sessions recorded.

Each session is taken up to its first compaction. Its records are read here, and
priced by the Python package genai-prices, without any of tcompact's code.

Usage: recorded_bills.py TCOMPACT CORPUS
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from genai_prices import Usage, calc_price

Json = dict[str, Any]
Request = tuple[str, str, Usage]


def before_compaction(path: Path) -> list[Json]:
    records = []
    for line in path.read_text("utf-8").split("\n"):
        try:
            record = json.loads(line)
        except ValueError:
            continue
        is_boundary = record.get("subtype") == "compact_boundary"
        if is_boundary or record.get("isCompactSummary"):
            break
        if record.get("type") == "compacted":
            break
        records.append(record)
    return records


def claude_code(records: list[Json]) -> Iterator[Request]:
    """The requests on the branch that ends in the last response."""
    responses = [record for record in records if record.get("type") == "assistant"]
    main = [record for record in responses if not record.get("isSidechain")]
    by_id = {record["uuid"]: record for record in records if "uuid" in record}
    on_branch = set()
    record = (main or responses)[-1] if responses else None
    while record:
        if record["type"] == "assistant":
            on_branch.add(record["message"]["id"])
        record = by_id.pop(record["parentUuid"], None)
    # A response is several records, and the last has its final usage.
    last = {record["message"]["id"]: record for record in responses}
    for name, record in last.items():
        usage, model = record["message"]["usage"], record["message"]["model"]
        if name not in on_branch or model == "<synthetic>":
            continue
        read = usage.get("cache_read_input_tokens") or 0
        written = usage.get("cache_creation_input_tokens") or 0
        lifetimes = usage.get("cache_creation") or {}
        for_an_hour = min(written, lifetimes.get("ephemeral_1h_input_tokens", 0))
        billed = Usage(
            input_tokens=usage["input_tokens"] + read + written,
            cache_read_tokens=read,
            cache_write_tokens=written,
            cache_write_1h_tokens=for_an_hour,
            output_tokens=usage["output_tokens"],
        )
        yield model, record["timestamp"], billed


def codex(records: list[Json]) -> Iterator[Request]:
    model, total = "", None
    for record in records:
        payload = record.get("payload", {})
        if record.get("type") == "turn_context":
            model = payload["model"]
        info = payload.get("info") if payload.get("type") == "token_count" else None
        if info and info["total_token_usage"] != total:
            total, usage = info["total_token_usage"], info["last_token_usage"]
            billed = Usage(
                input_tokens=usage["input_tokens"],
                cache_read_tokens=usage["cached_input_tokens"],
                output_tokens=usage["output_tokens"],
            )
            yield model, record["timestamp"], billed


def cost_of(request: Request) -> float:
    model, time, usage = request
    moment = datetime.fromisoformat(time)
    price = calc_price(usage, model.split("/")[-1], genai_request_timestamp=moment)
    return float(price.total_price)


def simulated(records: list[Json]) -> Json:
    session = "".join(json.dumps(record) + "\n" for record in records)
    command = [sys.argv[1], "simulate", "--target=1m", "--json", "--no-config"]
    run = subprocess.run(
        command, input=session, capture_output=True, text=True, check=True
    )
    none: Json = json.loads(run.stdout.splitlines()[0])
    return none


def main() -> None:
    errors = []
    for agent, read in [("claude-code", claude_code), ("codex", codex)]:
        for path in sorted(Path(sys.argv[2], agent).iterdir()):
            records = before_compaction(path)
            requests = [request for request in read(records) if request[2].input_tokens]
            if not requests:
                continue
            none = simulated(records)
            tokens = sum(usage.input_tokens or 0 for *_, usage in requests)
            of_tokens = none["input_tokens"] / tokens - 1
            of_cost = none["cost"] / sum(map(cost_of, requests)) - 1
            errors.append((of_tokens, of_cost))
            counts = f"{none['requests']:4} of {len(requests):4} requests"
            print(
                f"{path.name:40} {counts}, input {of_tokens:+7.1%}, cost {of_cost:+7.1%}"
            )
    close_input = sum(abs(tokens) <= 0.05 for tokens, _ in errors)
    close_cost = sum(abs(cost) <= 0.15 for _, cost in errors)
    print(
        f"of {len(errors)} sessions, input within 5%: {close_input}, cost within 15%: {close_cost}"
    )
    if min(close_input, close_cost) < 0.9 * len(errors):
        sys.exit("fewer than nine in ten")


if __name__ == "__main__":
    main()
