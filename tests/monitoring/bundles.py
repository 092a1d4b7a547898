import itertools
import tarfile

_numbers = itertools.count()


def unpacked(yard, *arguments, **env):
    """The files of a support bundle by their paths, and what it says that it left out."""
    path = yard.folder / f"bundle-{next(_numbers)}.tar.gz"
    said = yard.json("support-bundle", *arguments, "--file", path, **env)
    with tarfile.open(path) as archive:
        files = {
            each.name.partition("/")[2]: archive.extractfile(each).read().decode()
            for each in archive
        }
    assert path.stat().st_mode & 0o777 == 0o600
    assert list(files) == said["holds"]
    assert all(each in files["README.txt"] for each in (*said["holds"][1:], *said["leftOut"]))
    return files, "\n".join(said["leftOut"])
