"""The rules for a cluster's config."""

from collections.abc import Iterator

from boatyard.plugin import Version, listing
from boatyard.providers.eks.catalogue import is_pinned, numbers
from boatyard.providers.eks.checks.cni_policy import NEEDED_FROM, lacking, remedy
from boatyard.providers.eks.common import LONGEST_NAME, EksDesign
from boatyard.providers.eks.config import CNI, AuthenticationMode, EksConfig, Grant
from boatyard.providers.eks.rules import auto_mode, network, pools
from boatyard.providers.eks.rules.places import CONFIG, MOST_TAGS, Place, bad_name
from boatyard.providers.eks.values import mapping
from boatyard.spec import Problem, TaintEffect
from boatyard.spec.placement import Operator

LONGEST_IN_EKS = 100
RETENTIONS = (
    1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922,
    3288, 3653,
)  # fmt: skip
FIRST_WITH_IPV6 = (1, 10, 1)


def problems(design: EksDesign) -> Iterator[Problem]:
    config = design.config
    if design.spec.version and Version.parse(design.spec.version).patch is not None:
        yield Problem(("spec", "version"), "EKS picks the patch itself.", "Give only the minor.")
    yield from network.problems(design)
    yield from auto_mode.problems(design)
    yield from _identities(config)
    yield from _addons(config)
    yield from _tolerations(config)
    if config.logging.retention_days not in (None, *RETENTIONS):
        advice = f"Choose among {listing(map(str, RETENTIONS), most=len(RETENTIONS))}."
        yield CONFIG("logging.retentionDays", "CloudWatch has no such period.", advice)
    if config.kms_key and config.kms_key.split(":")[3] != config.region:
        yield CONFIG("kmsKey", f"the key is not in {config.region}.", "Give one that is.")
    if config.proxy.no_proxy and not config.proxy.on:
        yield CONFIG("proxy.noProxy", "there is no proxy to go around.", "Add httpProxy.")
    if config.vpc.existing:
        # It may be an import, so the rest waits until something is known to be new.
        yield from bad_name(CONFIG, design.name, LONGEST_IN_EKS)
    else:
        yield from at_creation(design)
    for number, pool in enumerate(design.spec.pools):
        yield from pools.problems(design, number, pool)
        if not config.vpc.existing:
            yield from pools.at_creation(design, number, pool)


def at_creation(design: EksDesign) -> Iterator[Problem]:
    """What a cluster that others made need not keep to."""
    yield from bad_name(CONFIG, design.name, LONGEST_NAME)
    if len(design.config.tags) > MOST_TAGS:
        yield CONFIG(
            "tags", "there are too many.", f"Keep to {MOST_TAGS}, since AWS allows 50 in all."
        )


def _identities(config: EksConfig) -> Iterator[Problem]:
    iam, at = config.iam, CONFIG.under("iam")
    for name, grant in iam.service_accounts.items():
        here = at.under("serviceAccounts", name)
        if not iam.with_oidc:
            yield here("", "its role needs the OIDC provider.", "Set iam.withOidc to true.")
        if grant.role_arn or not grant.has_policies:
            yield here("", "this makes a role from policies.", "Give policies, and no roleArn.")
    for name, grant in iam.pod_identity_associations.items():
        here = at.under("podIdentityAssociations", name)
        yield from _grant(here, grant)
        if not grant.role_arn and not grant.has_policies:
            yield here("", "it has no role.", "Give roleArn, or policies to make one from.")
    grants = [*iam.service_accounts.values(), *iam.pod_identity_associations.values()]
    names = [each.role_name for each in (*grants, *config.addons.values()) if each.role_name]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        yield at("", f"two roles would be called {listing(twice)}.", "Rename one.")
    if config.access.entries and config.access.authentication_mode is AuthenticationMode.CONFIG_MAP:
        advice = "Set authenticationMode to API_AND_CONFIG_MAP."
        yield CONFIG("access.entries", "CONFIG_MAP has no access entries.", advice)


def _grant(at: Place, grant: Grant) -> Iterator[Problem]:
    if grant.role_arn and (grant.has_policies or grant.role_name):
        message = "a role that exists is used as it is."
        yield at("roleArn", message, "Give it alone, or give policies in its place.")


def _addons(config: EksConfig) -> Iterator[Problem]:
    for name, addon in config.enabled_addons.items():
        at = CONFIG.under("addons", name)
        yield from _grant(at, addon)
        if addon.has_policies and not addon.pod_identity and not config.iam.with_oidc:
            advice = "Set iam.withOidc, or the add-on's podIdentity, to true."
            yield at("", "its pods could not take the role.", advice)
    cni, at = config.addons[CNI], CONFIG.under("addons", CNI)
    if not cni.version or not is_pinned(cni.version):
        return
    if config.ipv6 and numbers(cni.version) < FIRST_WITH_IPV6:
        yield at("version", f"{cni.version} has no IPv6.", "Use v1.10.1 or later.")
    # Policies that are given by ARN can be read only with a credential, so `check` does that.
    alone = cni.attach_policy and not cni.attach_policy_arns
    missing = lacking([mapping(cni.attach_policy)]) if alone else []
    if missing and numbers(cni.version) >= NEEDED_FROM:
        yield at("attachPolicy", f"it does not allow {listing(missing)}.", remedy(cni.version))


def _tolerations(config: EksConfig) -> Iterator[Problem]:
    placement, at = config.system_components_placement, CONFIG.under("systemComponentsPlacement")
    for place, scheduling in (
        (at, placement),
        (at.under("daemonSetOverride"), placement.daemon_set_override),
    ):
        for number, each in enumerate(scheduling.tolerations):
            here, exists = place.under("tolerations", number), each.operator is Operator.EXISTS
            if exists and each.value:
                yield here("value", "Exists matches any value.", "Leave it out, or use Equal.")
            if not exists and not each.key:
                yield here("key", "missing.", "Add it, or use the operator Exists.")
            if each.toleration_seconds is not None and each.effect is not TaintEffect.NO_EXECUTE:
                yield here("tolerationSeconds", "only NoExecute waits.", "Set that effect.")
