"""A hook's Job on Kubernetes before 1.27."""

from types import SimpleNamespace

from boatyard.transport.kube import jobs


async def test_a_failed_jobs_pod_is_found_by_a_label_with_no_prefix():
    job = {
        "metadata": {"uid": "7"},
        "spec": {"selector": {"matchLabels": {"controller-uid": "7"}}},
        "status": {"conditions": [{"type": "Failed", "status": "True"}]},
    }
    ended = {"name": "main", "state": {"terminated": {"exitCode": 3}}}

    class Kube:
        async def find(self, path):
            return job

        async def items(self, path, **query):
            is_its = query == {"labelSelector": "controller-uid=7"}
            return [{"status": {"containerStatuses": [ended]}}] * is_its

    order = SimpleNamespace(name="hook", job=SimpleNamespace(namespace="default"))
    assert "container main exited with 3" in (await jobs.run(Kube(), order)).failure
