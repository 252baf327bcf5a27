"""The code of the latest release, taken from git and run by this interpreter."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

COMMIT = "b53dee6a211bc854ea8d2655c3db836b5d59009a"
ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Release:
    folder: Path

    @classmethod
    def unpack(cls, folder: Path) -> "Release":
        """With today's `tests/released`, whose programs drive it."""
        command = ["git", "archive", COMMIT]
        archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=False)
        if archive.returncode:
            raise LookupError(
                f"the released commit {COMMIT[:7]} is not in this checkout; clone with the whole "
                f"history, or run `git fetch --unshallow` ({archive.stderr.decode().strip()})"
            )
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        shutil.copytree(Path(__file__).parent, folder / "tests" / "released", dirs_exist_ok=True)
        release = cls(folder)
        found = release.python("-c", "import likewise_cli as package; print(package.__file__)")
        assert Path(found.strip()).is_relative_to(folder), f"today's code came first: {found}"
        return release

    def python(self, *arguments: object, **settings: object) -> str:
        """Runs Python on the released packages, with these settings. Returns what it prints."""
        variables = {name: v for name, v in os.environ.items() if not name.startswith("LIKEWISE_")}
        variables |= {f"LIKEWISE_{name.upper()}": str(value) for name, value in settings.items()}
        variables["PYTHONPATH"] = f"{self.folder / 'libs'}:{self.folder / 'services'}"
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout
