"""The main job on an installed `likewise` program: `python -m tests.installed PROGRAM FOLDER`."""

import json
import re
import sys
from pathlib import Path

import httpx

from tests.photos import photo_folder
from tests.programs import run_likewise, serving


def check(program, folder):
    home, photos = folder / "home", photo_folder(folder / "photos")
    with serving(home, "run", photos, program=[program]) as (_, _, url):
        page = httpx.get(url, follow_redirects=True, trust_env=False).raise_for_status()
        style = re.search(r'href="([^"]+\.css[^"]*)"', page.text)[1]
        httpx.get(page.url.join(style), trust_env=False).raise_for_status()
        status = json.loads(run_likewise(home, "status", "--json", program=[program]).stdout)
    assert status["indexed"] == sum(branch["size"] for branch in status["tree"]["branches"]) == 18
    print(f"{program} ran the main job")


if __name__ == "__main__":
    check(sys.argv[1], Path(sys.argv[2]))
