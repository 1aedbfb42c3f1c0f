"""Shrinks LLM transcripts to a token budget, in the format they came in.

>>> compactor = Compactor(target="16k")
>>> result = compactor.compact([{"role": "user", "content": "Hello"}])
>>> result.report["status"]
'unchanged'
"""

from ._compactor import Compactor
from ._native import VERSION
from ._recall import recall, recall_tool_schema
from ._results import Finding, Result

__all__ = ["Compactor", "Finding", "Result", "recall", "recall_tool_schema"]
__version__ = VERSION
