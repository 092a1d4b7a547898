"""Hosts that are folders. The real scripts run in a real shell, with every absolute path that they
write moved into the folder, and with systemd and the network played by a few lines."""

import asyncio
import contextlib
import json
import re
import shutil
import uuid
from types import SimpleNamespace

from boatyard.errors import HostFailed, HostUnavailable
from boatyard.home import Home
from boatyard.model.records import ClusterRecord, Life
from boatyard.model.state import Instance, Machine, Membership
from boatyard.ports import Output
from boatyard.providers.rancher.rke2 import Rke2Distribution
from boatyard.providers.rancher.site import Site

MOVED = re.compile(r"(?<![\w/}])(?=/(?:var|etc|opt|data)/|/usr/local/|/proc/\[|/sys/fs/cgroup/)")
COMMANDS = {
    "systemctl": """case $1 in
show) cat $ROOT/unit ;;
is-active) [ "$(cat $ROOT/unit)" = running ] ;;
start) echo "systemctl $*" >>$ROOT/calls; cat $ROOT/starts-as >$ROOT/unit ;;
stop) echo dead >$ROOT/unit ;;
restart) echo "systemctl $*" >>$ROOT/calls ;;
esac""",
    "curl": f"""case $* in *--retry*) exec {shutil.which("curl")} "$@" ;; esac
case $* in *:$(cat $ROOT/closed-port 2>/dev/null || echo none)/*) exit 7 ;; esac
[ "$(cat $ROOT/unit)" = running ] || exit 7""",
    "ip": """case $* in
*address\\ show*) echo "2: eth0 inet $(cat $ROOT/address)/24 scope global" ;;
*route*) echo default via 192.0.2.1 dev eth0 proto static ;;
esac""",
    "journalctl": "cat $ROOT/journal",
    "uname": "echo x86_64",
    "chronyd": ":",
    "iptables": ":",
    "keepalived": ":",
    "getent": "false",
} | {
    name: f'echo "{name} $*" >>$ROOT/calls' for name in ("sysctl", "useradd", "groupadd", "umount")
}


class Host:
    def __init__(self, root, name, address):
        self.root, self.name, self.address = root, name, address
        self.silent, self.public_address, self.jobs = False, None, {}
        (root / "usr/local/bin").mkdir(parents=True)
        for command, script in COMMANDS.items():
            self.write(f"/usr/local/sbin/{command}", f"#!/bin/sh\n{script}\n").chmod(0o755)
        facts = {"unit": "dead", "starts-as": "running", "address": address}
        for file, text in (facts | {"calls": "", "journal": ""}).items():
            self.write(f"/{file}", text)

    def at(self, path):
        return self.root / path.removeprefix(str(self.root)).lstrip("/")

    def write(self, path, text):
        self.at(path).parent.mkdir(parents=True, exist_ok=True)
        self.at(path).write_text(text)
        return self.at(path)

    def calls(self):
        """Since the last look."""
        lines = self.at("/calls").read_text().splitlines()
        self.write("/calls", "")
        return lines

    def config(self):
        files = sorted(self.root.glob("etc/rancher/*/config.yaml.d/*.yaml"))
        return {k: v for file in files for k, v in json.loads(file.read_text()).items()}

    async def run(self, argv, *, step, stdin=b"", **_):
        if self.silent:
            raise HostUnavailable(self.name, step, "it does not answer.")
        argv = [MOVED.sub(str(self.root), word) for word in argv]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        shell = await asyncio.create_subprocess_exec(*argv, env={"ROOT": str(self.root)}, **pipes)
        script = MOVED.sub(str(self.root), stdin.decode())
        out, err = (text.decode() for text in await shell.communicate(script.encode()))
        if shell.returncode:
            raise HostFailed(self.name, step, "it failed.", (out + err).splitlines())
        return Output(0, out, err)

    async def job(self, key, script, *, step, **_):
        if key not in self.jobs:
            self.jobs[key] = await self.run(["/bin/sh", "-es"], step=step, stdin=script.encode())
        return self.jobs[key]

    async def put(self, path, content, mode):
        self.write(path, "").write_bytes(b"".join([chunk async for chunk in content]))

    @contextlib.asynccontextmanager
    async def dial(self, host, port):
        raise HostUnavailable(self.name, "reach a port", "nothing answers there.")
        yield


class Watcher:
    def __init__(self):
        self.token = str(uuid.uuid4())

    def note(self, waiting_for):
        pass

    async def guard(self):
        pass


class World:
    """The store and the machines of one cluster."""

    def __init__(self, folder, document, credentials=None):
        self.folder, self.document, self.uid = folder, document, str(uuid.uuid4())
        self.notes, self.machines, self.hosts, self.credentials = {}, {}, {}, credentials or {}
        self.environment = SimpleNamespace(secrets=self, machines=self, credentials=self)
        self.environment.home, self.environment.route = Home(folder), lambda _: None
        self.distribution = Rke2Distribution(self.environment)

    @property
    def record(self):
        names = {"uid": self.uid, "project": "default", "name": "demo"}
        return ClusterRecord(life=Life.CREATED, revision=1, document=self.document, **names)

    @property
    def site(self):
        return Site(self.environment, self.record)

    def add(self, name, version, membership=Membership.JOINING):
        pool = self.document.spec.pool(name.rpartition("-")[0])
        place = {"pool": pool.name, "roles": pool.roles, "slot": 0, "driver": "ssh"}
        self.machines[name] = Machine(
            id=str(uuid.uuid4()), name=name, version=version, membership=membership, **place
        )
        self.hosts[name] = Host(self.folder / name, name, f"192.0.2.{len(self.machines) + 10}")
        return self.hosts[name]

    def settle(self, name, membership=Membership.JOINED):
        self.machines[name] = self.machines[name].model_copy(update={"membership": membership})

    async def start(self, name):
        machine = self.machines[name]
        pool = self.document.spec.pool(machine.pool)
        await self.distribution.start_node(self.record, machine, pool, Watcher())

    async def converge(self, name, version=None):
        machine = self.machines[name]
        await self.distribution.converge_node(
            self.record, machine, version or machine.version, Watcher()
        )

    async def probe(self, name):
        return await self.distribution.probe(self.record, self.machines[name])

    async def get(self, uid, name):
        return self.notes.get(name)

    async def put(self, uid, name, value):
        self.notes[name] = value

    async def keep_first(self, uid, name, value):
        return self.notes.setdefault(name, value)

    async def of(self, record):
        return list(self.machines.values())

    async def host(self, record, machine):
        return self.hosts[machine.name]

    async def instance(self, record, machine):
        public = self.hosts[machine.name].public_address
        return Instance(id=machine.id, powered=True, public_address=public)

    async def open(self, project, name):
        kind, values = self.credentials[name]
        return SimpleNamespace(type=kind), values
