"""A request that Temporal may or may not have taken."""

import contextlib
from dataclasses import replace
from types import SimpleNamespace

import pytest
from temporalio.testing import ActivityEnvironment

from boatyard.activities.operations import open_operation
from boatyard.activities.work import installation
from boatyard.errors import Passing, Refused
from boatyard.model.progress import State
from boatyard.model.requests import DeleteRequest
from boatyard.model.tasks import Opening
from boatyard.spec.loader import loads
from boatyard.starter.service import starting
from boatyard.store import Store

REQUEST = DeleteRequest(cluster="demo")
SPEC = """{apiVersion: boatyard/v1, kind: Cluster, metadata: {name: demo}, spec: {provider: local,
  version: '1.33', pools: [{name: all, roles: [etcd, control-plane, worker], count: 1}]}}"""


class Silent:
    """A service whose Temporal gives no answer to the first start."""

    def __init__(self, store):
        self.store, self.starts, self.is_taken_up = store, [], False

    async def start_workflow(self, name, argument, workflow_id, *_):
        self.starts.append(workflow_id)
        if self.is_taken_up:
            await self.store.operations.claim(workflow_id, "run")
        if len(self.starts) == 1:
            raise Passing("Temporal did not answer.")

    async def view(self, cluster, operation):
        return await self.store.operations.get(operation.uid)


@pytest.fixture
async def service(tmp_path):
    with contextlib.closing(await Store.open(f"sqlite:///{tmp_path}/db", "k" * 32)) as store:
        service, entry = Silent(store), starting.entry_for(REQUEST, "ann")
        service.operation = await store.operations.add_with_cluster(loads(SPEC)[0], entry)
        yield service


async def test_with_a_key_its_repeat_starts_it(service):
    with pytest.raises(Passing, match="may not have started"):
        await starting.launch(service, service.operation, REQUEST, has_key=True)
    assert (await starting.recall(service, service.operation.uid)).state is State.RUNNING
    assert service.starts == [service.operation.workflow_id] * 2


async def test_one_that_a_worker_has_taken_up_goes_on(service):
    service.is_taken_up = True
    started = await starting.launch(service, service.operation, REQUEST, has_key=False)
    assert started.state is State.RUNNING


async def test_one_that_was_said_not_to_have_started_never_does(service):
    with pytest.raises(Passing, match="was not started"):
        await starting.launch(service, service.operation, REQUEST, has_key=False)

    # Temporal had taken it after all.
    installation.set(SimpleNamespace(store=service.store))
    worker = ActivityEnvironment()
    worker.info = replace(worker.info, workflow_id=service.operation.workflow_id)
    opening = Opening(kind="delete", arguments={"cluster": "demo"}, run_id="run", is_child=False)
    with pytest.raises(Refused, match="was given up"):
        await worker.run(open_operation, opening)
    assert await service.store.operations.open(service.operation.cluster_uid) == []
