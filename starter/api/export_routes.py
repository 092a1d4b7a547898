"""The routes that give specs as files."""

import asyncio
import itertools
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any

from fastapi import Query, Response

from boatyard.errors import NotFound
from boatyard.model.access import Caller, ProjectRole
from boatyard.runtime.exporting.choosing import used_by
from boatyard.runtime.exporting.tree import tree_of
from boatyard.runtime.library import Library
from boatyard.spec import Cluster, dump
from boatyard.spec.values import Name
from boatyard.starter.api.guards import CLUSTER, VIEWERS, Calling, Live, Served, make_router

YAML, ZIP = "application/yaml", "application/zip"
FILES: dict[int | str, dict[str, Any]] = {200: {"content": {YAML: {}, ZIP: {}}}}
router = make_router("clusters")


class Layout(StrEnum):
    STANDARD = "standard"
    GIT = "git"


LaidOut = Annotated[
    Layout,
    Query(
        description="`standard` is YAML, of clusters alone. `git` is a zip file of a folder tree "
        "with their documents too, in which LEFT-OUT.txt names any that were withheld."
    ),
]


@router.get(CLUSTER + "/export", dependencies=VIEWERS, response_class=Response, responses=FILES)
async def export_cluster(
    service: Served, caller: Calling, cluster: Live, layout: LaidOut = Layout.STANDARD
) -> Response:
    """Gives a cluster's spec as a file, alone or with the documents that it uses."""
    record = cluster.record
    if layout is Layout.STANDARD:
        return await _standard(record.name, [record.document])
    library = await Library.of(service.store, record.project)
    used = used_by(library, record.document)
    export = await asyncio.to_thread(
        tree_of, library, [record.document], used, may_read=_may_read(caller, library)
    )
    return _download(f"{record.name}.zip", ZIP, await asyncio.to_thread(export.archive))


@router.get(
    "/projects/{project}/export", dependencies=VIEWERS, response_class=Response, responses=FILES
)
async def export_project(
    service: Served, caller: Calling, project: Name, layout: LaidOut = Layout.STANDARD
) -> Response:
    """Gives the specs of all a project's clusters as a file, alone or with its documents."""
    if project not in (known := await service.store.projects.all()):
        raise NotFound.among("project", project, filter(caller.sees, known))
    records = sorted(await service.store.clusters.all(project), key=lambda each: each.name)
    clusters = [each.document for each in records]
    if layout is Layout.STANDARD:
        return await _standard(project, clusters)
    library = await Library.of(service.store, project)
    own = [each for each in library.records if each.project == project]
    used = itertools.chain(own, *(used_by(library, each) for each in clusters))
    export = await asyncio.to_thread(
        tree_of, library, clusters, used, may_read=_may_read(caller, library)
    )
    return _download(f"{project}.zip", ZIP, await asyncio.to_thread(export.archive))


def _may_read(caller: Caller, library: Library) -> bool:
    """A document can hold a secret that nothing tells from any other value."""
    return caller.holds(ProjectRole.OPERATOR, library.project)


async def _standard(name: str, clusters: Sequence[Cluster]) -> Response:
    text = await asyncio.to_thread("---\n".join, map(dump, clusters))
    return _download(f"{name}.yaml", YAML, text.encode())


def _download(name: str, media_type: str, content: bytes) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return Response(content, headers=headers, media_type=media_type)
