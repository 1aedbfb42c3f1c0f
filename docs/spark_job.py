"""Compacts a dataset on Spark, with one transcript a line.

    spark-submit spark_job.py INPUT OUTPUT [FLAGS OF tcompact compact...]

OUTPUT/rows and OUTPUT/reports each get a file for each partition. The executors need
tcompact on their PATH, or its path in the setting spark.tcompact.binary.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import IO

from pyspark import SparkContext, StorageLevel


def feed(rows: Iterable[bytes], pipe: IO[bytes]) -> None:
    # If tcompact stops early, its exit code says why.
    with contextlib.suppress(BrokenPipeError), pipe:
        pipe.writelines(row + b"\n" for row in rows)


def compact(
    command: list[str], partition: int, rows: Iterable[bytes]
) -> Iterator[tuple[str, bytes]]:
    """Pipes a partition through tcompact, and yields its rows and then its reports."""
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w+") as log:
        command = [*command, "--report", f"{folder}/report"]
        pipe = subprocess.PIPE
        child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log)
        assert child.stdin and child.stdout
        with ThreadPoolExecutor(1) as thread, child.stdout:
            fed = thread.submit(feed, rows, child.stdin)
            yield from (("rows", row.removesuffix(b"\n")) for row in child.stdout)
            fed.result()
        # 1 only says that a row is over budget or failed, which its report records.
        if child.wait() not in (0, 1):
            log.seek(0)
            raise RuntimeError(f"tcompact exited with {child.returncode}: {log.read()}")
        with open(f"{folder}/report", "rb") as reports:
            for line in reports:
                report = json.loads(line) | {"source": f"rows/part-{partition:05}"}
                yield "reports", json.dumps(report).encode()


def main(source: str, output: str, *flags: str) -> int:
    with SparkContext(appName="tcompact") as spark:
        binary = spark.getConf().get("spark.tcompact.binary", "tcompact")
        command = [binary, "compact", "--quiet", "--jobs", "1", *flags]
        rows = spark.textFile(source, use_unicode=False)
        results = rows.mapPartitionsWithIndex(partial(compact, command))
        results.persist(StorageLevel.DISK_ONLY)
        results.filter(lambda result: result[0] == "rows").values().saveAsTextFile(
            f"{output}/rows"
        )
        reports = results.filter(lambda result: result[0] == "reports").values()
        reports.saveAsTextFile(f"{output}/reports")
        statuses = reports.map(lambda line: json.loads(line)["status"]).countByValue()
    print(json.dumps(statuses))
    return int("over_budget" in statuses or "failed" in statuses)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
