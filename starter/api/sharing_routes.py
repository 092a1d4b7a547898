"""The routes that share credentials, blueprints and classes with other projects."""

from boatyard.spec.values import Name
from boatyard.starter.api.addon_routes import DOCUMENT
from boatyard.starter.api.admin_routes import CREDENTIAL
from boatyard.starter.api.guards import ADMINS, Calling, Served, make_router
from boatyard.starter.service import sharing
from boatyard.starter.service.sharing import Receivers, ShareOrder, ShareView

router = make_router("sharing")


@router.post(CREDENTIAL + "/share", dependencies=ADMINS)
async def share_credential(
    service: Served, caller: Calling, project: Name, name: Name, order: ShareOrder
) -> ShareView:
    """Lets other projects use a credential, which they name as PROJECT/NAME."""
    thing = await sharing.credential(service, project, name)
    return await sharing.share(service, caller, thing, order)


@router.post(CREDENTIAL + "/unshare", dependencies=ADMINS)
async def unshare_credential(
    service: Served, caller: Calling, project: Name, name: Name, order: Receivers
) -> ShareView:
    """Takes a shared credential back from those projects."""
    thing = await sharing.credential(service, project, name)
    return await sharing.unshare(service, caller, thing, order)


@router.post(DOCUMENT + "/share", dependencies=ADMINS)
async def share_document(
    service: Served, caller: Calling, project: Name, kind: str, name: str, order: ShareOrder
) -> ShareView:
    """Lets other projects use all versions of a blueprint or a class, as PROJECT/NAME."""
    thing = await sharing.document(service, project, kind, name)
    return await sharing.share(service, caller, thing, order)


@router.post(DOCUMENT + "/unshare", dependencies=ADMINS)
async def unshare_document(
    service: Served, caller: Calling, project: Name, kind: str, name: str, order: Receivers
) -> ShareView:
    """Takes a shared blueprint or class back from those projects."""
    thing = await sharing.document(service, project, kind, name)
    return await sharing.unshare(service, caller, thing, order)
