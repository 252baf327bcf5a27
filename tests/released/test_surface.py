"""Nothing leaves what the release made public. `make baseline` writes the lists."""

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from tests.released import release as released
from tests.released.names import breach
from tests.released.record import BASELINE, LISTS, proto_image, record
from tests.released.release import ROOT, Release
from tests.released.surface import surface


def recorded(kind):
    return (LISTS / f"{kind}.txt").read_text().splitlines()


def is_kept(line, today):
    """A command may come to require less."""
    command, marker, required = line.partition(" requires:")
    now = [one.removeprefix(command + marker) for one in today if one.startswith(command + marker)]
    return any({*one.split()} <= {*required.split()} for one in now) if marker else line in today


@pytest.fixture(scope="module")
def today():
    return surface(ROOT)


@pytest.mark.parametrize("kind", ["commands", "settings", "routes", "rpcs", "helm", "metrics"])
def test_nothing_has_left(today, kind):
    assert len(recorded(kind)) > 30
    assert [line for line in recorded(kind) if not is_kept(line, today[kind])] == []


def test_a_new_requirement_of_a_command_is_noticed():
    assert is_kept("likewise x requires: #1", ["likewise x requires:"])
    assert not is_kept("likewise x requires: #1", ["likewise x requires: #1 --output"])
    assert not is_kept("likewise x requires: #1", ["likewise x y requires:"])


def test_python_names_take_the_calls_that_they_took():
    assert "likewise.Client.search" in recorded("python")
    assert [reason for line in recorded("python") if (reason := breach(line))] == []


@pytest.mark.parametrize(
    "line",
    [
        "likewise.absent",
        "likewise.Client.absent",
        "likewise.Client()",
        "likewise.Client(target)",
        "likewise.Client(address, catalog=...)",
        "likewise.Client(address, *, absent=...)",
        "likewise.NewItem(id, images, tags=..., title=...)",
    ],
)
def test_a_lost_name_or_parameter_is_noticed(line):
    assert breach(line).startswith(line)


@pytest.mark.programs
def test_the_lists_are_the_released_codes(release, tmp_path):
    record(release, tmp_path)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        file.name: file.read_text() for file in LISTS.iterdir()
    }


@pytest.mark.programs
def test_buf_compares_the_protos_with_the_released_ones(release):
    def own_files(image):
        files = FileDescriptorSet.FromString(image).file
        return [file for file in files if file.package == "likewise.v1"]

    built = own_files(proto_image(release))
    assert len(built) >= 10
    assert own_files(BASELINE.read_bytes()) == built


def test_a_checkout_without_the_release_is_told_what_to_fetch(tmp_path, monkeypatch):
    monkeypatch.setattr(released, "COMMIT", "0" * 40)
    with pytest.raises(LookupError, match="git fetch --unshallow"):
        Release.unpack(tmp_path)
