"""Writes the lists in `recorded/` from the released code: `python -m tests.released.record`."""

import sys
import tempfile
from pathlib import Path

from tests.released.names import described, public_names
from tests.released.release import Release
from tests.released.surface import surface

LISTS = Path(__file__).with_name("recorded")


def write_lists(root: Path, folder: Path) -> None:
    docs = "".join(page.read_text() for page in root.glob("docs/*.md"))
    python = sorted({line for name in public_names(root, docs) for line in described(name)})
    folder.mkdir(exist_ok=True)
    for kind, lines in (surface(root) | {"python": python}).items():
        (folder / f"{kind}.txt").write_text("".join(f"{line}\n" for line in lines))


def record(release: Release, folder: Path) -> None:
    release.python("-m", "tests.released.record", release.folder, folder)


if __name__ == "__main__":
    if sys.argv[1:]:
        write_lists(*map(Path, sys.argv[1:]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            record(Release.unpack(Path(scratch)), LISTS)
