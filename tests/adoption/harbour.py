"""A running cluster on hosts that are folders, with a Kubernetes API that is a dictionary."""

import base64
import contextlib
import copy
import functools
import hashlib
import json
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from boatyard.errors import Passing
from boatyard.model.state import Member
from boatyard.ports import Output
from boatyard.providers.hosts.config import merged
from boatyard.providers.hosts.members import Roster, Seat
from boatyard.transport.kube.api import KubernetesApi
from boatyard.transport.kube.client import Reply
from tests.rancher import sandbox

NODES = "/api/v1/nodes"
SYSTEMCTL = """#!/bin/sh
case "$1 $3" in
"show SubState") cat $ROOT/unit ;;
"show FragmentPath" | "show DropInPaths") sed "s|^|$ROOT|" "$ROOT/units/$5.$3" ;;
show*) cat "$ROOT/units/$5.$3" ;;
is-active*) [ "$(cat $ROOT/unit)" = running ] ;;
daemon-reload* | enable*) ;;
*) echo "systemctl $*" >>$ROOT/calls ;;
esac
case $1 in stop) echo dead >$ROOT/unit ;; start) echo running >$ROOT/unit ;; esac
"""


@functools.cache
def authority(name, *addresses):
    """On an elliptic curve, as those of RKE2 and K3s are."""
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=a")
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1)
    builder = builder.not_valid_before(datetime.now(UTC))
    builder = builder.not_valid_after(datetime.now(UTC) + timedelta(days=1))
    if addresses:
        names = x509.SubjectAlternativeName([x509.DNSName(each) for each in addresses])
        builder = builder.add_extension(names, critical=False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, plain)
    return builder.sign(key, hashes.SHA256()).public_bytes(pem).decode(), private.decode()


class Host(sandbox.Host):
    def __init__(self, root, name, address):
        super().__init__(root, name, address)
        self.id = hashlib.sha256(name.encode()).hexdigest()[:32]
        self.write("/etc/machine-id", f"{self.id}\n")
        self.write("/unit", "running")
        self.write("/usr/local/sbin/systemctl", SYSTEMCTL)
        self.write("/usr/local/sbin/uname", f'[ "$1" = -n ] && echo {name} || echo x86_64')

    def runs(self, unit, text="", drop_ins=None, state="active", boots="enabled"):
        files = {f"/usr/local/lib/systemd/system/{unit}.service": text} | (drop_ins or {})
        for path, content in files.items():
            self.write(path, content)
        first, *others = files
        shown = {"FragmentPath": first, "DropInPaths": "\n".join(others)}
        for name, value in (shown | {"ActiveState": state, "UnitFileState": boots}).items():
            self.write(f"/units/{unit}.{name}", value)

    def files(self):
        return {
            f"/{path.relative_to(self.root)}": path.read_bytes()
            for path in self.root.rglob("*")
            if path.is_file()
        }

    async def run(self, argv, **how):
        """What it says names no path of this machine's."""
        said, root = await super().run(argv, **how), str(self.root)

        def unmoved(line):
            word, _, rest = line.replace(root, "").partition(" ")
            if word != "file" or " /" not in f" {rest}":
                return line.replace(root, "")
            content, _, path = rest.partition(" ")
            content = base64.b64decode(content).replace(root.encode(), b"")
            return f"file {base64.b64encode(content).decode()} {path}"

        return Output(0, "".join(f"{unmoved(line)}\n" for line in said.stdout.splitlines()), "")

    async def ask(self, script, *, step):
        return (await self.run(["sh", "-s"], step=step, stdin=script.encode())).stdout

    async def stream(self, path):
        yield self.at(path).read_bytes()


class Harbour:
    def __init__(self, folder):
        self.folder, self.hosts, self.members, self.api_is_up = folder, {}, [], True
        self.objects = {"/api/v1/namespaces/default": {"kind": "Namespace"}}
        self.objects["/version"] = {"gitVersion": "v1.33.4"}
        self.client_ca = None

    def host(self, name):
        address = f"192.0.2.{len(self.hosts) + 11}"
        self.hosts[name] = Host(self.folder / name, name, address)
        return self.hosts[name]

    def register(self, host, version, labels=None, taints=(), annotations=None):
        self.objects[f"{NODES}/{host.name}"] = {
            "metadata": {
                "name": host.name,
                "uid": host.id,
                "resourceVersion": "1",
                "labels": labels or {},
                "annotations": annotations or {},
            },
            "spec": {"taints": list(taints)},
            "status": {
                "nodeInfo": {"machineID": host.id, "kubeletVersion": f"v{version}"},
                "addresses": [{"type": "InternalIP", "address": host.address}],
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        }

    def deploy(self, name, replicas=1, image="any"):
        pod = {"spec": {"containers": [{"image": image}]}}
        self.objects[f"/apis/apps/v1/deployments/{name}"] = {
            "metadata": {"name": name, "namespace": "cattle-system"},
            "spec": {"replicas": replicas, "template": pod},
        }

    def everything(self):
        return {n: host.files() for n, host in self.hosts.items()}, copy.deepcopy(self.objects)

    async def reach(self, listing, node=None):
        return next(each for each in self.hosts.values() if each.address == listing.address)

    async def roster(self, *_, **__):
        members = (Member(name=n, healthy=True, leader=n == self.members[0]) for n in self.members)
        return Roster(None, None, [Seat(each.name, "", True, each) for each in members])

    @contextlib.asynccontextmanager
    async def connect(self, *way, route=None):
        if not self.api_is_up:
            raise Passing("The Kubernetes API does not answer.")
        pem = base64.b64decode(way[-1]["users"][0]["user"]["client-certificate-data"])
        signer = x509.load_pem_x509_certificate(self.client_ca.encode())
        x509.load_pem_x509_certificate(pem).verify_directly_issued_by(signer)
        yield KubernetesApi(self)

    async def find(self, path):
        return copy.deepcopy(self.objects.get(path))

    async def get(self, path):
        return copy.deepcopy(self.objects[path])

    async def items(self, path, **_):
        return [await self.get(each) for each in self.objects if each.rpartition("/")[0] == path]

    async def send(self, method, path, body=None, *_):
        body = json.loads(json.dumps(body))
        if method == "POST" and (path := f"{path}/{body['metadata']['name']}") in self.objects:
            return Reply(409, {}, path)
        self.objects[path] = merged(self.objects[path], body) if method == "PATCH" else body
        return Reply(200, self.objects[path], path)
