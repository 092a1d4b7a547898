"""What a cluster brings along from an earlier installation."""

import contextlib
from dataclasses import dataclass, field

from pydantic import ValidationError

from boatyard import registry
from boatyard.errors import BadInput, Refused
from boatyard.machines.vm import VmDriver
from boatyard.machines.vm.estate import MACHINE, PLACE, TAGGED
from boatyard.model.access import Caller
from boatyard.model.backups import Bundle
from boatyard.model.claims import Claim
from boatyard.model.plan import Finding
from boatyard.model.records import ClusterRecord, Life, Snapshot
from boatyard.ports import Distribution
from boatyard.providers.hosts.adoption.adopter import caution
from boatyard.runtime import privileges
from boatyard.spec import Cluster
from boatyard.spec.privileges import Privilege, privileges_in
from boatyard.starter.service import recovering
from boatyard.starter.service.adopting.orders import AdoptOrder, Keys
from boatyard.starter.service.adopting.releasing import manifest_of
from boatyard.starter.service.context import Service


@dataclass(frozen=True)
class Luggage:
    bundle: Bundle
    earlier: str | None = None
    """The UID under which the keys were written."""
    snapshots: list[Snapshot] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


async def keys_for(service: Service, order: AdoptOrder, document: Cluster) -> Keys | None:
    names, keys = document.metadata, order.keys
    if order.source and keys:
        raise BadInput("Give the keys of a release, or else snapshots, but not both.")
    if order.source:
        bundle, shelf = await recovering.newest(service, names.project, names.name, order.source)
        keys = Keys(bundle=bundle, snapshots=shelf)
    about = keys and keys.bundle.manifest
    if about and (about.cluster, about.provider) != (names.name, document.spec.provider):
        raise BadInput(
            f"These keys are of the {about.provider} cluster {about.cluster}. Give them with the "
            "spec that was handed over beside them."
        )
    return keys


async def unpack(
    service: Service, caller: Caller, keys: Keys | None, record: ClusterRecord
) -> Luggage:
    """Anybody can write keys, so a host is reached only as the spec says, and never as they do."""
    if keys is None:
        return Luggage(Bundle(manifest=manifest_of(record), document={}))
    bundle, earlier = keys.bundle, keys.bundle.manifest.cluster_uid
    claims = [each for each in bundle.claims if each.place.startswith("vm/")]
    for claim in claims:
        privileges.require(caller, _privileges_of(claim))
    secrets = ({TAGGED: earlier} if claims else {}) | bundle.secrets
    if await service.store.adoptions.life_of(secrets.get(TAGGED, earlier)) not in (
        None,
        Life.DELETED,
    ):
        raise Refused("This installation still has the cluster of these keys. Release it first.")
    shelf = [e for e in keys.snapshots if not e.on_host and (e.credential or caller.administrator)]
    findings = list(_objections(bundle, record.document))
    if len(shelf) < len(keys.snapshots):
        evidence = (
            "Its snapshots in a folder are not listed here, since that needs an administrator."
        )
        findings.append(caution("snapshots-left", evidence, "Take a new one."))
    moved = under(bundle.model_copy(update={"claims": claims, "secrets": secrets}), record)
    return Luggage(moved, earlier, shelf, findings)


def under(bundle: Bundle, record: ClusterRecord) -> Bundle:
    """With the record's UID, also where the claims on virtual machines spell it."""
    old = bundle.manifest.cluster_uid

    def moved(claim: Claim) -> Claim:
        texts = {name: value for name, value in claim if isinstance(value, str)}
        return claim.model_copy(update={k: v.replace(old, record.uid) for k, v in texts.items()})

    claims = [moved(each) for each in bundle.claims]
    return bundle.model_copy(update={"manifest": manifest_of(record), "claims": claims})


def _privileges_of(claim: Claim) -> list[Privilege]:
    """It keeps the settings that its machine was made with, which the spec need not show."""
    needed = (
        {"driver", "settings", "account"}
        if claim.place.startswith((MACHINE, PLACE))
        else {"driver"}
    )
    needed |= {"pool", "roles", "zone"} if claim.place.startswith(MACHINE) else set()
    with contextlib.suppress(ValidationError):
        if needed <= claim.listing.keys():
            if "settings" not in needed:
                return []
            driver = registry.driver_class(str(claim.listing["driver"]))
            if issubclass(driver, VmDriver):
                settings = driver.settings_model.model_validate(claim.listing["settings"])
                return list(privileges_in(settings, ("keys", claim.host_name)))
    raise BadInput(
        f"These keys are damaged, at {claim.host_name}. Give them as they were handed over."
    )


def _objections(bundle: Bundle, wanted: Cluster) -> list[Finding]:
    provider = registry.provider_class(wanted.spec.provider)
    assert issubclass(provider, Distribution)
    try:
        return list(provider.objections(Cluster.model_validate(bundle.document), wanted))
    except (ValidationError, KeyError):
        raise BadInput("The spec in these keys is not one that this Boatyard reads.") from None
