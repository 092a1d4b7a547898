"""Snapshots as plain files in a folder."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from boatyard.errors import BoatyardError, explain
from boatyard.ports import Stream

CHUNK = 1 << 20


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    async def probe(self) -> None:
        with self._errors():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=self.folder, buffering=0) as file:
                file.write(b"probe")

    async def put(self, key: str, content: Stream) -> str:
        target = self.folder / key
        # A fixed name, so that the next try clears away what a killed one left.
        partial = target.with_name(f".{target.name}.partial")
        with self._errors():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                partial.touch(mode=0o600)
                with partial.open("wb") as file:
                    async for chunk in content:
                        await asyncio.to_thread(file.write, chunk)
                    file.flush()
                    await asyncio.to_thread(os.fsync, file.fileno())
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
        return str(target)

    async def get(self, location: str) -> Stream:
        try:
            async for chunk in read_file(Path(location)):
                yield chunk
        except OSError as error:
            raise BoatyardError(f"The snapshot cannot be read: {explain(error)}") from None

    async def delete(self, location: str) -> None:
        with self._errors():
            Path(location).unlink(missing_ok=True)

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BoatyardError(
                f"The snapshot folder {self.folder} cannot be written. {explain(error)}"
            ) from None


async def read_file(path: Path) -> Stream:
    with path.open("rb") as file:
        while chunk := await asyncio.to_thread(file.read, CHUNK):
            yield chunk
