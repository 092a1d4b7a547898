from datetime import timedelta
from types import SimpleNamespace

import pytest

from boatyard.decide.kubeconfigs import objects
from boatyard.errors import Passing, Refused
from boatyard.model.access import Grant, ProjectMember
from boatyard.model.audit import Search
from boatyard.model.kubeconfigs import Bearer
from boatyard.model.records import Life
from boatyard.runtime.kubeconfigs import tidying
from tests.store.samples import ANN

HOUR = timedelta(hours=1)
BO = Bearer(holder="Bo", subjects=["bo", "group:dev"])


async def intend(store, cluster, bearer=BO, needs="viewer", lifetime=HOUR):
    return await store.kubeconfigs.intend(cluster, bearer, "view", None, needs, lifetime)


async def give(store, cluster, *how, **more):
    intent = await intend(store, cluster, *how, **more)
    return await store.kubeconfigs.issue(intent, intent.expires_at, ANN)


async def admit(store, subject, *roles):
    await store.projects.set_member("default", ProjectMember(subject=subject, roles=roles), ANN)


async def standing(store, cluster):
    return {each.id for each in await store.kubeconfigs.of(cluster) if not each.revoked_at}


async def details(store, action):
    found = await store.trail.search(Search(action=action), None, 100, newest=False)
    return [each.detail for each in found]


async def test_a_person_keeps_only_those_that_their_roles_still_allow(store, cluster):
    await admit(store, "bo", "admin")
    await admit(store, "group:dev", "approver")
    view, edit, _ = [await give(store, cluster, BO, r) for r in ("viewer", "operator", "admin")]
    root = await give(store, cluster, Bearer(holder="Bo"), "admin")

    await admit(store, "bo", "operator")
    assert await standing(store, cluster) == {view.id, edit.id, root.id}
    await store.projects.remove_member("default", "bo", ANN)
    assert await standing(store, cluster) == {view.id, root.id}
    await store.tokens.issue(Grant(kind="login", name="Cy"), HOUR, ANN)
    await store.tokens.issue(Grant(kind="login", name="Bo", groups=["dev", "new"]), HOUR, ANN)
    assert await standing(store, cluster) == {view.id, root.id}
    await store.tokens.issue(Grant(kind="login", name="Bo"), HOUR, ANN)
    assert await standing(store, cluster) == {root.id}

    assert await store.kubeconfigs.untried() == [cluster]
    causes = [each.rpartition("role ")[2] for each in await details(store, "kubeconfig revoke")]
    assert causes == ["admin is gone.", "operator is gone.", "viewer is gone."]


async def test_an_administrator_keeps_theirs_while_they_are_one(store, cluster):
    chief = BO.model_copy(update={"administrator_as": "group:dev"})
    held = await give(store, cluster, chief, "admin")
    await store.kubeconfigs.keep_administrators({"group:dev"})
    assert await standing(store, cluster) == {held.id}
    await store.kubeconfigs.keep_administrators({""})
    assert await standing(store, cluster) == set()


async def test_none_is_issued_once_the_right_or_the_cluster_is_going(store, cluster):
    with pytest.raises(Refused, match="while it was being made"):
        await give(store, cluster)
    await store.clusters.set_life(cluster, Life.DELETING)
    with pytest.raises(Refused, match="is being deleted"):
        await intend(store, cluster)
    assert await details(store, "kubeconfig") == []


class Cluster:
    """Its accounts are a list."""

    def __init__(self, store, uid, *grants):
        self.store, self.record = store, SimpleNamespace(uid=uid, name="demo")
        self.provider, self.items = self, list(map(objects.account, grants))

    def connect(self, record):
        raise Passing("It does not answer.")

    async def labelled(self, selector):
        return list(self.items)

    async def delete(self, item):
        self.items.remove(item)


async def test_the_expired_and_the_unknown_are_cleared_but_not_one_being_made(store, cluster):
    await admit(store, "bo", "viewer")
    expired, making = await give(store, cluster, lifetime=-HOUR), await intend(store, cluster)
    there = Cluster(store, cluster, expired, making, making.model_copy(update={"id": "unknown"}))
    await tidying.tidy_restored(there, there)
    assert there.items == [objects.account(making)]
    assert [bool(each.cleared_at) for each in await store.kubeconfigs.of(cluster)] == [True, False]


async def test_a_cluster_is_watched_only_until_the_last_has_expired_and_gone(store, cluster):
    await admit(store, "bo", "viewer")
    expired = await give(store, cluster, lifetime=-HOUR)
    assert await store.kubeconfigs.watched() == [cluster]
    await store.kubeconfigs.note_cleared([expired.id])
    assert await store.kubeconfigs.watched() == []
    await store.kubeconfigs.note_cleared([(await give(store, cluster)).id])
    assert await store.kubeconfigs.watched() == [cluster]


async def test_letting_a_silent_cluster_go_names_those_that_still_work(store, cluster):
    await admit(store, "bo", "viewer")
    held = await give(store, cluster)
    (remark,) = await tidying.let_go(Cluster(store, cluster, held), ANN)
    assert f"work until they expire: {held.id}" in remark
    assert await details(store, "kubeconfig abandon") == [remark]
    assert [each.trouble for each in await store.kubeconfigs.of(cluster)] == ["It does not answer."]
