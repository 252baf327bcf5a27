import io
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from likewise_formats.sources import SourceOptions, open_source


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes, or a dict of members as a zip. The default name says nothing."""

    def save(content, name="feed") -> Path:
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for member, data in content.items():
                    archive.writestr(member, data)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    def read(content, **options):
        with open_source(save(content), SourceOptions(**options)) as source:
            return list(source)

    return read


@pytest.fixture
def png():
    file = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(file, "PNG")
    return file.getvalue()
