"""The chart on a `local` cluster: a real API server and controllers, and simulated kubelets."""

import subprocess

import pytest

from tests.deploy.chart import CHART, EVERYTHING, helm, merged
from tests.support import programs
from tests.support.local import LocalCluster, is_ready
from tests.support.waiting import until

NAMESPACE = "--namespace=yard"
OPERATORS = ("ServiceMonitor", "PrometheusRule")


def definition(kind):
    """The Prometheus Operator's kinds, with no schema."""
    names, group = {"kind": kind, "plural": f"{kind.lower()}s"}, "monitoring.coreos.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{group}"},
        "spec": {"group": group, "names": names, "scope": "Namespaced", "versions": [version]},
    }


@pytest.fixture
def home(yard):
    cluster = LocalCluster(yard, "charted", workers=2).create()
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    namespace = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": "yard", "labels": labels},
    }
    cluster.make(namespace, *map(definition, OPERATORS))
    yield cluster
    cluster.run("delete", "--yes")


@pytest.mark.slow
@pytest.mark.long
def test_install_fail_a_migration_upgrade_and_uninstall_under_restricted_pod_security(home):
    where = (NAMESPACE, f"--kubeconfig={home.kubeconfig}", "--timeout=2m")

    def release(values, **simulated):
        notes = {f"sim.boatyard/{key}": value for key, value in simulated.items()}
        values = merged(values, {"migration": {"podAnnotations": notes}})
        return helm("upgrade", "--install", "boatyard", CHART, "--wait", *where, values=values)

    def listed(kinds, *more):
        return home.get(kinds, NAMESPACE, *more)["items"]

    def pods(component):
        return list(
            filter(is_ready, listed("pods", "-l", f"app.kubernetes.io/component={component}"))
        )

    def everyone():
        return {pod["metadata"]["uid"] for name in ("server", "worker") for pod in pods(name)}

    done = release({}, runtime="1s")
    assert done.returncode == 0, done.stderr
    assert "PodSecurity" not in done.stderr
    assert "port-forward service/boatyard" in done.stdout
    for component in ("server", "worker"):
        assert len({pod["spec"]["nodeName"] for pod in pods(component)}) == 2
    until(lambda: [each["status"]["disruptionsAllowed"] for each in listed("pdb")] == [1, 1])
    until(
        lambda: served(listed("endpointslices"), "boatyard") == {(8440, 2)},
        "the Service's two pods",
    )
    assert listed("jobs") == []
    before = everyone()

    # The Job never ends, and so misses its deadline.
    done = release(merged(EVERYTHING, {"migration": {"deadlineSeconds": 1}}))
    assert "pre-upgrade hooks failed" in done.stderr
    assert everyone() == before

    done = release(EVERYTHING, runtime="1s")
    assert done.returncode == 0, done.stderr
    assert "PodSecurity" not in done.stderr
    until(lambda: len(everyone() - before) == 5 and not everyone() & before, "new pods")
    (monitor,) = listed("servicemonitors")
    selector = monitor["spec"]["selector"]
    present = [each["key"] for each in selector["matchExpressions"]]
    wanted = ",".join([*map("=".join, selector["matchLabels"].items()), *present])
    scraped = [each["metadata"]["name"] for each in listed("services", "-l", wanted)]
    assert scraped == ["boatyard-server", "boatyard-worker"]
    until(lambda: served(listed("endpointslices"), "boatyard-worker") == {(9440, 3)}, "the workers")

    subprocess.run([programs.helm(), "uninstall", "boatyard", *where], check=True)
    kinds = "deploy,jobs,pods,services,ingresses,networkpolicies,pdb,prometheusrules"
    until(lambda: not listed(kinds), "everything to go")


def served(slices, service):
    """The ports behind a Service, and how many pods serve each."""
    return {
        (port["port"], len(each["endpoints"] or ()))
        for each in slices
        if each["metadata"]["labels"]["kubernetes.io/service-name"] == service
        for port in each["ports"] or ()
    }
