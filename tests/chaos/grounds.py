"""Where a round's clusters run, and how each is seen without Boatyard's word for it."""

import contextlib
import json

from boatyard.transport.kube.api import CORDONED_BY
from boatyard.transport.kube.marks import DRAINED_SOON, EXCLUDED_BY
from boatyard.transport.kube.surge import SURGED_FOR
from tests.chaos.checks import Moment
from tests.chaos.faults import IN_THE_PROVIDER, KINDS
from tests.lab import specs, workloads
from tests.lab.background import repeatedly
from tests.lab.cluster import HostCluster, eventually
from tests.lab.evidence import save_host_logs
from tests.lab.lab import Lab
from tests.support import addons, programs
from tests.support.local import LocalCluster, budget, deployment, is_ready
from tests.support.memory import MemoryCluster
from tests.support.waiting import until

REPLICAS = workloads.REPLICAS
STEADY_LOOKS = 3
MARKS = (CORDONED_BY, DRAINED_SOON, EXCLUDED_BY, SURGED_FOR)


class Memory:
    name, lanes, kinds, versions = "memory", 4, KINDS, ("1.33.1", "1.34.1")
    patience = 600

    @staticmethod
    def prepare(rig):
        pass

    def __init__(self, rig, name):
        self.cluster = MemoryCluster(rig, name, control=3, workers=2)
        self.cluster.spec["remediation"] = {"restartTimeout": "3s"}
        self.world = self.cluster.world

    def move_in(self):
        pass

    def machines(self):
        return list(self.world.read()["machines"])

    def nodes(self):
        """By name: its version, and whether it is cordoned."""
        state = self.world.read()
        return {
            name: (state["machines"].get(name, {}).get("version"), node["cordoned"])
            for name, node in state["nodes"].items()
        }

    def marked(self):
        nodes = self.world.read()["nodes"]
        return [name for name, node in nodes.items() if node.get("cordoned_by")]

    def write(self, name):
        with self.world.edit() as state:
            state["data"][name] = "here"

    def has(self, name):
        return name in self.world.read()["data"]

    def least_serving(self, workers):
        return workers - 1

    @contextlib.contextmanager
    def watching(self, kind):
        """Yields a list that holds every state that the cluster went through, once it is over."""
        moments = []
        with self.world.edit() as state:
            state["moments"] = []
        yield moments
        with self.world.edit() as state:
            moments += map(moment_of, state.pop("moments"))

    @contextlib.contextmanager
    def trapped(self, faults):
        ours = [fault for fault in faults if fault.kind in IN_THE_PROVIDER]
        with self.world.edit() as state:
            state["sprung"] = []
            state["traps"] = [
                {"number": number, "fault": fault.kind.split()[1], "after": fault.after}
                for number, fault in enumerate(ours)
            ]
        try:
            yield
        finally:
            with self.world.edit() as state:
                state["traps"], state["faults"] = [], {}
                for each in state["sprung"]:
                    ours[each["number"]].at, ours[each["number"]].place = each["at"], each["place"]


def moment_of(state):
    """A member that is cordoned may be restarted at any time, so it counts as down."""

    def serves(name):
        box, node = state["machines"].get(name, {}), state["nodes"].get(name, {"cordoned": True})
        return bool(box.get("powered") and box.get("kubelet")) and not node["cordoned"]

    members = state["members"]
    workers = [name for name in state["machines"] if "-workers-" in name]
    voting, serving = sum(map(serves, members)), sum(map(serves, workers))
    return Moment(state["call"], len(members), voting, serving, len(state["machines"]))


class Local:
    name, lanes, versions = "local", 2, (programs.OLD, programs.NEW)
    patience = 600
    kinds = tuple(kind for kind in KINDS if kind not in IN_THE_PROVIDER)

    @staticmethod
    def prepare(rig):
        rig.supervise()
        addon = {"name": "extra", "manifests": [deployment("extra", 1)]}
        addons.apply(rig, addons.blueprint("extra", 1, addon))

    def __init__(self, rig, name):
        self.cluster = LocalCluster(rig, name, workers=2, blueprint="extra@1")
        self.cluster.spec["remediation"] = {"restartTimeout": "10s"}

    def move_in(self):
        """Also after whatever gives the cluster new credentials, or takes pods away by right."""
        cluster = self.cluster
        path = f"/projects/default/clusters/{cluster.name}/kubeconfig"
        cluster.kubeconfig.write_text(json.dumps(cluster.yard.client.request("GET", path)))
        if "web" not in self._names("deployments"):
            cluster.make(*self._web())
        self._await_web()

    def _await_web(self):
        self.cluster.wait_ready("web", REPLICAS)

    def _web(self):
        return deployment("web", REPLICAS), budget("web", "web", maxUnavailable=1)

    def machines(self):
        names = []
        for layout in self.cluster.yard.home.path.glob("local/*/layout.json"):
            # Another lane may be deleting its cluster.
            with contextlib.suppress(FileNotFoundError):
                names += json.loads(layout.read_text())["machines"]
        return [name for name in names if name.startswith(self.cluster.name)]

    def nodes(self):
        return {
            node["metadata"]["name"]: (
                node["status"]["nodeInfo"]["kubeletVersion"].removeprefix("v"),
                node["spec"].get("unschedulable", False),
            )
            for node in self._items("nodes")
        }

    def marked(self):
        def bears_one(item):
            ours = json.dumps([item["metadata"].get("annotations"), item["spec"].get("taints")])
            return any(mark in ours for mark in MARKS)

        return [e["metadata"]["name"] for e in self._items("nodes,deployments") if bears_one(e)]

    def write(self, name):
        self.cluster.kubectl("create", "configmap", name)

    def has(self, name):
        return name in self._names("configmaps")

    def least_serving(self, workers):
        return REPLICAS - 1

    @contextlib.contextmanager
    def watching(self, kind):
        moments = []
        self.move_in()
        with self.cluster.ready_counts("web") as counts:
            yield moments
        moments += [Moment("a change to a pod", serving=count) for count in counts]

    def trapped(self, faults):
        return contextlib.nullcontext()

    def _items(self, kind):
        def listed():
            """By its status, since kubectl prints an empty list when it fails."""
            with contextlib.suppress(AssertionError):
                return self.cluster.kubectl("get", kind, "-o=json")

        return json.loads(until(listed, kind, 300))["items"]

    def _names(self, kind):
        return [item["metadata"]["name"] for item in self._items(kind)]


class Hosts(Local):
    """kubeadm on three control-plane hosts and two workers, with one host to spare."""

    name, lanes, patience = "lab", 1, 2400

    @staticmethod
    def prepare(rig):
        rig.lab = Lab("chaos")
        rig.stack.callback(rig.lab.down)
        rig.lab.up(6)
        rig.stack.callback(save_host_logs, rig.lab, rig.folder)
        rig.run(*specs.credential_arguments(rig.lab))

    def __init__(self, rig, name):
        self.lab = lab = rig.lab
        pools = specs.pool("control", lab.hosts[:3]), specs.pool("workers", lab.hosts[3:], 2)
        self.cluster = HostCluster(rig, name, lab, specs.spec(lab, *pools))
        self.cluster.spec["config"]["encryptionAtRest"] = True

    def _web(self):
        return workloads.web()

    def _await_web(self):
        """After a restore or a boot, a pod is Ready by an old report until its kubelet's next."""
        looks = []

        def is_steady():
            names = self._node_names()
            hosts = {names.get(host.address): host for host in self.lab.hosts}
            ready = list(filter(is_ready, self._items("pods")))
            looks.append(sum(_answers(pod, hosts.get(pod["spec"]["nodeName"])) for pod in ready))
            return looks[-STEADY_LOOKS:] == [REPLICAS] * STEADY_LOOKS

        eventually(is_steady, f"{REPLICAS} pods to be Ready and to answer")

    def _node_names(self):
        """By address."""
        path = f"/projects/default/clusters/{self.cluster.name}/machines"
        return {each["address"]: each["name"] for each in self.cluster.yard.client.items(path)}

    def _containers(self):
        statuses = (pod["status"].get("containerStatuses", ()) for pod in self._items("pods"))
        return {each["containerID"] for some in statuses for each in some if each.get("started")}

    def machines(self):
        """A host that has joined, and that Boatyard does not list, goes by its own name."""
        joined = "ls /etc/kubernetes/kubelet.conf 2>/dev/null"
        hosts = [host for host in self.lab.hosts if host.run(joined, check=False).strip()]
        names = self._node_names() if hosts else {}
        return [names.get(host.address, host.name) for host in hosts]

    @contextlib.contextmanager
    def watching(self, kind):
        """etcd is sampled, since nothing tells of each change to it."""

        def look():
            control = self.lab.hosts[:3]
            up = [host for host in control if host.run("pgrep -x etcd", check=False).strip()]
            return Moment("a look at the hosts", members=len(control), voting=len(up))

        with super().watching(kind) as moments, repeatedly(look, every=1) as looks:
            before = self._containers()
            yield moments
        if kind == "rotate-certificates":
            # A kubelet that restarts calls its pods unready until it has probed them again:
            # https://github.com/kubernetes/kubernetes/issues/100277
            self._await_web()
            moments[:] = [
                Moment("the kubelets' restarts", serving=len(before & self._containers()))
            ]
        moments += looks


def _answers(pod, host):
    """On its own host, as to its probe."""
    question = f"curl --silent --max-time 5 http://{pod['status'].get('podIP')}:8080/"
    return bool(host) and host.run(question, check=False).strip() == pod["metadata"]["name"]


GROUNDS = {ground.name: ground for ground in (Memory, Local, Hosts)}
