"""The roles that a spec names must exist before anything is given them."""

from collections.abc import Iterator, Sequence

from boatyard.plugin import Change, Finding, Refused, Verb
from boatyard.providers.eks.common import EksSite, aws_of, last_part, role_arn
from boatyard.providers.eks.config import Grant
from boatyard.providers.eks.reading.seen import Seen
from boatyard.providers.eks.records import ADDON, ASSOCIATION, role_key
from boatyard.providers.eks.templates.cluster import pod_role_name


async def findings(site: EksSite, seen: Seen, changes: Sequence[Change]) -> list[Finding]:
    config, iam = site.config, site.config.iam
    grants: dict[str, Grant] = {role_key(ADDON, n): it for n, it in config.enabled_addons.items()}
    grants |= {role_key(ASSOCIATION, n): it for n, it in iam.pod_identity_associations.items()}
    for key, grant in grants.items():
        made = seen.outputs.get(pod_role_name(key))
        if made and grant.role_arn and last_part(grant.role_arn) == last_part(made):
            raise Refused(
                f"The stack made role {grant.role_arn}, and deletes it once a `roleArn` takes its "
                "place. Leave `roleArn` out, or name another role."
            )
    to_be_made = {each.role_name for each in (*grants.values(), *iam.service_accounts.values())}
    for role in dict.fromkeys(filter(None, _handed_over(site, changes))):
        if last_part(role) in to_be_made:
            continue
        found = await role_arn(aws_of(site), last_part(role))
        if role.startswith("arn:") and role.split(":")[:5] != found.split(":")[:5]:
            raise Refused(f"Role {role} is not in the cluster's account. Did you mean {found}?")
    return []


def _handed_over(site: EksSite, changes: Sequence[Change]) -> Iterator[str | None]:
    config, pods = site.config, site.config.iam.pod_identity_associations
    named = {f"addons.{name}": addon.role_arn for name, addon in config.enabled_addons.items()}
    named |= {f"iam.podIdentityAssociations.{name}": it.role_arn for name, it in pods.items()}
    named["autoMode"] = config.auto_mode.node_role
    for name, profile in config.fargate_profiles.items():
        named[f"fargateProfiles.{name}"] = profile.pod_execution_role
    for change in changes:
        if change.verb is Verb.CREATE:
            yield from (config.iam.service_role, config.auto_mode.node_role)
        elif change.verb is Verb.ADD_POOL:
            yield site.pool_config(site.pool(change.pool)).node_role
        elif change.verb is Verb.CONFIGURE:
            yield named.get(change.field or "")
