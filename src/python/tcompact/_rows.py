"""A row as the engine's JSON, and that JSON as a row of the same type."""

import json
from typing import Any

from ._native import HELD, to_json
from ._results import Result


class Encoded:
    """A row, and what is needed to give its output the same type."""

    __slots__ = ("held", "json", "row")

    def __init__(self, row: object) -> None:
        self.row = row
        self.held: list[object] = []
        if isinstance(row, str):
            self.json = row.encode("utf-8", "surrogatepass")
        elif isinstance(row, (bytes, bytearray)):
            self.json = bytes(row)
        else:
            self.json, self.held = to_json(row)

    def result(self, output: bytes | None, report: str) -> Result[Any]:
        """The result of an output that is None if nothing changed."""
        row = self.row if output is None else self.decode(output)
        return Result(row, json.loads(report))

    def decode(self, output: bytes) -> Any:
        if isinstance(self.row, str):
            return output.decode("utf-8", "surrogatepass")
        if isinstance(self.row, (bytes, bytearray)):
            return bytearray(output) if isinstance(self.row, bytearray) else output
        return json.loads(output, object_hook=self.restore if self.held else None)

    def restore(self, fields: dict[str, Any]) -> object:
        index = fields.get(HELD)
        if type(index) is int and len(fields) == 1 and 0 <= index < len(self.held):
            return self.held[index]
        return fields
