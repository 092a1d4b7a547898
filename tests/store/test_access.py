from datetime import timedelta

import pytest

from boatyard.errors import Unidentified
from boatyard.model.access import Grant, ProjectMember, TokenKind
from boatyard.model.audit import Search
from boatyard.model.records import Author
from tests.store.samples import add_cluster

ROOT = Author(actor="root")


async def test_a_person_has_the_roles_of_their_name_and_groups_as_they_are_now(store):
    await store.projects.create("blue", "", ROOT)
    for subject, role in [("ann@x.org", "approver"), ("group:sre", "operator"), ("bob", "admin")]:
        await store.projects.set_member("blue", ProjectMember(subject=subject, roles=[role]), ROOT)
    grant = Grant(kind=TokenKind.LOGIN, name="Ann@x.org", groups=["sre"])
    record, text = await store.tokens.issue(grant, timedelta(hours=1), ROOT)
    assert (await store.tokens.present(text))[1] == {"blue": ["operator", "approver"]}
    await store.projects.remove_member("blue", "group:sre", ROOT)
    assert (await store.tokens.present(text))[1] == {"blue": ["approver"]}
    assert (await store.tokens.revoke(record, ROOT)).used_at
    with pytest.raises(Unidentified, match="boatyard login"):
        await store.tokens.present(text)


async def test_a_project_exists_once_it_is_made_or_holds_something(store):
    await store.projects.create("blue", "Payments", ROOT)
    await add_cluster(store, project="red")
    assert await store.projects.all() == {"blue": "Payments", "default": "", "red": ""}


async def test_the_trail_is_searched_by_cluster_and_by_text(store):
    await add_cluster(store, name="one", project="red")
    await add_cluster(store, name="two", project="red")
    await store.trail.add(None, "provider/eks", Author(actor="root", reason="50%_off"), "disable")

    async def subjects(**search):
        found = await store.trail.search(Search(**search), None, 10, newest=False)
        return [each.subject for each in found]

    assert await subjects(cluster="two") == ["cluster/red/two"]
    assert await subjects(text="%_OFF") == ["provider/eks"]
    assert await subjects(projects=["red"]) == ["cluster/red/one", "cluster/red/two"]
    assert await subjects(projects=[]) == []
