"""Writes the lists in `recorded/` and the protos' baseline from the released code."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.released.names import described, public_names
from tests.released.release import ROOT, Release
from tests.released.surface import surface

LISTS = Path(__file__).with_name("recorded")
BASELINE = ROOT / "protos" / "baseline.binpb"


def write_lists(root: Path, folder: Path) -> None:
    docs = "".join(page.read_text() for page in root.glob("docs/*.md"))
    python = sorted({line for name in public_names(root, docs) for line in described(name)})
    folder.mkdir(exist_ok=True)
    for kind, lines in (surface(root) | {"python": python}).items():
        (folder / f"{kind}.txt").write_text("".join(f"{line}\n" for line in lines))


def record(release: Release, folder: Path) -> None:
    release.python("-m", "tests.released.record", release.folder, folder)


def proto_image(release: Release) -> bytes:
    command = ["buf", "build", "--exclude-source-info", "-o", "-"]
    return subprocess.check_output(command, cwd=release.folder)


if __name__ == "__main__":
    if sys.argv[1:]:
        write_lists(*map(Path, sys.argv[1:]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            record(unpacked := Release.unpack(Path(scratch)), LISTS)
            BASELINE.write_bytes(proto_image(unpacked))
