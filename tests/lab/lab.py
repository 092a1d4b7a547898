"""Real hosts on this machine: systemd and sshd in containers, on a network with no way out."""

import re
import shutil
import sys
from pathlib import Path
from typing import IO, Self

from tests.lab import debian, release, root_image, settings
from tests.lab.cache import lab_folder
from tests.lab.host import Host
from tests.lab.layout import Layout, make_key
from tests.lab.lock import take_lock
from tests.lab.network import Network, free_range
from tests.lab.shell import LabError, run, wait_until
from tests.support.yard import Yard

MOST_HOSTS = 20
MIRROR_PORT = 8080


class Lab:
    """Another `Lab` of the same name, in any process, sees the same hosts."""

    user = root_image.USER

    def __init__(self, name: str = "test") -> None:
        # It becomes part of an interface's name, which has 15 characters.
        if not re.fullmatch(r"[a-z][a-z0-9]{0,10}", name):
            raise LabError(f"A lab's name is 1 to 11 small letters and digits, unlike {name!r}.")
        self.name = name
        self.folder = lab_folder() / "labs" / name
        self._layout = Layout(self.folder)
        self._lock: IO[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.down()

    @property
    def hosts(self) -> list[Host]:
        return [Host(self._layout, number) for number in self._layout.numbers]

    @property
    def private_key(self) -> Path:
        return self._layout.private_key

    @property
    def known_hosts(self) -> Path:
        return self.folder / "known_hosts"

    @property
    def yard(self) -> Path:
        return self._layout.yard

    @property
    def is_kept(self) -> bool:
        return self._layout.keeper.process is not None

    @property
    def network(self) -> Network:
        return self._layout.network

    @property
    def virtual_ip(self) -> str:
        return self.network.virtual_ip

    @property
    def release_folder(self) -> Path:
        return release.release_folder()

    @property
    def cni_manifest(self) -> str:
        return settings.cni_manifest()

    def up(self, count: int) -> Self:
        """Have at least this many hosts, first waiting for any other lab to end."""
        if not 1 <= count <= MOST_HOSTS:
            raise LabError(f"A lab has 1 to {MOST_HOSTS} hosts, not {count}.")
        if not self._is_ours():
            self._begin()
        for number in range(len(self.hosts) + 1, count + 1):
            host = Host(self._layout, number)
            host.install()
            with self.known_hosts.open("a") as file:
                file.write(f"{host.address} {host.host_key}\n")
        for host in self.hosts:
            host.power_on(wait=False)
        for host in self.hosts:
            host.wait_for_boot()
        return self

    def keep(self) -> None:
        """Let the lab, and its lock, outlive this process."""
        if self._lock:
            self._layout.keeper.start("sleep", "infinity", holding=[self._lock.fileno()])
            self._release()

    def down(self) -> bool:
        """Remove this lab and what crashed ones left. False if another process has the lock."""
        if keeper := self._layout.keeper.process:
            _remove(self._layout)
            keeper.kill()
            return True
        self._lock = self._lock or take_lock(self.name, wait=False)
        if not self._lock:
            return False
        try:
            self._sweep()
        finally:
            self._release()
        return True

    @property
    def mirror_url(self) -> str:
        return f"http://{self.network.gateway}:{MIRROR_PORT}"

    def serve_mirror(self, *, damaged: str = "") -> str:
        """Serve the release folder from the hub. Files of the `damaged` name get a wrong bit."""
        network, mirror = self.network, self._layout.mirror
        server = (sys.executable, "-m", "tests.lab.mirror", network.gateway, MIRROR_PORT)
        mirror.stop()
        mirror.start(*network.in_hub(*server, self.release_folder, damaged))
        listeners = network.in_hub("ss", "--no-header", "--listening", "--tcp")
        wait_until(lambda: run(*listeners), "the mirror to listen")
        return self.mirror_url

    def mirror_log(self) -> str:
        return self._layout.mirror.log.read_text()

    def close_port(self, port: int) -> None:
        """From now on, only the hosts and the hub reach this TCP port of the hosts."""
        self.network.refuse(self._layout.image, "-i", "uplink", "-p", "tcp", "--dport", port)

    def wall_off(self) -> None:
        """From now on, this machine reaches the hub, and nothing behind it."""
        self.network.refuse(self._layout.image, "-i", "uplink")

    def ssh_command(self, host: Host) -> list[str]:
        options = {
            "BatchMode": "yes",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "StrictHostKeyChecking": "yes",
            "UserKnownHostsFile": f'"{self.known_hosts}"',
        }
        given = [f"-o{name}={value}" for name, value in options.items()]
        key = str(self.private_key)
        return ["ssh", "-F", "none", "-i", key, *given, f"{self.user}@{host.address}"]

    def _is_ours(self) -> bool:
        return bool(self._lock) or self.is_kept

    def _begin(self) -> None:
        debian.install_tools()
        image = root_image.root_image()
        self._lock = take_lock(self.name, wait=True)
        self._sweep()
        self.folder.mkdir(parents=True)
        self._layout.range_file.write_text(str(free_range()))
        self._layout.image.symlink_to(image)
        make_key(self.private_key)
        self.network.create(image)

    def _sweep(self) -> None:
        """Whoever holds the lock knows that no other lab has an owner."""
        for folder in self.folder.parent.glob("*"):
            _remove(Layout(folder))

    def _release(self) -> None:
        if self._lock:
            self._lock.close()
        self._lock = None


def _remove(layout: Layout) -> None:
    if layout.yard.exists():
        Yard(layout.yard).run("down")
    # The range is written before anything is made, so without it there are only files.
    if layout.range_file.exists() and layout.range_file.read_text():
        layout.mirror.stop()
        for number in layout.numbers:
            Host(layout, number).power_off()
        layout.network.remove()
    shutil.rmtree(layout.folder)
