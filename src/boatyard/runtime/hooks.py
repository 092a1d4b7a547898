"""What a spec's hooks, gates and notifications rely on: credentials, and hosts with a shell."""

from urllib.parse import urlsplit

from boatyard import registry
from boatyard.errors import BadInput, listing
from boatyard.hosted.web_credentials import (
    HttpCredential,
    PagerDutyCredential,
    WebhookCredential,
)
from boatyard.ports import Credentials, Distribution, MachineDriver
from boatyard.runtime.credentials import open_credential
from boatyard.runtime.managed import Managed
from boatyard.spec import Cluster, Pool
from boatyard.spec.actions import HttpCall
from boatyard.spec.hooks import NotifiedEvent


async def vet_hooks(cluster: Managed, wanted: Cluster) -> None:
    """Refuse now what would otherwise fail with a node half done, or tell nobody."""
    spec = wanted.spec
    calls = [*(hook.http for hook in spec.hooks), *(gate.call for gate in spec.upgrade.gates)]
    for call in filter(None, calls):
        await http_credential(cluster, call)
    for hook in spec.hooks:
        if hook.command and not (spec.pools and all(has_hosts(cluster, p) for p in spec.pools)):
            raise BadInput(
                f"Hook {hook.name} is a command, and Boatyard has no shell on the nodes of this "
                f"{spec.provider} cluster. Use `job` or `http` instead."
            )
    for each in spec.notifications:
        shelf, project = cluster.store.credentials, cluster.record.project
        receiver = await open_receiver(shelf, project, each.credential)
        others = set(each.events or ()) - {NotifiedEvent.ALARM}
        if others and isinstance(receiver, PagerDutyCredential):
            raise BadInput(
                f"Credential {each.credential} is for PagerDuty, which takes only alarms. Remove "
                f"{listing(sorted(others))} from its events, or send those to a webhook."
            )


async def open_receiver(
    shelf: Credentials, project: str, name: str
) -> WebhookCredential | PagerDutyCredential:
    record, _ = await shelf.open(project, name)
    if record.type == PagerDutyCredential.type_name:
        return await open_credential(shelf, project, name, PagerDutyCredential)
    return await open_credential(shelf, project, name, WebhookCredential)


def has_hosts(cluster: Managed, pool: Pool) -> bool:
    if not isinstance(cluster.provider, Distribution):
        return False
    return registry.driver_class(cluster.driver_of(pool)).connect is not MachineDriver.connect


async def http_credential(cluster: Managed, call: HttpCall) -> HttpCredential | None:
    if (name := call.credential) is None:
        return None
    shelf, project = cluster.store.credentials, cluster.record.project
    credential = await open_credential(shelf, project, name, HttpCredential)
    if not credential.covers(call.url):
        raise BadInput(
            f"Credential {name} is for {credential.url}, and may not be sent to "
            f"{call.url.partition('?')[0]}. Store another for that address."
        )
    if call.through_site and urlsplit(call.url).scheme != "https":
        raise BadInput(
            f"Credential {name} would cross a site's agent in plain text, on its way to "
            f"{call.url.partition('?')[0]}. Use https://, or leave throughSite out."
        )
    return credential
