"""How two revisions of a spec differ. Both have their defaults filled in, so those never count."""

from collections.abc import Iterator

from boatyard.model.plan import Difference
from boatyard.spec import Cluster


def differences(before: Cluster | None, after: Cluster) -> list[Difference]:
    if before is None:
        return list(_compare("", {}, _tree(after, exclude_defaults=True)))
    return list(_compare("", _tree(before), _tree(after)))


def _tree(cluster: Cluster, *, exclude_defaults: bool = False) -> dict[str, object]:
    tree = cluster.model_dump(
        mode="json", exclude={"api_version", "kind"}, exclude_defaults=exclude_defaults
    )
    tree["spec"]["pools"] = {pool.pop("name"): pool for pool in tree["spec"].get("pools", ())}
    return tree


def _compare(path: str, before: object, after: object) -> Iterator[Difference]:
    if isinstance(before, dict | None) and isinstance(after, dict | None):
        old, new = before or {}, after or {}
        for key in old | new:
            yield from _compare(f"{path}.{key}".lstrip("."), old.get(key), new.get(key))
    elif before != after and (before, after) not in ((None, []), ([], None)):
        yield Difference(path=path, before=before, after=after)
