"""Where a process serves its metrics and its health."""

import re
from dataclasses import dataclass
from typing import Self

from boatyard.errors import BadInput

SETTING = "BOATYARD_METRICS_ADDRESS"
FORM = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]{1,5})", re.ASCII)


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        if not text or not text.strip():
            return None
        found = FORM.fullmatch(text.strip())
        if not found or not 0 < int(found[3]) < 65536:
            raise BadInput(
                f"--metrics-address or {SETTING} is {text!r}. Write HOST:PORT, such as "
                "127.0.0.1:9440 or 0.0.0.0:9440."
            )
        return cls(found[1] or found[2], int(found[3]))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
