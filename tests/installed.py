"""The main job on an installed `likewise`: `python -m tests.installed PROGRAM FOLDER PYTHON`.

It runs in that program's venv, which has none of the packages for development. PYTHON is that of a
venv with the client alone.
"""

import json
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import httpx2

from tests.photos import photo_folder
from tests.programs import run_likewise, serving


def check(program, folder, light_python):
    assert not find_spec("transformers"), "the default models are to run without it"
    home, photos = folder / "home", photo_folder(folder / "photos")
    with (
        serving(home, "run", photos, program=[program]) as (_, address, url),
        httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as web,
    ):
        page = web.get(url).raise_for_status()
        style = re.search(r'href="([^"]+\.css[^"]*)"', page.text)[1]
        web.get(page.url.join(style)).raise_for_status()
        status = json.loads(run_likewise(home, "status", "--json", program=[program]).stdout)
        script = Path(__file__).with_name("installed_client.py")
        subprocess.run([light_python, "-I", script, address], check=True)
    assert status["indexed"] == sum(branch["size"] for branch in status["tree"]["branches"]) == 18
    print(f"{program} ran the main job, and the client alone called it")


if __name__ == "__main__":
    check(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
