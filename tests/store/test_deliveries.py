import pytest

from boatyard.model.plan import Gate
from boatyard.model.progress import Progress, State
from boatyard.model.tasks import Report
from boatyard.spec.hooks import Notification
from tests.decide.world import document
from tests.store.samples import end, entry


@pytest.fixture
async def operation(store):
    wishes = [Notification(credential="chat"), Notification(credential="pager", events=["paused"])]
    plain = document()
    spec = plain.model_copy(
        update={"spec": plain.spec.model_copy(update={"notifications": wishes})}
    )
    return await store.operations.add_with_cluster(spec, entry("create"))


async def test_each_piece_of_news_is_queued_once_however_often_it_is_reported(store, operation):
    a, b = (Gate(id=name, question="Sure?") for name in "ab")
    asking = State.AWAITING_APPROVAL
    for state, gates in [(asking, [a]), (asking, [a, b]), (State.PAUSED, [b]), (asking, [b])]:
        report = Report(operation=operation.uid, progress=Progress(state=state, gates=gates))
        await store.operations.report(report)
        await store.operations.report(report)
    await end(store, operation)
    await end(store, operation)
    queued = await store.deliveries.queued()
    assert [(d.credential, d.notice.data["state"], d.notice.data["gate"]) for d in queued] == [
        ("chat", "awaiting-approval", "a"),
        ("chat", "awaiting-approval", "b"),
        ("chat", "paused", None),
        ("pager", "paused", None),
        ("chat", "succeeded", None),
    ]

    shelf, (first, second, _, pager, _) = store.deliveries, queued
    await shelf.tried(first.id, "It answered 503.")
    assert [await shelf.is_behind_another(each) for each in (second, pager)] == [True, False]
    await shelf.give_up(first.id, "It answered 410.")
    assert not await shelf.is_behind_another(second)
    await shelf.tried(second.id, None)
    await shelf.give_up(second.id, "Too late.")
    (lost,) = await shelf.undelivered(operation.cluster_uid, operation.uid)
    [dossier] = (await store.dossiers.of([operation.cluster_uid])).values()
    assert dossier.undelivered == [lost]
    assert str(lost).endswith("to chat was given up (attempts: 1). It answered 410.")
