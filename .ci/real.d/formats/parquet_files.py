"""Compacts Parquet that pyarrow, polars, DuckDB and datasets wrote, and reads it back with them."""

import datetime
import decimal
import json
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import datasets
import duckdb
import polars as pl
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


def others_by_pyarrow(path: str, names: list[str]) -> Any:
    table = pq.read_table(path).select(names)
    orders = [
        column.chunk(0).dictionary.to_pylist()
        for column in table.columns
        if pa.types.is_dictionary(column.type) and column.type.ordered
    ]
    return table.schema.types, repr(table.to_pylist()), orders


def others_by_polars(path: str, names: list[str]) -> Any:
    frame = pl.read_parquet(path).select(names)
    return frame.schema, repr(frame.to_dicts())


def others_by_duckdb(path: str, names: list[str]) -> Any:
    rows = duckdb.read_parquet(path)
    duckdb.sql("select count(messages) from rows").fetchall()
    rows = rows.select(*map(duckdb.ColumnExpression, names))
    return [str(it) for it in rows.types], repr(rows.fetchall())


READERS: dict[str, Callable[[str, list[str]], Any]] = {
    "pyarrow": others_by_pyarrow,
    "polars": others_by_polars,
    "DuckDB": others_by_duckdb,
}


def check_with_all_readers(writer: str) -> None:
    """Each reader finds the input's other columns in each kind of output."""
    names = [it for it in pq.read_schema(INPUT).names if it not in ("id", "messages")]
    for way in ("copy", "in place", "converted"):
        if way == "in place":
            shutil.copy(INPUT, OUTPUT)
            command = [BINARY, "compact", OUTPUT, "--in-place", "-t25%", "--no-config"]
            run = subprocess.run(command, text=True, capture_output=True, check=False)
        else:
            run = compact(
                *([] if way == "copy" else ["--to=openai", "--keep-field=all"])
            )
        assert run.returncode == 0, run.stderr
        assert Path(OUTPUT).read_bytes() != Path(INPUT).read_bytes()
        for reader, read in READERS.items():
            before, after = read(INPUT, names), read(OUTPUT, names)
            assert before == after, f"{writer}, {way}, {reader}:\n{before}\n{after}"
    print(f"Parquet from {writer}: {len(names)} columns are equal in 3 outputs")


def from_pyarrow(wide: pa.Table) -> None:
    levels = pa.DictionaryArray.from_arrays(
        pa.array([2, None, 0], pa.int8()), ["low", "unused", "high"], ordered=True
    )
    documents = pa.array(["null", None, '{\n "a": 1\n}'], pa.json_())
    columns = {
        "rank": pa.array([1, 2, 0]),
        "half": pa.array([0.75, None, -2.5], pa.float32()).cast(pa.float16()),
        "time": pa.array([datetime.time(7, 8, 9, 10), None, datetime.time()]),
        "took": pa.array([1500, None, 0], pa.duration("ms")),
        "key": pa.array([uuid.UUID(int=7).bytes, None, bytes(16)], pa.uuid()),
        "level": levels,
        "levels": pa.ListArray.from_arrays([0, 2, 2, 3], levels),
        "documents": pa.ListArray.from_arrays([0, 3, 3, 3], documents),
        "pair": pa.array([[1, 2], [3, 4], [5, None]], pa.list_(pa.int16(), 2)),
        "scores": pa.array(
            [[("a", 1.5)], [], None], pa.map_(pa.string(), pa.float64())
        ),
    }
    table = wide
    for name, column in columns.items():
        table = table.append_column(name, column)
    sorting = (pq.SortingColumn(0),)
    table = table.select(["rank", *(it for it in table.column_names if it != "rank")])
    pq.write_table(table, INPUT, row_group_size=2, sorting_columns=sorting)
    check_with_all_readers("pyarrow")
    assert compact().returncode == 0
    about = pq.read_metadata(OUTPUT)
    groups = [about.row_group(it) for it in range(about.num_row_groups)]
    assert [(it.num_rows, it.sorting_columns) for it in groups] == [
        (2, sorting),
        (1, sorting),
    ]

    messages = wide["messages"].slice(0, 1).combine_chunks()
    fixed = pa.FixedSizeListArray.from_arrays(
        messages.values[: len(messages[0])], len(messages[0])
    )
    pq.write_table(pa.table({"messages": fixed, "pair": columns["pair"][:1]}), INPUT)
    check_with_all_readers("pyarrow, with messages in a fixed-size list")


def from_polars(moment: datetime.datetime) -> None:
    pl.read_parquet(SAMPLE).select("messages").with_columns(
        level=pl.Series(["high", None, "low"], dtype=pl.Enum(["low", "mid", "high"])),
        kind=pl.Series(["b", "a", "b"], dtype=pl.Categorical),
        price=pl.Series([decimal.Decimal("0.75"), None, decimal.Decimal(-3)]),
        when=pl.Series([moment, None, moment]).dt.convert_time_zone("Asia/Tokyo"),
        day=pl.Series([moment.date(), None, None]),
        took=pl.Series([datetime.timedelta(seconds=1.5), None, None]),
        pair=pl.Series([[1, 2], [3, 4], [5, 6]], dtype=pl.Array(pl.UInt8, 2)),
        info=pl.Series(
            [{"reward": 0.5, "blob": b"\xff"}, None, {"reward": None, "blob": b""}]
        ),
    ).write_parquet(INPUT)
    check_with_all_readers("polars")


def from_duckdb() -> None:
    duckdb.read_parquet(str(SAMPLE)).select("""
        messages, 0.75::decimal(3, 2) as small, -1.5::decimal(38, 9) as large,
        date '2024-05-06' as day, time '07:08:09.5' as hour, uuid() as key,
        timestamptz '2024-05-06 07:08:09+02' as moment,
        'b'::enum('b', 'a') as kind, map {1: [2.5, null]} as scores,
        {'reward': 0.75, 'note': 'null'::json, 'none': null::json} as info,
        '{"a": 1}'::json as document, 18446744073709551615::ubigint as most
    """).write_parquet(INPUT)
    check_with_all_readers("DuckDB")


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
    from_pyarrow(wide)
    from_polars(moment)
    from_duckdb()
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
