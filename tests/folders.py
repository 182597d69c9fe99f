"""What the tests of stored runs share."""

from pathlib import Path


def files_in(folder):
    """Each file's bytes. The lock is left out, since a run that is refused may have taken it."""
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"}


def arrays_of(folder, name):
    """One input's arrays. The time shows whether one was made again with the same bytes."""
    found = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path(folder).glob(f"*/{name}/*.npy")}
    assert found
    return found


def names_in(report):
    return [entry["name"] for entry in report["inputs"]]
