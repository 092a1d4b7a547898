"""A real PostgreSQL on loopback, whoever runs the tests."""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from boatyard.processes.listening import LOOPBACK, free_ports
from tests.support import programs
from tests.support.waiting import until

USER = "boatyard"
SETTINGS = {"listen_addresses": LOOPBACK, "unix_socket_directories": "", "fsync": "off"}


class Postgres:
    def __init__(self, port, password):
        self.port, self.password = port, password
        self._numbers = itertools.count(1)
        self.server = self.spawn = self.log = None

    def start(self):
        self.server = self.spawn()
        until(lambda: self.server.poll() is not None or self.answers(), "PostgreSQL")
        assert self.server.poll() is None, self.log.read_text()

    def kill(self):
        """With its backends, which would otherwise go on serving."""
        main = psutil.Process(self.server.pid)
        main.suspend()
        backends = main.children()
        for process in (*backends, main):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.server.wait()

    def url(self, database):
        return f"postgresql://{USER}:{self.password}@{LOOPBACK}:{self.port}/{database}"

    def new_database(self):
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as link:
            link.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def answers(self):
        try:
            psycopg.connect(self.url("postgres"), connect_timeout=10).close()
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def running_postgres():
    prefix = programs.postgresql().folder.parent
    postgres = Postgres(free_ports(1)[0], secrets.token_hex(12))
    root = os.geteuid() == 0
    # Root's own TMPDIR may be closed to other users.
    with tempfile.TemporaryDirectory(prefix="pg-", dir="/tmp" if root else None) as name:
        folder = Path(name)
        data, password, log = folder / "data", folder / "password", folder / "log"
        password.write_text(postgres.password)
        how = {"cwd": folder, "env": {"PATH": os.defpath, "TZ": "UTC"}, "stdin": subprocess.DEVNULL}
        if root:
            prefix, identity = _hand_to_nobody(prefix, folder)
            how |= identity
        initdb = [prefix / "bin/initdb", data, f"--username={USER}", f"--pwfile={password}"]
        initdb += ["--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"]
        made = subprocess.run(initdb, capture_output=True, text=True, **how)
        assert made.returncode == 0, made.stderr
        argv = [prefix / "bin/postgres", "-D", data, "-p", str(postgres.port)]
        argv += [f"--{setting}={value}" for setting, value in SETTINGS.items()]
        with log.open("w") as output:
            postgres.log = log
            postgres.spawn = lambda: subprocess.Popen(argv, stderr=output, **how)
            try:
                postgres.start()
                yield postgres
            finally:
                if postgres.server:
                    # Its fast shutdown, which does not wait for clients to leave.
                    postgres.server.send_signal(signal.SIGINT)
                    postgres.server.wait()


def _hand_to_nobody(prefix, folder):
    """PostgreSQL refuses to run as root, and nobody else can read root's cache."""
    nobody, copy = pwd.getpwnam("nobody"), folder / "copy"
    for path in (folder, *folder.iterdir()):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    unused = shutil.ignore_patterns("include", "doc", "man", "terminfo", "*.a")
    shutil.copytree(prefix, copy, symlinks=True, ignore=unused, copy_function=_link_or_copy)
    for inner, _, _ in os.walk(copy):
        Path(inner).chmod(0o755)
    # The paths of share and lib are compiled in. Slashes keep the new one at the same length.
    old = bytes(prefix)
    new = bytes(copy).ljust(len(old), b"/")
    assert len(new) == len(old)
    for program in (copy / "bin/initdb", copy / "bin/postgres"):
        moved = program.read_bytes().replace(old, new)
        program.unlink()
        program.write_bytes(moved)
        program.chmod(0o755)
    return copy, {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _link_or_copy(source, target):
    if Path(source).stat().st_mode & 0o004:
        try:
            return os.link(source, target)
        except OSError:
            pass
    shutil.copyfile(source, target)
    return Path(target).chmod(0o755)
