"""Installs one conda-forge package into the cache, printing `done total` bytes as it goes."""

import asyncio
import os
import shutil
import sys

import rattler
from filelock import FileLock

from boatyard.errors import explain
from boatyard.home import cache_folder
from boatyard.processes.programs import marker, prefix


class Reporter(rattler.InstallerReporter):
    def __init__(self, total: int) -> None:
        self.total = total
        self.done: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self.done[download_idx] = progress
        os.write(sys.stdout.fileno(), f"{sum(self.done.values())} {self.total}\n".encode())


async def install(requirement: str) -> None:
    cache = cache_folder()
    records = await rattler.solve(
        [os.environ.get("BOATYARD_CHANNEL") or "conda-forge"],
        [requirement],
        gateway=rattler.Gateway(cache_dir=cache / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    shutil.rmtree(prefix(requirement), ignore_errors=True)
    await rattler.install(
        records,
        prefix(requirement),
        cache_dir=cache / "packages",
        show_progress=False,
        reporter=Reporter(sum(record.size or 0 for record in records)),  # type: ignore[abstract]
    )
    marker(requirement).touch()


def main(requirement: str) -> None:
    try:
        with FileLock(f"{prefix(requirement)}.lock"):
            if not marker(requirement).exists():
                asyncio.run(install(requirement))
    except OSError as error:
        sys.exit(explain(error))
    except Exception as error:  # Rattler's errors share no base class.
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1])
