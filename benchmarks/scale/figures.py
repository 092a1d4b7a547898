"""Prints figures as they come, and remembers which missed their targets."""

import contextlib
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass
class Figures:
    missed: list[str] = field(default_factory=list)

    def show(self, what: str, figure: float, unit: str, remark: str = "") -> None:
        digits = 0 if figure >= 100 else 2
        print(f"{what:48}{figure:9.{digits}f} {unit:7}{remark}".rstrip(), flush=True)

    def judge(self, what: str, figure: float, unit: str, most: float) -> None:
        is_missed = figure > most
        self.missed += [what] * is_missed
        self.show(what, figure, unit, f"target {most:g}{', MISSED' * is_missed}")

    @contextlib.contextmanager
    def attempting(self, what: str) -> Iterator[None]:
        """Work that fails counts as a miss, and the rest of a long run goes on."""
        try:
            yield
        except Exception:
            traceback.print_exc()
            self.missed.append(f"{what}, which did not finish")
