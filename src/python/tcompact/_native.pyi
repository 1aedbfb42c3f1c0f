from collections.abc import Callable
from os import PathLike
from typing import NoReturn, TypeAlias, final

from typing_extensions import Self

__all__ = [
    "HELD",
    "VERSION",
    "Engine",
    "Pending",
    "Workers",
    "main",
    "recall",
    "recall_tool_schema",
    "resolve_settings",
    "to_json",
]

# The output, unless it is the input, and the report as JSON.
_Outcome: TypeAlias = tuple[bytes | None, str]

VERSION: str
HELD: str

@final
class Engine:
    def __new__(
        cls,
        settings: str,
        force: bool,
        format: str | None,
        messages_path: str | None,
        summarizer: Callable[[str, int], str] | None,
    ) -> Self: ...
    def config_hash(self) -> str: ...
    def compact(self, row: bytes) -> _Outcome: ...
    def workers(self, jobs: int) -> Workers: ...
    def submit(self, workers: Workers, row: bytes) -> Pending: ...
    def to_rows(self, row: bytes, split: bool, tools_as_string: bool) -> _Outcome: ...
    def count(self, row: bytes) -> int: ...
    def check(self, row: bytes) -> str: ...

@final
class Workers:
    def threads(self) -> int: ...
    def cancel(self) -> None: ...

@final
class Pending:
    def wait(self) -> _Outcome: ...

def recall(
    original: bytes, compacted: bytes | None, arguments: str, max_tokens: int
) -> str: ...
def recall_tool_schema() -> str: ...
def resolve_settings(path: str | PathLike[str] | None, settings: str) -> str: ...
def to_json(value: object) -> tuple[bytes, list[object]]: ...
def main() -> NoReturn: ...
