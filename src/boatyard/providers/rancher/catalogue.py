"""The release files of a version, in a folder, on a mirror or upstream."""

import hashlib
import json
import re
import time
from dataclasses import dataclass
from urllib.parse import quote

from boatyard.errors import BoatyardError, Passing
from boatyard.providers.rancher.config import Source
from boatyard.providers.rancher.flavour import Flavour
from boatyard.releases import checksums
from boatyard.releases.files import File, text_of
from boatyard.spec.values import Version

GITHUB = "https://github.com"
SOURCES = "https://raw.githubusercontent.com"
CHANNELS = "https://update.{}.io/v1-release/channels"
ARCHITECTURES = ("amd64", "arm64")
INSTALLER = "install.sh"
MOST_REVISIONS = 9
REMEMBER_SECONDS = {"upstream": 600, "mirror": 10, "failure": 30}

_texts: dict[str, tuple[float, str | BoatyardError]] = {}


@dataclass(frozen=True)
class Release:
    files: dict[str, File]
    """By their paths in the release's folder on a host, where images are under images/."""
    published: dict[str, str]
    """The project's own checksums, by name."""


def program_of(flavour: Flavour, arch: str) -> str:
    if flavour.static_pods:
        return f"rke2.linux-{arch}.tar.gz"
    return "k3s" if arch == "amd64" else f"k3s-{arch}"


def images_of(flavour: Flavour, arch: str, part: str = "") -> str:
    if flavour.static_pods:
        return f"rke2-images{part and '-'}{part}.linux-{arch}.tar.zst"
    return f"k3s-airgap-images-{arch}.tar.zst"


def list_of(arch: str) -> str:
    return f"sha256sum-{arch}.txt"


def folder_of(flavour: Flavour, version: str, arch: str) -> str:
    return f"{flavour.name}/v{version}/{arch}"


def downloads_of(flavour: Flavour, version: str) -> str:
    return f"{GITHUB}/{flavour.project}/releases/download/{quote(f'v{version}')}"


async def offered(flavour: Flavour, source: Source, wanted: Version | None) -> list[Version]:
    """Upstream names only the newest of each minor, so an exact wish is looked up by itself."""
    if source.preloaded:
        return [wanted] if wanted else []
    if source.folder or source.mirror:
        names = "\n".join(checksums.parse(await _text(_at(source, checksums.LIST), "mirror")))
        tags = re.findall(rf"^{flavour.name}/(v[^/]+)/\w+/{INSTALLER}$", names, re.MULTILINE)
        return _releases(flavour, tags)
    found = _releases(flavour, list((await _channels(flavour)).values()))
    if wanted and wanted.patch is not None and not any(v.satisfies(wanted) for v in found):
        found += await _builds(flavour, wanted)
    return sorted(found)


async def channel(flavour: Flavour, source: Source, name: str) -> Version:
    if not (source.folder or source.mirror):
        found = _releases(flavour, [(await _channels(flavour)).get(name, "")])
    elif name == "stable":
        found = _releases(flavour, [await _text(_at(source, f"{flavour.name}/channels/{name}"))])
    else:
        found = await offered(flavour, source, None)
        found = [each for each in found if name in ("latest", "v{}.{}".format(*each.series))]
    if not found:
        raise BoatyardError(f"The channel {name} names no release of {flavour.title} here.")
    return found[-1]


async def architectures(flavour: Flavour, source: Source, version: str) -> list[str]:
    if not (source.folder or source.mirror):
        return list(ARCHITECTURES)
    index = await checksums.index(source)
    return [a for a in ARCHITECTURES if f"{folder_of(flavour, version, a)}/{INSTALLER}" in index]


async def release(flavour: Flavour, source: Source, version: str, arch: str) -> Release:
    listed = list_of(arch)
    if source.folder or source.mirror:
        files = await _own_files(flavour, source, version, arch)
        text = await text_of(files[listed].location)
        if _sum(text) != files[listed].sha256:
            raise BoatyardError(f"The file {files[listed].location} has a bad checksum.")
    else:
        files, text = await _upstream(flavour, version, arch)
    if source.checksums and _sum(text) not in source.checksums:
        raise BoatyardError(
            f"The {listed} of {flavour.title} {version} has the checksum {_sum(text)}, which is "
            "not in config.source.checksums. Add it there if you trust that release."
        )
    published = checksums.parse(text)
    for path, file in files.items():
        name = path.removeprefix("images/")
        # What the project does not publish is the user's own, but the program never is.
        vouched = published.get(name, "" if path == program_of(flavour, arch) else file.sha256)
        if vouched != file.sha256:
            raise BoatyardError(f"The file {file.location} is not the one that {listed} lists.")
    return Release(files, published)


async def _own_files(flavour: Flavour, source: Source, version: str, arch: str) -> dict[str, File]:
    own = folder_of(flavour, version, arch)
    index = await checksums.index(source)
    names = {n.removeprefix(f"{own}/"): f for n, f in index.items() if n.startswith(f"{own}/")}
    needed = (INSTALLER, list_of(arch), program_of(flavour, arch))
    if missing := [name for name in needed if name not in names]:
        raise BoatyardError(
            f"The {checksums.LIST} of {source.folder or source.mirror} lacks {', '.join(missing)} "
            f"for {flavour.title} {version} on {arch}. Add them under {own}."
        )
    images = {
        f"images/{name.rpartition('/')[2]}": file
        for name, file in names.items()
        if "images" in name and ".tar" in name
    }
    return {name: names[name] for name in needed} | images


async def _upstream(flavour: Flavour, version: str, arch: str) -> tuple[dict[str, File], str]:
    """With no images: hosts pull those. The installer is the one at the release's own tag."""
    folder, program = downloads_of(flavour, version), program_of(flavour, arch)
    installer = f"{SOURCES}/{flavour.project}/{quote(f'v{version}')}/{INSTALLER}"
    text = await _text(f"{folder}/{list_of(arch)}", "upstream")
    if not (digest := checksums.parse(text).get(program)):
        raise BoatyardError(f"{flavour.title} {version} has no {program}.")
    files = {
        INSTALLER: File(installer, _sum(await _text(installer, "upstream"))),
        list_of(arch): File(f"{folder}/{list_of(arch)}", _sum(text)),
        program: File(f"{folder}/{program}", digest),
    }
    return files, text


async def _channels(flavour: Flavour) -> dict[str, str]:
    url = CHANNELS.format(flavour.name)
    try:
        entries = json.loads(await _text(url, "upstream"))["data"]
        return {entry["id"]: entry.get("latest", "") for entry in entries}
    except (ValueError, LookupError, TypeError):
        raise BoatyardError(f"{url} does not list release channels.") from None


async def _builds(flavour: Flavour, wanted: Version) -> list[Version]:
    found = []
    for revision in [wanted.revision] if wanted.revision else range(1, MOST_REVISIONS + 1):
        version = f"{wanted.major}.{wanted.minor}.{wanted.patch}{flavour.build}{revision}"
        try:
            await _text(f"{downloads_of(flavour, version)}/{list_of('amd64')}", "upstream")
        except Passing:
            raise
        except BoatyardError:
            break
        found.append(Version.parse(version))
    return found


async def _text(location: str, kind: str = "mirror") -> str:
    """Remembered, failures too, since every step of a plan asks."""
    until, answer = _texts.get(location, (0, ""))
    if time.monotonic() >= until or location.startswith("/"):
        try:
            answer = await text_of(location)
        except BoatyardError as error:
            answer, kind = error, "failure"
        _texts[location] = time.monotonic() + REMEMBER_SECONDS[kind], answer
    if isinstance(answer, BoatyardError):
        raise type(answer)(str(answer))
    return answer


def _releases(flavour: Flavour, tags: list[str]) -> list[Version]:
    """No release candidates."""
    form = re.compile(rf"v\d\.\d{{1,3}}\.\d{{1,3}}{re.escape(flavour.build)}[1-9]\d?\s*")
    return sorted(
        {v for v in map(Version.parse, filter(form.fullmatch, tags)) if not flavour.is_too_old(v)}
    )


def _at(source: Source, name: str) -> str:
    return f"{(source.folder or source.mirror or '').rstrip('/')}/{name}"


def _sum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
