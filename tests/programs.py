"""Runs `likewise` as a user would: in a process of its own, on a home of its own."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

LIKEWISE = [sys.executable, "-m", "likewise_cli"]


def environment(home, **settings):
    named = {f"LIKEWISE_{name.upper()}": str(value) for name, value in settings.items()}
    return os.environ | {"LIKEWISE_HOME": str(home)} | named


def run_likewise(home, *arguments, code=0, program=LIKEWISE, **settings):
    done = subprocess.run(
        [*program, *map(str, arguments)],
        env=environment(home, **settings),
        cwd=home.parent,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


@contextmanager
def serving(home, *arguments, program=LIKEWISE, **settings):
    """Yields the process, its gRPC address and its web app's URL."""
    command = [*program, *map(str, arguments or ["serve"]), "--port=0", "--http-port=0"]
    env = environment(home, **settings)
    with subprocess.Popen(
        command, env=env, cwd=home.parent, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            line = next(line for line in process.stdout if "gRPC at" in line)
            yield process, re.search(r"gRPC at ([\d.:]+)", line)[1], re.search(r"http\S+", line)[0]
        finally:
            process.kill()
