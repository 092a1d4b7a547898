"""What is left on a host or on this machine, and the logs of a step that failed."""

import re
import shutil
import socket
import tempfile
from pathlib import Path

import psutil

from tests.lab.shell import run

# What any server gathers by running, and by being logged in to.
ORDINARY = re.compile(
    r"/var/log/(journal|[bw]tmp|lastlog)|/var/lib/(systemd|sudo|dbus|private)|/(var/)?tmp/systemd-"
    r"|/etc/(\.pwd\.lock|\.updated)|/var/\.updated|/var/cache/(private|ldconfig)|/home/admin/\.sudo_"
)
LEFT_RUNNING = {
    "processes": "ps -eo comm= | grep -E 'kube|etcd|containerd|keepalived|busybox|sleep'",
    "listeners": "ss --no-header --listening --tcp --numeric | grep -v ':22 '",
    "mounts": "grep -E 'kubelet|containerd|netns/cni' /proc/mounts",
    "addresses": "ip -4 -oneline address | grep -vE ' (127.0.0.1|{address})/'",
    "rules": "iptables-save | grep -E 'KUBE|CNI'",
    "units": "systemctl list-unit-files --no-legend 'kubelet*' 'containerd*' 'boatyard*'",
}


def files_on(host):
    return host.run("find / /var/lib -xdev -not -type d").splitlines()


def leftovers(cluster, host):
    """By kind, what the host has that it did not have when it was new."""
    added = set(files_on(host)) - set(cluster.notes["files"][host.name])
    found = {
        kind: host.run(question.format(address=host.address), check=False).splitlines()
        for kind, question in LEFT_RUNNING.items()
    }
    found["files"] = sorted(path for path in added if not ORDINARY.match(path))
    return {kind: each for kind, each in found.items() if each}


def traces(lab):
    """By kind, whatever on this machine bears the lab's name."""
    name = f"boatyard-{lab.name}"
    cgroups = run("find", "/sys/fs/cgroup", "-name", f"{name}*", "-prune", check=False)
    found = {
        "namespaces": [line for line in run("ip", "netns").splitlines() if name in line],
        "links": [link for _, link in socket.if_nameindex() if link == f"lab-{lab.name}"],
        "mounts": [line for line in Path("/proc/mounts").read_text().splitlines() if name in line],
        "cgroups": cgroups.split(),
        "files": lab.folder.exists(),
        "processes": [
            process
            for process in psutil.process_iter(["cmdline"])
            if str(lab.folder) in " ".join(process.info["cmdline"] or [])
        ],
    }
    return {kind: each for kind, each in found.items() if each}


def save_logs(cluster, step):
    """They would go with the lab. Gives the end of what the commands printed, and the folder."""
    folder = Path(tempfile.mkdtemp(prefix=f"boatyard-{step[:40]}-"))
    for log in cluster.yard.home.path.rglob("*.log"):
        shutil.copy(log, folder)
    save_host_logs(cluster.lab, folder)
    return "".join(cluster.yard.printed)[-4000:] + f"\nAll the logs are in {folder}."


def save_host_logs(lab, folder):
    everything = "journalctl --no-pager; tail -n 100 /var/log/pods/*/*/*.log"
    for host in lab.hosts:
        (folder / f"{host.name}.log").write_text(host.run(everything, check=False))
