"""A batch of `datasets`, which has a list for each column, as rows and back."""

from collections.abc import Mapping, Sequence
from typing import Any


def rows_of(batch: Mapping[str, Any]) -> list[dict[str, Any]]:
    columns = dict(batch)
    lengths = {_length(column) for column in columns.values()}
    # A single row whose only field is its messages has the shape of a batch.
    if None in lengths or len(lengths) > 1 or type(batch).__name__ == "LazyRow":
        raise TypeError(
            "a Compactor is called with a batch of columns; "
            "give map batched=True, or use compact for one row"
        )
    return [dict(zip(columns, values)) for values in zip(*columns.values())]


def columns_of(
    rows: Sequence[Mapping[str, Any]], batch: Mapping[str, Any]
) -> dict[str, list[Any]]:
    return {name: [row.get(name) for row in rows] for name in batch}


def _length(column: Any) -> int | None:
    is_column = hasattr(column, "__len__") and not isinstance(
        column, (str, bytes, Mapping)
    )
    return len(column) if is_column else None
