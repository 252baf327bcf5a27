"""Generates libs/likewise/v1 from the protos: `generate_stubs.py [--check] [NAME...]`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROTOS = ROOT / "protos"
STUBS = ROOT / "libs" / "likewise" / "v1"


def generate(names: list[str], folder: Path) -> list[Path]:
    files = [f"likewise/v1/{name}.proto" for name in names]
    outputs = [f"--{kind}_out={folder}" for kind in ("python", "grpc_python")]
    outputs += [f"--{kind}_out=quiet:{folder}" for kind in ("mypy", "mypy_grpc")]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTOS}", *outputs, *files],
        check=True,
        env=os.environ | {"PATH": path},
    )
    return sorted((folder / "likewise" / "v1").iterdir())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the stubs have drifted")
    parser.add_argument("names", nargs="*", help="proto files without .proto; default all")
    arguments = parser.parse_args()
    names = arguments.names or sorted(path.stem for path in PROTOS.rglob("*.proto"))
    with tempfile.TemporaryDirectory() as folder:
        stale = [
            fresh
            for fresh in generate(names, Path(folder))
            if not (STUBS / fresh.name).exists()
            or (STUBS / fresh.name).read_bytes() != fresh.read_bytes()
        ]
        for fresh in stale:
            if arguments.check:
                print(f"{fresh.name} is out of date: run `make stubs`", file=sys.stderr)
            else:
                shutil.copy(fresh, STUBS)
    return 1 if arguments.check and stale else 0


if __name__ == "__main__":
    sys.exit(main())
