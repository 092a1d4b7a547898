"""How soon commands answer on a running stack, and what an idle worker and API weigh."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from boatyard.home import Home
from boatyard.processes.units import Units
from boatyard.worker.stack import GROUP

RUNS = 15
MOST_SECONDS = 0.4
MOST_MEGABYTES = 400
BOATYARD = str(Path(sys.executable).with_name("boatyard"))


def run(*argv: str) -> float:
    began = time.perf_counter()
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def median_seconds(*commands: list[str]) -> list[float]:
    """In turns, so that a busy moment slows each of them alike."""
    rounds = [[run(*argv) for argv in commands] for _ in range(RUNS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def measure(home: Home, spec: str) -> bool:
    run(BOATYARD, "up")
    run(BOATYARD, "init", "bench", "-f", spec)
    run(BOATYARD, "apply", "-f", spec)
    # Memory is read after real work, when everything has been imported.
    run(BOATYARD, "upgrade", "bench", "--to", "1.34")

    commands = [[BOATYARD, "--help"], [BOATYARD, "status", "bench"]]
    baseline, *medians = median_seconds([sys.executable, "-c", "import typer"], *commands)
    print(f"{'python, importing Typer':26}{baseline:7.3f} s   the baseline")
    met = []
    for command, seconds in zip(commands, medians, strict=True):
        met.append(seconds <= MOST_SECONDS)
        name = f"boatyard {command[1]}"
        print(f"{name:26}{seconds:7.3f} s   {seconds / baseline:.1f}x; target {MOST_SECONDS} s")
    runs = Units(home).runs(GROUP)
    processes = [process for name in ("worker", "api") if (process := runs[name].process)]
    megabytes = [psutil.Process(process.pid).memory_info().rss / 1e6 for process in processes]
    parts = " + ".join(f"{each:.0f}" for each in megabytes)
    print(
        f"{'idle worker and API':26}{sum(megabytes):7.0f} MB  {parts}; target {MOST_MEGABYTES} MB"
    )
    return all(met) and len(processes) == 2 and sum(megabytes) <= MOST_MEGABYTES


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in ("BOATYARD_URL", "BOATYARD_DATABASE_URL", "BOATYARD_PROJECT"):
            os.environ.pop(name, None)
        os.environ["BOATYARD_HOME"] = f"{folder}/home"
        try:
            met = measure(Home.current(), f"{folder}/bench.yaml")
        finally:
            run(BOATYARD, "down")
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
