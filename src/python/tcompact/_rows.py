"""A row as the engine's JSON, and that JSON as a row of the same type."""

import json
from typing import Any

from ._native import HELD, to_json
from ._results import Result

# As when the arguments of a call are written as a string.
QUOTED_HELD = HELD.encode() + b"\\"
HELD_IN_TEXT = (
    f"a value that JSON cannot hold was written into a text as {HELD}; "
    "make it a string first"
)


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
            if any(map(_is_of_an_sdk, self.held)):
                self.json, self.held = to_json(_as_sent(row))

    def result(self, output: bytes | None, report: str) -> Result[Any]:
        """The result of an output that is None if nothing changed."""
        if output is None:
            return Result(self.row, json.loads(report))
        return Result(self._decode(output), self._report(output, report))

    def result_of_lines(self, output: bytes | None, report: str) -> Result[list[Any]]:
        """The result of an output with a row a line."""
        lines = output or b""
        rows = [self._decode(line) for line in lines.split(b"\n") if line]
        return Result(rows, self._report(lines, report))

    def _report(self, output: bytes, report: str) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(report)
        if self.held and QUOTED_HELD in output:
            fields["warnings"].append(HELD_IN_TEXT)
        return fields

    def _decode(self, output: bytes) -> Any:
        if isinstance(self.row, str):
            return output.decode("utf-8", "surrogatepass")
        if isinstance(self.row, (bytes, bytearray)):
            return bytearray(output) if isinstance(self.row, bytearray) else output
        return json.loads(output, object_hook=self._restore if self.held else None)

    def _restore(self, fields: dict[str, Any]) -> object:
        index = fields.get(HELD)
        if type(index) is int and len(fields) == 1 and 0 <= index < len(self.held):
            return self.held[index]
        return fields


def _is_of_an_sdk(value: object) -> bool:
    """Whether it is a message or a block as the OpenAI or Anthropic SDK returns it."""
    return hasattr(value, "model_dump") and hasattr(value, "to_dict")


def _as_sent(value: Any) -> object:
    """The value with each such object as the dict that its SDK would send."""
    if isinstance(value, dict):
        return {key: _as_sent(member) for key, member in value.items()}
    if isinstance(value, (list, tuple)):
        return [_as_sent(element) for element in value]
    if _is_of_an_sdk(value):
        unsent = getattr(value, "__api_exclude__", None)
        return value.model_dump(
            mode="json", by_alias=True, exclude_unset=True, exclude=unsent
        )
    return value
