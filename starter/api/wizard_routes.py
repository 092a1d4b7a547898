"""The routes of the console's wizard."""

import asyncio

from boatyard.model import form_views, views
from boatyard.spec import Metadata
from boatyard.spec.values import Name
from boatyard.starter.api.guards import ADMINS, CLUSTER, OPERATORS, Calling, Served, make_router
from boatyard.starter.service import credentials, keeping, statuses
from boatyard.starter.service.wizard import cards, choices, copies, drafts, forms, uploads

PROJECT = "/projects/{project}"
router = make_router("wizard")


@router.get("/forms")
async def list_forms(service: Served) -> list[form_views.Card]:
    """Lists the ways to create or import a cluster."""
    return await cards.cards(service)


@router.get("/forms/{provider}", response_model_exclude_defaults=True)
async def get_form(provider: str, driver: str | None = None) -> form_views.FormView:
    """Describes the console's form for a provider, with a machine driver if one is named."""
    return await asyncio.to_thread(forms.form_of, provider, driver)


@router.post(PROJECT + "/choices", dependencies=OPERATORS)
async def list_choices(
    service: Served, caller: Calling, project: Name, inquiry: choices.Inquiry
) -> form_views.ChoicesView:
    """Suggests values for a field. If the provider cannot tell, the answer says why and has no
    options."""
    return await choices.answer(service, caller, project, inquiry)


@router.post(PROJECT + "/spec-checks", dependencies=OPERATORS)
async def check_spec(service: Served, project: Name, draft: drafts.Draft) -> form_views.CheckedSpec:
    """Gives a form's values or YAML as YAML and as a spec, or every problem with its line."""
    return await drafts.check(service, project, draft)


@router.post(PROJECT + "/kubeconfig-contexts", dependencies=OPERATORS)
async def list_kubeconfig_contexts(
    project: Name, upload: uploads.Upload
) -> list[form_views.ContextView]:
    """Lists the contexts in the text of a kubeconfig, and stores nothing."""
    return await asyncio.to_thread(uploads.contexts, upload)


@router.post(CLUSTER + "/kubeconfig-text", dependencies=OPERATORS)
async def import_kubeconfig_text(
    service: Served, caller: Calling, project: Name, name: Name, upload: uploads.Upload
) -> views.StatusView:
    """Imports a running cluster by the text of a kubeconfig."""
    order = await asyncio.to_thread(uploads.as_import, upload)
    metadata = Metadata(name=name, project=project)
    record = await keeping.import_cluster(service, metadata, order, caller)
    return await statuses.status(service, service.boatyard.managed(record))


@router.post(PROJECT + "/credentials/{name}/copies", dependencies=ADMINS)
async def copy_credential(
    service: Served, caller: Calling, project: Name, name: Name, order: copies.Copying
) -> credentials.CredentialView:
    """Copies a credential with the same secrets, and another value in a field that has choices."""
    creation = await copies.creation(service, project, name, order)
    return await credentials.create(service, project, order.name, creation, caller)
