"""`make chaos`: rounds until enough faults have landed, or a check fails."""

import argparse
import itertools
import random
import shutil
import signal
import sys
import tempfile
import traceback
from pathlib import Path

from tests.chaos import stories
from tests.chaos.grounds import GROUNDS
from tests.chaos.lane import Lane
from tests.chaos.rig import Rig
from tests.chaos.rounds import Tally, play
from tests.support.isolation import isolate


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--on", choices=GROUNDS, default="memory")
    parser.add_argument("--faults", type=int, default=200, help="at least; a round is finished")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--only", nargs="+", choices=stories.CHAPTERS, help="these chapters")
    asked = parser.parse_args()
    isolate()
    ground, tally = GROUNDS[asked.on], Tally()
    chapters = stories.chapters_on(asked.on)
    chapters = [each for each in chapters if not asked.only or each.__name__ in asked.only]
    folder = Path(tempfile.mkdtemp(prefix=f"boatyard-chaos-{asked.seed}-"))
    print(f"Seed {asked.seed}, on {asked.on}, in {folder}", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Rig(folder) as rig:
            ground.prepare(rig)
            for number in itertools.count(1):
                names = [f"round{number:03}{letter}" for letter in "abcdefgh"[: ground.lanes]]
                random.Random(f"{asked.seed} {number}").shuffle(chapters)
                play(rig, [Lane(rig, ground, name, asked.seed) for name in names], chapters, tally)
                rig.tell(f"Round {number} is over, with {tally.faults.total()} faults so far.")
                if tally.complaints or tally.faults.total() >= asked.faults:
                    break
    except (Exception, KeyboardInterrupt):
        tally.complaints.append(traceback.format_exc())
    return conclude(tally, folder, f"make chaos ON={asked.on} SEED={asked.seed}")


def conclude(tally, folder, command):
    print(f"\n{tally.table()}\n")
    if not tally.complaints:
        shutil.rmtree(folder)
        print("Every check held.")
        return 0
    print(*tally.complaints, f"FAILED. The logs are in {folder}. Again: {command}", sep="\n")
    return 1


if __name__ == "__main__":
    sys.exit(main())
