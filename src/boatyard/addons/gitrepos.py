"""Finds the bundles in a GitRepo's commit, as Fleet does."""

import base64
import os
from collections.abc import Iterator
from pathlib import Path

from boatyard.addons.git import Repository
from boatyard.addons.packing import inside
from boatyard.addons.parcels import FLEET_YAML, Fetcher, about
from boatyard.decide.addons.naming import release_name
from boatyard.decide.addons.targeting import DEFAULT_GROUP
from boatyard.errors import BadInput
from boatyard.model.documents import Parcel
from boatyard.spec import kinds, reader
from boatyard.spec.files import MOST_BYTES
from boatyard.spec.fleet import BundleSpec, FleetYaml, GitRepo, GitRepoSpec, Target
from boatyard.spec.problems import Fault, SpecError
from boatyard.spec.syntax import Unreadable

REPO_LABEL = "fleet.cattle.io/repo-name"
MOST_BUNDLES = 200


async def repository_of(fetcher: Fetcher, spec: GitRepoSpec) -> Repository:
    try:
        authority = base64.b64decode(spec.ca_bundle)
    except ValueError:
        raise BadInput("Its caBundle is not base64.") from None
    return await fetcher.repository(spec.repo, spec.client_secret_name, authority)


async def read(fetcher: Fetcher, document: GitRepo, origin: str) -> tuple[list[Parcel], str]:
    """The parcels, and the commit."""
    spec, name, parcels = document.spec, document.metadata.name, []
    with about(origin):
        repository = await repository_of(fetcher, spec)
        root, commit = await repository.check_out(spec.revision or spec.branch)
        if len(places := dict.fromkeys(_places(root, spec))) > MOST_BUNDLES:
            raise BadInput(f"It has more than {MOST_BUNDLES} bundles. Split its paths.")
    for folder, file in places:
        place = (file or folder).relative_to(root).as_posix()
        with about(origin):
            settings = fleet_yaml(inside(root, file).read_bytes(), place) if file else FleetYaml()
        stem = file.stem if file and file.name not in FLEET_YAML else ""
        bare = Parcel(
            name=settings.name or release_name(str(Path(name, folder.relative_to(root), stem))),
            origin=f"GitRepo {name}, {place}",
            labels=document.metadata.labels | {REPO_LABEL: name} | settings.labels,
            spec=bundle_spec(settings, spec),
        )
        with about(f"{origin}, {place}"):
            others = [each for _, each in places if each and each.parent == folder]
            parcels.append(await fetcher.filled(bare, root, folder, spec.helm_secret_name, *others))
    return parcels, commit


def fleet_yaml(data: bytes, name: str) -> FleetYaml:
    if len(data) > MOST_BYTES:
        raise BadInput(f"{name} is larger than {MOST_BYTES >> 20} MiB. Use valuesFiles.")
    try:
        document = next(reader.documents(data), None)
    except Unreadable as error:
        raise SpecError([Fault(name, error.line, error.problem)]) from None
    if document is None:
        return FleetYaml()
    settings, problems = kinds.checked(FleetYaml, document.root)
    found = document.flaws + [(document.line(problem.path), problem) for problem in problems]
    if found or settings is None:
        raise SpecError(Fault(name, line, problem) for line, problem in found)
    if settings.image_scans:
        raise BadInput(f"{name} has imageScans, and Boatyard scans no images. Remove them.")
    return settings


def bundle_spec(settings: FleetYaml, repo: GitRepoSpec) -> BundleSpec:
    """Customisations change options, but only the repository's targets add clusters."""
    allowed = settings.override_targets or repo.targets or [DEFAULT_GROUP]
    targets = [*settings.targets, *settings.target_customizations]
    targets += (Target(**dict(each)) for each in allowed)
    imposed = {
        "namespace": repo.target_namespace,
        "service_account": repo.service_account,
        "correct_drift": repo.correct_drift
        if repo.correct_drift and repo.correct_drift.enabled
        else None,
        "keep_resources": repo.keep_resources,
        "delete_namespace": repo.delete_namespace,
        "force_sync_generation": repo.force_sync_generation,
    }
    imposed = {key: value for key, value in imposed.items() if value}
    own = {key: getattr(settings, key) for key in BundleSpec.model_fields}
    own |= {
        "paused": settings.paused or repo.paused,
        "targets": [each.model_copy(update=imposed) for each in targets],
        "target_restrictions": allowed,
    }
    return BundleSpec(**own | imposed)


def _places(root: Path, spec: GitRepoSpec) -> Iterator[tuple[Path, Path | None]]:
    """Each bundle's folder, and the file with its options."""
    for bundle in spec.bundles:
        folder = _folders(root, bundle.base)[0]
        if bundle.options and not inside(root, folder / bundle.options).is_file():
            raise BadInput(f"The repository has no file {bundle.base}/{bundle.options}.")
        yield folder, folder / bundle.options if bundle.options else _options_in(folder)
    for pattern in () if spec.bundles else spec.paths or [""]:
        for base in _folders(root, pattern):
            below = sorted(Path(folder) for folder, _, _ in os.walk(base))
            below = [each for each in below if ".git" not in each.relative_to(root).parts]
            marked = [each for each in below if _options_in(each)]
            if not marked or _has_loose_manifests(base, below):
                yield base, None
            yield from ((each, _options_in(each)) for each in marked)


def _has_loose_manifests(base: Path, folders: list[Path]) -> bool:
    """Some that belong to no fleet.yaml and to no chart."""
    taken = [each for each in folders if _options_in(each) or (each / "Chart.yaml").exists()]
    loose = (each for each in folders if not any(map(each.is_relative_to, taken)))
    names = (path.relative_to(base) for each in loose for path in each.glob("*.y*ml"))
    return any(not str(name).startswith(".") for name in names)


def _folders(root: Path, pattern: str) -> list[Path]:
    found = sorted(root.glob(pattern.replace("**", "*"))) if pattern else [root]
    if not (folders := [each for each in found if each.name != ".git" and each.is_dir()]):
        raise BadInput(f"The repository has no folder {pattern}.")
    for each in folders:
        inside(root, each)
    return folders


def _options_in(folder: Path) -> Path | None:
    return next((folder / name for name in FLEET_YAML if (folder / name).is_file()), None)
