"""Compacts Parquet that pyarrow and datasets wrote, and reads it back with them."""

import datetime
import decimal
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.parquet import encryption

BINARY, SAMPLE = sys.argv[1], Path(sys.argv[2], "parquet/derived__swe-gym.parquet")
SCRATCH = tempfile.TemporaryDirectory()
INPUT, OUTPUT = (
    str(Path(SCRATCH.name, name)) for name in ("in.parquet", "out.parquet")
)


def compact(*flags: str, path: str = INPUT) -> subprocess.CompletedProcess[str]:
    Path(OUTPUT).unlink(missing_ok=True)
    command = [
        BINARY,
        "compact",
        path,
        "-o",
        OUTPUT,
        "-t25%",
        "-q",
        "--no-config",
        *flags,
    ]
    return subprocess.run(command, text=True, capture_output=True, check=False)


def check(name: str) -> None:
    """Only the messages of the input are changed, and datasets loads the result."""
    run = compact()
    assert run.returncode == 0, run.stderr
    before, after = pq.ParquetFile(INPUT), pq.ParquetFile(OUTPUT)
    assert before.schema.equals(after.schema), f"{before.schema}\n{after.schema}"
    assert before.schema_arrow.equals(after.schema_arrow, check_metadata=True)
    old, new = before.read(), after.read()
    others = [repr(table.drop_columns("messages").to_pylist()) for table in (old, new)]
    assert others[0] == others[1], others
    assert new["messages"].nbytes < old["messages"].nbytes / 2
    assert len(load()) == len(old)
    print(
        f"Parquet, {name}: {old['messages'].nbytes} -> {new['messages'].nbytes} bytes"
    )


def load() -> Any:
    return datasets.Dataset.from_parquet(
        OUTPUT, cache_dir=tempfile.mkdtemp(dir=SCRATCH.name)
    )


def refused(words: str) -> None:
    run = compact()
    assert run.returncode == 2 and words in run.stderr, run.stderr
    assert not Path(OUTPUT).exists()


class Keys(encryption.KmsClient):
    def wrap_key(self, key: bytes, _: str) -> str:
        return key.hex()


def main() -> None:
    table = pq.read_table(SAMPLE)
    rows = table["messages"].to_pylist()
    moment = datetime.datetime(2024, 5, 6, 7, 8, 9, tzinfo=datetime.UTC)
    columns = {
        "when": pa.array([moment, None, moment], pa.timestamp("ns", "Europe/Oslo")),
        "day": pa.array([moment.date(), None, None]),
        "price": pa.array([decimal.Decimal("-1.25"), None, decimal.Decimal(3)]),
        "reward": pa.array([float("nan"), -0.0, 0.1], pa.float32()),
        "large": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "picture": pa.array([{"bytes": b"\xff\x00", "path": None}, None, {}]),
        "kind": pa.array(["a", "b", "a"]).dictionary_encode(),
        "grid": pa.array([[[1, None], None, []], [], None]),
        "nothing": pa.nulls(3),
    }
    wide = pa.table({**dict(zip(table.column_names, table.columns)), **columns})
    wide = wide.replace_schema_metadata({"licence": "made up"})
    ways: dict[str, dict[str, Any]] = {
        "every type": {},
        "Spark's timestamps, gzip": {"flavor": "spark", "compression": "gzip"},
        "a group a row, Zstandard": {"row_group_size": 1, "compression": "zstd"},
        "version 2 pages, LZ4": {"data_page_version": "2.0", "compression": "lz4"},
    }
    for name, options in ways.items():
        pq.write_table(wide, INPUT, **options)
        check(name)
    pq.write_table(pa.table({"messages": [json.dumps(row) for row in rows]}), INPUT)
    check("a string of JSON")
    features = datasets.Features({"messages": datasets.List(datasets.Json())})
    datasets.Dataset.from_dict({"messages": rows}, features=features).to_parquet(INPUT)
    check("datasets' Json feature")

    lines = str(SAMPLE.parents[1] / "ms-swift/ms-swift__agent.jsonl")
    for path, count in ((str(SAMPLE), 3), (lines, 2)):
        assert compact("--to=openai", path=path).returncode == 0
        assert [row["messages"][-1]["role"] for row in load()] == ["assistant"] * count

    Path(INPUT).write_bytes(SAMPLE.read_bytes()[:-100])
    refused("cut short")
    pq.write_table(wide.drop_columns("messages"), INPUT)
    refused("no column of messages")
    for is_footer_plain in (False, True):
        settings = encryption.EncryptionConfiguration(
            footer_key="a", uniform_encryption=True, plaintext_footer=is_footer_plain
        )
        factory = encryption.CryptoFactory(lambda _: Keys())
        properties = factory.file_encryption_properties(
            encryption.KmsConnectionConfig(), settings
        )
        with pq.ParquetWriter(
            INPUT, table.schema, encryption_properties=properties
        ) as writer:
            writer.write_table(table)
        refused("decrypt it")
    print("Parquet that is cut off, has no messages or is encrypted is refused")


main()
