"""Holds a spec to what its sender may ask of the worker, before anything is done with it."""

import contextlib
from collections.abc import Sequence

from boatyard.errors import BadInput
from boatyard.model.access import Caller
from boatyard.model.choices import Question
from boatyard.model.documents import DocumentRecord
from boatyard.rules import privileges_of
from boatyard.runtime import privileges
from boatyard.runtime.library import Library
from boatyard.runtime.settling import settled
from boatyard.spec import Cluster
from boatyard.spec.classes import AnyCluster
from boatyard.spec.privileges import privileges_in
from boatyard.starter.service.context import Service


async def permitted(
    service: Service, caller: Caller, given: AnyCluster, drafts: Sequence[DocumentRecord] = ()
) -> Cluster:
    """The whole spec, as it would be recorded."""
    wanted = await settled(service.store, given, drafts)
    await require_for(service, caller, wanted, drafts)
    return wanted


async def require_for(
    service: Service, caller: Caller, wanted: Cluster, drafts: Sequence[DocumentRecord] = ()
) -> None:
    if caller.administrator or not privileges_of(wanted):
        return
    store, names = service.store, wanted.metadata
    record = await store.clusters.find(names.project, names.name)
    recorded = [record.document] if record else []
    library = await Library.of(store, names.project, drafts)
    privileges.require(caller, privileges.new_in_spec(library, wanted, *recorded))


def require_for_part(caller: Caller, question: Question) -> None:
    """For settings that reach a plug-in with no spec around them. Wrong values never do."""
    values = dict.fromkeys(question.model.model_fields)
    for name, info in question.model.model_fields.items():
        with contextlib.suppress(BadInput):
            values[name] = question.get(str(info.alias))
    privileges.require(caller, list(privileges_in(question.model.model_construct(None, **values))))
