"""Hands each change to what makes it."""

from collections.abc import Awaitable, Callable

from boatyard.plugin import Refused, Roller, Verb
from boatyard.providers.eks import teardown
from boatyard.providers.eks.changing import access, addons, cluster, managed, pools, self_managed
from boatyard.providers.eks.changing.work import Work

Maker = Callable[[Work], Awaitable[str | None]]

BY_FIELD: dict[str, Maker] = {
    "tags": cluster.retag,
    "autoMode": cluster.set_auto_mode,
    "kmsKey": cluster.encrypt,
    "logging.retentionDays": cluster.keep_logs,
    "iam.withOidc": cluster.register_issuer,
    "iam.podIdentityAssociations": access.set_association,
    "access.entries": access.set_entry,
    "fargateProfiles": access.set_profile,
    "addons": addons.configure,
}
BY_VERB: dict[Verb, Maker] = {
    Verb.PREPARE: cluster.prepare,
    Verb.CREATE: cluster.create,
    Verb.UPGRADE: cluster.move,
    Verb.ROLL_BACK: cluster.move,
    Verb.UPGRADE_ADDON: addons.upgrade,
    Verb.DELETE: teardown.delete_cluster,
    Verb.CLEAN_UP: teardown.clean_up,
}


async def begin(work: Work) -> str | None:
    change = work.change
    if change.verb is Verb.CONFIGURE:
        makers = (m for key, m in BY_FIELD.items() if f"{change.field}.".startswith(f"{key}."))
        return await next(makers, cluster.configure)(work)
    return await (_pool_maker(work) if change.pool else BY_VERB[change.verb])(work)


def _pool_maker(work: Work) -> Maker:
    present, verb = work.live.pool(work.change.pool), work.change.verb
    if present and present.rolled_by is Roller.OTHER:
        raise Refused(f"Another tool owns pool {present.name}. Change it there.")
    by_us = bool(present and present.rolled_by is Roller.BOATYARD)
    match verb:
        case Verb.PREPARE:
            return pools.prepare
        case Verb.ADD_POOL:
            return (
                self_managed.add if work.site.pool_config(work.pool).self_managed else managed.add
            )
        case Verb.SCALE_POOL:
            return pools.scale
        case Verb.REMOVE_MACHINE | Verb.REPLACE_MACHINE:
            return pools.end_machine
        case Verb.REMOVE_POOL:
            return self_managed.remove if by_us else managed.remove
        case Verb.CONFIGURE_POOL:
            return self_managed.configure if by_us else managed.configure
    return self_managed.move if by_us else managed.move
