"""Compacts a column of JSON transcripts in a Spark DataFrame, with the Python module.

    spark-submit spark_dataframe.py INPUT OUTPUT TARGET

INPUT has one transcript a line. OUTPUT is Parquet, with each transcript and its report.
The executors need the tcompact wheel installed.
"""

import json
import sys

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import udf

import tcompact


def compacted(
    frame: DataFrame, column: str, compactor: tcompact.Compactor
) -> DataFrame:
    """`frame` with its `column` compacted, and a column of reports."""

    def compact(row: str) -> tuple[str, str]:
        result = compactor.compact(row)
        return result.output, json.dumps(result.report)

    # Or Spark may call it once for each field that is used.
    function = udf(compact, "output string, report string").asNondeterministic()
    frame = frame.withColumn("_result", function(column))
    result = frame["_result"]
    columns = {column: result["output"], "report": result["report"]}
    return frame.withColumns(columns).drop("_result")


def main(source: str, output: str, target: str) -> None:
    compactor = tcompact.Compactor(target=target)
    with SparkSession.builder.appName("tcompact").getOrCreate() as spark:
        compacted(spark.read.text(source), "value", compactor).write.parquet(output)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
