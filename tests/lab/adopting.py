"""The steps that the adoptions of a kubeadm cluster and of an RKE2 cluster have in common."""

from tests.lab.specs import CREDENTIAL

# Every process of a service or a pod, by its id. A probe's own lasts but a moment.
LASTING = "kubelet|containerd.*|etcd|kube-.*|rke2|pause"


def processes(life):
    listing = f"grep -lxE '{LASTING}' /proc/[0-9]*/comm 2>/dev/null || :"
    found = {host.name: sorted(host.run(listing).split()) for host in life.lab.hosts}
    assert all(found.values())
    return found


def discover(life, source):
    login = ("--credential", CREDENTIAL, "--user", life.lab.user)
    found = life.json("adopt", "--discover", life.lab.hosts[0].address, *login)
    life.spec = found["spec"]["spec"] | {"upgrade": {"soak": 0}}
    life.spec.setdefault("config", {})["source"] = {"folder": str(source)}
    assert life.file
    return found


def adopt(life, yard, file, *more):
    """With no restart, and nothing left to do."""
    before = processes(life)

    yard.run("adopt", "-f", file, "--dry-run", *more)
    assert yard.json("list") == []
    yard.run("adopt", "-f", file, "--yes", *more)

    yard.run("plan", "-f", file, "--detailed-exitcode")
    nodes = yard.json("status", life.name)["nodes"]
    assert {(node["name"], node["ready"]) for node in nodes} == {(name, True) for name in before}
    assert processes(life) == before
