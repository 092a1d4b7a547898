"""The secret values that the store knows, to be searched for in all that a bundle holds."""

import asyncio
import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from boatyard import registry
from boatyard.errors import BoatyardError, Passing
from boatyard.store import Store
from boatyard.telemetry.redaction import SECRET_NAME

# Sealed beside the secrets of a cluster, but needed to make sense of its errors.
NO_SECRETS = ("endpoint", "port")
# In a kubeconfig and the like. Any other long value is taken for a key.
NAMING = ("name", "cluster", "user", "namespace", "server", "current-context", "apiVersion")
LONG = 24


class KnownSecrets:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.values: set[str] = set()
        self.unread: list[str] = []

    async def add_project(self, project: str, cluster_uids: Sequence[str]) -> None:
        """Not another project's: whoever can plant a guess would see whether it was taken out."""
        store = self._store
        for uid in cluster_uids:
            with self._reading(f"a cluster of project {project}"):
                for name, value in (await store.secrets.all(uid)).items():
                    self.values.update(() if name in NO_SECRETS else _parts(value))
        for name in await store.credentials.names(project):
            if not name.startswith(f"{project}/"):
                with self._reading(f"credential {name} of project {project}"):
                    record, values = await store.credentials.open(project, name)
                    self.values.update(await asyncio.to_thread(_secrets_in, record.type, values))
        with self._reading(f"the documents of project {project}"):
            for document in await store.documents.all(project):
                self.values.update(_leaves(document.body, long_too=False))
        with self._reading(f"the keys of project {project}"):
            self.values.add(await store.recovery_keys.kept(project) or "")
            for server in await store.registrations.servers(project):
                self.values.update(_leaves(server.kubeconfig))
            for site in await store.sites.all(project):
                self.values.update(
                    each.secret for each in await store.tunnels.to(project, site.name)
                )

    @contextlib.contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except Passing:
            raise
        except BoatyardError:
            self.unread.append(what)


def _secrets_in(type_name: str, values: dict[str, Any]) -> list[str]:
    try:
        found = list(registry.credential_class(type_name).model_validate(values).secrets())
    except (BoatyardError, ValueError):
        # Its plug-in is gone, so any field may be one.
        found = list(_leaves(values, is_secret=True))
    return [part for secret in found for part in _parts(secret)]


def _parts(secret: str) -> Iterator[str]:
    yield secret
    if secret.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError):
            yield from _leaves(json.loads(secret))


def _leaves(data: Any, *, is_secret: bool = False, long_too: bool = True) -> Iterator[str]:
    if isinstance(data, dict):
        for key, inner in data.items():
            if is_secret or key not in NAMING or not isinstance(inner, str):
                named = is_secret or bool(SECRET_NAME.search(str(key)))
                yield from _leaves(inner, is_secret=named, long_too=long_too)
    elif isinstance(data, list):
        for inner in data:
            yield from _leaves(inner, is_secret=is_secret, long_too=long_too)
    elif isinstance(data, str) and (is_secret or (long_too and len(data) >= LONG)):
        yield data
