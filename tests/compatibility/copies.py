"""The checked-in copies of each version's surface. Run this to write those of the current one."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from boatyard import __version__
from tests.compatibility import breaks, surface

VERSIONS = Path(__file__).with_name("versions")
CURRENT = VERSIONS / __version__


@dataclass(frozen=True)
class Copy:
    name: str
    describe: Callable
    compare: Callable

    def today(self):
        return json.loads(json.dumps(self.describe()))

    def stored(self, version):
        return json.loads((version / self.name).read_text())

    def breaks(self):
        today, copied = self.today(), sorted(VERSIONS.glob(f"*/{self.name}"))
        return [
            f"{path.parent.name}/{self.name}: {found}"
            for path in copied
            for found in self.compare(self.stored(path.parent), today)
        ]


COPIES = (
    Copy("spec-schema.json", surface.spec_schema, breaks.in_schema),
    Copy("credentials.json", surface.credentials, breaks.in_payloads),
    Copy("openapi.json", surface.openapi, breaks.in_openapi),
    Copy("commands.json", surface.commands, breaks.in_tree),
    Copy("python.json", surface.python_names, breaks.in_tree),
    Copy("temporal.json", surface.temporal, breaks.in_payloads),
)


def main():
    if found := [each for copy in COPIES for each in copy.breaks()]:
        sys.exit("\n".join([*found, "These break the copies, so none was written."]))
    CURRENT.mkdir(parents=True, exist_ok=True)
    for copy in COPIES:
        (CURRENT / copy.name).write_text(json.dumps(copy.today(), indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
