"""Where an installation keeps its files."""

import contextlib
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote

import platformdirs

# Longer than any step may take.
SCRATCH_SECONDS = 6 * 3600
MASTER_KEY_FILE, SHORTEST_KEY = "master.key", 32


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def current(cls) -> Self:
        chosen = os.environ.get("BOATYARD_HOME") or platformdirs.user_data_dir("boatyard")
        return cls(Path(chosen).expanduser().resolve())

    def folder(self, *parts: str) -> Path:
        """A folder inside the home, made on demand and closed to other users."""
        folder = self.path
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for part in parts:
            folder /= part
            folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    def log(self, name: str) -> Path:
        return self.folder("logs") / f"{name}.log"

    def scratch(self) -> "tempfile.TemporaryDirectory[str]":
        """Also clears away what killed processes left, which can be whole plain snapshots."""
        folder = self.folder("scratch")
        for left in folder.iterdir():
            with contextlib.suppress(OSError):
                if time.time() - left.stat().st_mtime > SCRATCH_SECONDS:
                    shutil.rmtree(left)
        return tempfile.TemporaryDirectory(dir=folder)

    @property
    def token(self) -> str:
        return os.environ.get("BOATYARD_TOKEN", "").strip() or self._random("token")

    @property
    def master_key(self) -> str:
        """Makes one if there is none, so start-up first sees that no database needs a lost one."""
        return self.given_master_key or self._random(MASTER_KEY_FILE)

    @property
    def given_master_key(self) -> str:
        return os.environ.get("BOATYARD_MASTER_KEY", "").strip()

    def master_keys(self) -> list[str]:
        """The master key and then earlier ones, or none at all. It makes nothing."""
        previous = [os.environ.get("BOATYARD_PREVIOUS_MASTER_KEY", "").strip()]
        if self.given_master_key:
            return [self.given_master_key, *filter(None, previous)]
        if not (own := self.path / MASTER_KEY_FILE).exists():
            return []
        # The newest is read first: a rotation keeps the old key before it writes the new one.
        newest, kept = _key_in(own), self.path.glob(f"{MASTER_KEY_FILE}.{'[0-9a-f]' * 16}")
        return [newest, *filter(None, previous), *map(_key_in, sorted(kept))]

    @property
    def has_database(self) -> bool:
        """Or names one, which may yet be empty."""
        given = os.environ.get("BOATYARD_DATABASE_URL", "").strip()
        return bool(given) or (self.path / "boatyard.db").exists()

    @property
    def id(self) -> str:
        """Equal in two processes only if they share this folder."""
        return self._random("id")

    @property
    def database_url(self) -> str:
        given = os.environ.get("BOATYARD_DATABASE_URL", "").strip()
        return given or f"sqlite:///{quote(str(self.folder()))}/boatyard.db"

    def _random(self, name: str) -> str:
        path = self.path / name
        if not path.exists():
            write_private(self.folder() / name, secrets.token_urlsafe(32), replace=False)
        return path.read_text().strip()


def _key_in(file: Path) -> str:
    return file.read_text(errors="surrogateescape").strip()


def cache_folder() -> Path:
    return Path(os.environ.get("BOATYARD_CACHE") or platformdirs.user_cache_dir("boatyard"))


@contextlib.contextmanager
def unnamed_file(data: bytes) -> Iterator[str]:
    """A path for a library that reads keys only from files. A killed process leaves nothing."""
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield f"/dev/fd/{file.fileno()}"


def write_private(path: Path, text: str, *, replace: bool = True) -> None:
    """Write a whole file or none of it, for its owner alone. Without `replace`, the first wins."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        if replace:
            draft.replace(path)
        else:
            os.link(draft, path)
    except FileExistsError:
        pass
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
