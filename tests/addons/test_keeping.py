"""What `keepResources` asks for holds, whenever a sweep happens to look at the cluster."""

import asyncio
import contextlib
import json
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from boatyard.activities import addon_watch, addons
from boatyard.model.records import Life
from boatyard.runtime.addons.survey import fitter_for
from boatyard.starter.service import documents
from boatyard.starter.service.context import Service
from tests.support.addons import config_map, fleet
from tests.support.described import changed


def bundle(**spec):
    resources, targets = [{"content": json.dumps(config_map("own"))}], [{"clusterSelector": {}}]
    return fleet("Bundle", "own", resources=resources, targets=targets, **spec)


@pytest.fixture
async def cluster(shelf, monkeypatch):
    releases = SimpleNamespace(newest=AsyncMock(return_value={}))
    installer = SimpleNamespace(kube=None, version="1.33", releases=releases)
    monkeypatch.setattr(addon_watch, "installer_for", lambda _: contextlib.nullcontext(installer))
    monkeypatch.setattr(addon_watch, "_is_busy", AsyncMock(return_value=False))
    monkeypatch.setattr(addon_watch, "start_unasked", AsyncMock())
    await shelf.keep(bundle())
    made = changed(await shelf.stored_cluster("shop"), life=Life.CREATED)
    await shelf.store.addons.amend(made.record.uid, "own", {})
    return made


async def begin_to_delete(shelf):
    await shelf.keep(bundle(keepResources=True))
    library = await shelf.library()
    service, record = Service(shelf.boatyard, None), library.named("Bundle", "own")
    await documents._note_what_is_kept(service, library, record)


async def standing(cluster):
    return (await cluster.store.addons.of(cluster.record.uid))["own"]


async def test_a_look_in_the_midst_of_the_deletion_does_not_undo_it(shelf, cluster):
    await begin_to_delete(shelf)
    await addon_watch.look_at(cluster)
    assert (await standing(cluster)).checked_at
    assert (await standing(cluster)).keeps


async def test_nor_does_one_that_read_the_documents_just_before(shelf, cluster, monkeypatch):
    async def overtaken(*arguments, **how):
        fitter = await fitter_for(*arguments, **how)
        await begin_to_delete(shelf)
        return fitter

    monkeypatch.setattr(addon_watch, "fitter_for", overtaken)
    await addon_watch.look_at(cluster)
    assert (await standing(cluster)).keeps


async def test_a_document_that_comes_back_without_it_is_pruned_as_usual(shelf, cluster):
    await begin_to_delete(shelf)
    await shelf.keep(bundle())
    await addon_watch.look_at(cluster)
    assert not (await standing(cluster)).keeps


async def test_a_delivery_that_notes_its_progress_meanwhile_does_not_undo_it(shelf, cluster):
    work = SimpleNamespace(store=shelf.store, record=cluster.record)
    await asyncio.gather(
        addons._note(work, "own", message="Waiting."),
        shelf.store.addons.amend(cluster.record.uid, "own", {"keeps": True}),
    )
    found = await standing(cluster)
    assert (found.message, found.keeps) == ("Waiting.", True)
