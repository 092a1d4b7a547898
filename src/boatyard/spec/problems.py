"""What is wrong with a spec, and where."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    path: tuple[str | int, ...]
    """Keys as the user writes them, from the top of the document."""
    message: str
    suggestion: str
