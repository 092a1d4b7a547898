"""What a spec may say about how its pools are rolled."""

from collections.abc import Iterator

from boatyard.decide import versions
from boatyard.decide.pace import Pace
from boatyard.decide.roles import controls
from boatyard.spec import ClusterSpec, Pool, Problem
from boatyard.spec.problems import KeyPath
from boatyard.spec.rollout import Strategy
from boatyard.spec.values import Version


def problems(spec: ClusterSpec, *, hosted: bool) -> Iterator[Problem]:
    places = {pool.name: ("spec", "pools", number) for number, pool in enumerate(spec.pools)}
    for pool, cause, remedy in Pace(spec).standstills():
        yield Problem((*places[pool.name], "upgrade"), cause, remedy)
    if hosted:
        strategies: dict[KeyPath, Strategy | None] = {("spec",): spec.upgrade.strategy}
        strategies |= {places[pool.name]: pool.upgrade.strategy for pool in spec.pools}
        for place in (p for p, strategy in strategies.items() if strategy is Strategy.IN_PLACE):
            message = "a cloud's nodes are replaced, never changed in place."
            yield Problem((*place, "upgrade", "strategy"), message, "Remove this key.")
        return
    for pool in spec.pools:
        if controls(pool):
            yield from _control_problems(pool, places[pool.name])
        elif pool.version and spec.version:
            most_skew = versions.most_skew(Version.parse(pool.version))
            yield from held_version_problems(pool, spec.version, most_skew, places[pool.name])


def held_version_problems(
    pool: Pool, version: str, most_skew: int, place: KeyPath
) -> Iterator[Problem]:
    held, wanted = Version.parse(pool.version or version), Version.parse(version)
    if held.major != wanted.major or not 0 <= wanted.minor - held.minor <= most_skew:
        yield Problem(
            (*place, "version"),
            f"it cannot be held at {pool.version} under a {version} control plane.",
            f"It may be up to {most_skew} minors older, and never newer.",
        )


def _control_problems(pool: Pool, place: KeyPath) -> Iterator[Problem]:
    held = {
        ("version",): pool.version,
        ("upgrade", "paused"): pool.upgrade.paused,
        ("upgrade", "hold"): pool.upgrade.hold,
    }
    for keys in (keys for keys, value in held.items() if value):
        message = "only workers can stay behind, since no node may pass the control plane."
        yield Problem((*place, *keys), message, "Remove this key, or pause the operation.")
    if pool.upgrade.strategy is Strategy.REPLACE:
        message = "etcd and the control plane are upgraded in place."
        advice = "Remove this key. `boatyard roll --replace` renews their machines."
        yield Problem((*place, "upgrade", "strategy"), message, advice)
