"""Runs the scale benchmarks, and exits non-zero if one misses its target."""

import argparse
import contextlib
import sys

from benchmarks.scale import creating, idling, upgrading
from benchmarks.scale.figures import Figures
from benchmarks.scale.stack import running

ROWS = ("create", "idle", "upgrade")
SMALLEST, SHORTEST_INTERVAL = 10, 45


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    option = parser.add_argument
    option("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; by default all")
    option("--size", type=int, default=1000, help="clusters or nodes, to compare with a tenth")
    option("--turns", type=int, default=3, help="how often to run at that size, for the median")
    option("--interval", type=int, default=300, help="seconds between two health checks")
    option("--max-unavailable", help="nodes to upgrade at once, such as 10; by default one")
    given = parser.parse_args()
    if unknown := set(given.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(ROWS)}")
    if given.size < SMALLEST or given.turns < 1 or given.interval < SHORTEST_INTERVAL:
        parser.error(f"the least are --size {SMALLEST} --turns 1 --interval {SHORTEST_INTERVAL}")
    return given


def measure(figures: Figures, given: argparse.Namespace) -> None:
    rows = given.rows or ROWS
    of_a_fleet = " and ".join(row for row in ("create", "idle") if row in rows)
    with figures.attempting(of_a_fleet), contextlib.ExitStack() as keeper:
        if "create" in rows:
            fleet = creating.measure(figures, given.size, given.turns, given.interval, keeper)
        elif "idle" in rows:
            fleet = keeper.enter_context(running(given.interval))
            creating.create_many(fleet, given.size)
        if "idle" in rows:
            idling.measure(figures, fleet)
    if "upgrade" in rows:
        with figures.attempting("upgrade"):
            pace = given.max_unavailable
            upgrading.measure(figures, given.size, given.turns, given.interval, pace)


def main() -> None:
    figures = Figures()
    measure(figures, parse())
    sys.exit(f"Missed: {'; '.join(map(str.strip, figures.missed))}." if figures.missed else 0)


if __name__ == "__main__":
    main()
