"""The reference pages follow the code, the examples run, and the API only grows."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from likewise import Client
from likewise_cli.system import System
from likewise_runtime.settings import Settings
from scripts import generate_docs
from tests.deploy.chart import ROOT, run
from tests.photos import photo_folder

KEY = "an-admin-key-for-the-examples"


def examples(language: str) -> list[str]:
    page = (ROOT / "docs" / "client.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def after_python(tmp_path_factory):
    """Runs the Python examples. Yields the server's address, and a way to run more there."""
    folder = tmp_path_factory.mktemp("examples")
    photo_folder(folder / "photos")
    with System(Settings(home=folder / "home", admin_key=KEY)) as system:
        env = os.environ | {"SERVER": system.address, "LIKEWISE_API_KEY": KEY}

        def execute(*command) -> str:
            merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            done = subprocess.run(command, cwd=folder, env=env, text=True, check=False, **merged)
            assert done.returncode == 0, done.stdout
            return done.stdout

        execute(sys.executable, "-c", "\n".join(examples("python")))
        yield system.address, execute


def test_the_python_examples(after_python):
    with Client(after_python[0], catalog="shop", api_key=KEY) as client:
        assert len(list(client.answers.all())) == 3
        assert [item.id for item in client.items.all(tag="sale")] == ["disc-red-0"]


@pytest.mark.programs
def test_the_grpcurl_examples(after_python):
    _, execute = after_python
    blocks = examples("sh")
    outputs = execute("sh", "-ec", "echo ====\n".join(blocks)).split("====\n")
    assert blocks
    for block, output in zip(blocks, outputs, strict=True):
        assert block.splitlines()[-1].removeprefix("# ") in output


def test_the_generated_pages_are_current_and_drift_is_noticed(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["generate_docs", "--check"])
    assert generate_docs.main() == 0, capsys.readouterr().err
    monkeypatch.setattr(generate_docs, "DOCS", shutil.copytree(ROOT / "docs", tmp_path / "docs"))
    (tmp_path / "docs" / "settings.md").write_text("# Settings\n")
    assert generate_docs.main() == 1


def test_every_link_of_the_api_reference_has_its_section():
    page = (ROOT / "docs" / "api.md").read_text()
    sections = [title.lower() for title in re.findall(r"^#+ (\w+)$", page, re.MULTILINE)]
    assert len(set(sections)) == len(sections)
    assert "searchsimilarrequest" in (links := set(re.findall(r"\]\(#(\w+)\)", page)))
    assert links <= set(sections)
    assert "LocateVectors" not in page


@pytest.mark.programs
def test_the_baseline_holds_and_would_notice_a_renamed_field(tmp_path):
    against = ["--against", ROOT / "protos" / "baseline.binpb"]
    run("buf", "breaking", ROOT, *against)
    shutil.copy(ROOT / "buf.yaml", tmp_path)
    proto = shutil.copytree(ROOT / "protos", tmp_path / "protos") / "likewise/v1/search.proto"
    proto.write_text(proto.read_text().replace("string item_id = 1;", "string sku = 1;"))
    assert '"item_id" to "sku"' in run("buf", "breaking", tmp_path, *against, check=False).stdout
