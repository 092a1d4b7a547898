"""Real agents, and what may stand between them and the API: a TLS front and a proxy."""

import asyncio
import base64
import contextlib
import itertools
import os
import subprocess
import threading
from urllib.parse import urlsplit

from tests.ssh.certificates import issue
from tests.support.waiting import until
from tests.support.yard import BOATYARD

LOOPBACK = "127.0.0.1"
_numbers = itertools.count(1)


class Agent:
    """A process with a home of its own, which is told nothing of the installation's."""

    def __init__(self, folder, *arguments, prefix=(), **env):
        self.home = folder / f"agent{next(_numbers)}"
        self.log, self.argv = (
            self.home.with_suffix(".log"),
            [*prefix, BOATYARD, "agent", *arguments],
        )
        self.env = {"PATH": os.environ["PATH"], "BOATYARD_HOME": str(self.home)} | env
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def said(self):
        return self.log.read_text()

    def start(self):
        with self.log.open("w") as log:
            argv = list(map(str, self.argv))
            self.process = subprocess.Popen(argv, env=self.env, stdout=log, stderr=log)

    def connected(self, times=1):
        def has():
            has_ended, found = self.process.poll() is not None, self.said.count("Connected as")
            assert found >= times or not has_ended, self.said
            return found >= times

        until(has, "the agent to connect")
        return self

    def ended(self):
        status = self.process.wait(90)
        assert "Traceback" not in self.said, self.said
        return status

    def kill(self):
        self.process.kill()
        self.process.wait()


class Site:
    def __init__(self, yard, *allow, project="default", **settings):
        self.yard, self.project, self.name = yard, project, f"site{next(_numbers)}"
        self.path = f"/projects/{project}/sites/{self.name}"
        order = {"name": self.name, "allow": allow, **settings}
        yard.api.post(f"/projects/{project}/sites", order)

    @property
    def view(self):
        found = self.yard.api.get(f"/projects/{self.project}/sites")
        return next(each for each in found if each["name"] == self.name)

    def token(self, **order):
        return self.yard.api.post(f"{self.path}/tokens", order)["token"]

    def agent(self, *arguments, token=None, url=None, **more):
        token, url = token or self.token(), url or self.yard.api.url
        return Agent(
            self.yard.folder, *arguments, BOATYARD_URL=url, BOATYARD_ENROLMENT_TOKEN=token, **more
        )

    def wait(self, *, online):
        until(lambda: self.view["online"] == online, f"{self.name} to be online: {online}")

    def wait_for_tunnels(self, count):
        until(lambda: sum(a["connections"] for a in self.view["agents"]) == count, "its tunnels")


class Middle:
    """Carries connections on a thread of its own, and can lose them."""

    def __init__(self, host=LOOPBACK, tls=None):
        self.host, self.carried, self.is_open, self._writers = host, 0, True, set()
        self._silent, self._loop = set(), asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        starting = asyncio.start_server(self._accept, host, 0, ssl=tls)
        self._server = asyncio.run_coroutine_threadsafe(starting, self._loop).result(60)
        self.port = self._server.sockets[0].getsockname()[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        async def end():
            self._server.close()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            await asyncio.gather(*others, return_exceptions=True)

        self.cut()
        asyncio.run_coroutine_threadsafe(end(), self._loop).result(60)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self):
        """Until `mend`."""
        self.is_open = False
        self._loop.call_soon_threadsafe(lambda: [w.transport.abort() for w in set(self._writers)])

    def mend(self):
        self.is_open = True

    def go_silent(self):
        """Today's connections stay open and carry nothing, as when a NAT forgets them."""
        self._silent = set(self._writers)

    async def _accept(self, reader, writer):
        self._writers.add(writer)
        with contextlib.suppress(OSError, EOFError), contextlib.closing(writer):
            if self.is_open and (place := await self._destination(reader, writer)):
                far_reader, far_writer = await asyncio.open_connection(*place)
                self._writers.add(far_writer)
                await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))

    async def _copy(self, reader, writer):
        with contextlib.suppress(OSError):
            while data := await reader.read(1 << 16):
                if writer not in self._silent:
                    self.carried += len(data)
                    writer.write(data)
                    await writer.drain()
        if writer not in self._silent:
            writer.transport.abort()


class TlsFront(Middle):
    """As a load balancer with a private authority. It leads to the first of `urls`."""

    def __init__(self, folder, *urls, host=LOOPBACK):
        self.urls, (self.ca, context) = list(urls), issue(folder, host)
        super().__init__(host, context)
        self.url, self.ca_file = f"https://{host}:{self.port}", folder / f"ca{self.port}.crt"
        self.ca_file.write_text(self.ca)

    async def _destination(self, reader, writer):
        return LOOPBACK, urlsplit(self.urls[0]).port


class Proxy(Middle):
    """An HTTP proxy with a password, which leads to loopback alone."""

    def __init__(self):
        super().__init__()
        self.url = f"http://ann:hunter2@{LOOPBACK}:{self.port}"

    async def _destination(self, reader, writer):
        request = await reader.readuntil(b"\r\n\r\n")
        method, place = request.decode().split()[:2]
        if method != "CONNECT" or base64.b64encode(b"ann:hunter2") not in request:
            writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
            return None
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return LOOPBACK, int(place.rpartition(":")[2])


class Pods:
    """Simulated kubelets run nothing, so this starts a pod's command as a kubelet would."""

    NAMESPACE = "/api/v1/namespaces/boatyard-agent"
    DEPLOYMENT = "/apis/apps/v1/namespaces/boatyard-agent/deployments/boatyard-agent"

    def __init__(self, folder, server, ca, get, post):
        self.folder, self.server, self.ca = folder, urlsplit(server), ca
        self.get, self.post = get, post

    def secret(self, name):
        data = self.get(f"{self.NAMESPACE}/secrets/{name}").get("data", {})
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def token_of(self, account):
        path = f"{self.NAMESPACE}/serviceaccounts/{account}/token"
        order = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}}
        return self.post(path, order)["status"]["token"]

    def run(self, workload):
        pod = workload["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        env = {"KUBERNETES_SERVICE_HOST": self.server.hostname}
        env["KUBERNETES_SERVICE_PORT"] = str(self.server.port)
        for each in container["env"]:
            source = each.get("valueFrom", {}).get("secretKeyRef")
            env[each["name"]] = (
                self.secret(source["name"])[source["key"]] if source else each["value"]
            )
        arguments = container["command"][2:]
        for volume, mount in zip(
            pod.get("volumes", ()), container.get("volumeMounts", ()), strict=True
        ):
            name = volume["secret"]["secretName"]
            files = until(lambda name=name: self.secret(name), f"the data of {name}")
            arguments = [self._mounted(files) if a == mount["mountPath"] else a for a in arguments]
        if account := pod.get("serviceAccountName"):
            own = {
                "token": self.token_of(account),
                "ca.crt": self.ca,
                "namespace": "boatyard-agent",
            }
            arguments += ["--service-account", self._mounted(own)]
        return Agent(self.folder, *arguments, **env)

    def _mounted(self, files):
        folder = self.folder / f"volume{next(_numbers)}"
        folder.mkdir()
        for name, text in files.items():
            (folder / name).write_text(text)
        return folder
