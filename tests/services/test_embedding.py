import io

import grpc
import numpy as np
import pytest
import sqlalchemy as sa
import torch
from PIL import Image

from likewise import Client, LikewiseError, NewItem
from likewise.v1 import embedding_pb2 as pb
from likewise_cli.system import System
from likewise_core.encoders import IMAGE_TEXT
from likewise_domain.pretrained import model_folder
from likewise_embedding.backbone import MIN_TOKENS, Backbone, patch_grid, seen_part
from likewise_embedding.tables import computed_features
from likewise_runtime.settings import Settings
from tests.photos import photo, products
from tests.text_model import tiny_text_model

BACKBONE = "facebook/dinov2-small"


def computed_rows(system):
    with system.contexts["embedding"].read() as sql:
        return set(sql.execute(sa.select(computed_features)))


def test_an_image_is_embedded_once_across_items_and_catalogs(system, client):
    before = computed_rows(system)
    image = photo(seed=9001)
    client.items.ingest([NewItem("a", [image]), NewItem("b", [image])])
    client.operations.settle()
    other = client.using(catalog=f"{client.catalog}-2")
    other.catalogs.create(other.catalog)
    other.items.ingest([NewItem("c", [image])])
    other.operations.settle()

    (new,) = computed_rows(system) - before
    context = system.contexts["search"]
    for catalog, ids in ((client.catalog, ["a", "b"]), (other.catalog, ["c"])):
        features = context.features(catalog)
        assert (features.ids, features.shards) == (ids, [new.shard])
    other.catalogs.delete(other.catalog)


def test_stored_features_match_those_of_the_uploaded_photo(system, stocked):
    stored = system.contexts["search"].features(stocked.catalog, ["disc-red-0"]).blocks()
    reply = stocked.rpc.embedding.EmbedImage(pb.EmbedImageRequest(image=photo()))
    assert {block.name for block in reply.blocks} == set(stored)
    for block in reply.blocks:
        assert stored[block.name][0] == pytest.approx(block.values[:], abs=2e-3)


def test_a_sample_is_stable_and_its_seed_changes_it(system, stocked):
    def sample(size, seed):
        return system.contexts["search"].features(stocked.catalog, sample=size, seed=seed).ids

    assert sample(10, 1) == sample(20, 1)[:10]
    assert set(sample(10, 1)) != set(sample(10, 2))
    assert sorted(sample(100, 3)) == sorted(item.id for item in products())


def test_the_grid_keeps_to_the_budget_and_the_aspect_ratio():
    rng = np.random.default_rng(0)
    for width, height in rng.integers(1, 449, (500, 2)).tolist():
        columns, rows = patch_grid(width, height, 14, 128)
        assert MIN_TOKENS * 0.8 <= columns * rows <= 128
        if 1 / 3 < width / height < 3:
            assert columns / rows == pytest.approx(width / height, rel=0.25)


def test_only_an_image_beyond_the_budget_gives_up_its_margins():
    assert seen_part(Image.new("RGB", (160, 240)), 14, 196) == (0, 0, 160, 240)
    large = Image.new("RGB", (256, 384))
    assert seen_part(large, 14, 196) == (16, 80, 240, 304)
    large.paste("red", (100, 0, 150, 384))
    assert seen_part(large, 14, 196) == (16, 0, 240, 384)


def test_a_missing_model_names_its_cause_and_loses_nothing(tmp_path):
    (tmp_path / "empty").mkdir()
    broken = Settings(home=tmp_path / "home", backbone=str(tmp_path / "empty"))
    with System(broken) as system, Client(system.address) as client:
        client.items.ingest(products(1))
        with pytest.raises(LikewiseError, match="cannot be loaded") as caught:
            client.operations.settle()
        assert caught.value.code == grpc.StatusCode.FAILED_PRECONDITION
    from_folder = Settings(home=tmp_path / "home", backbone=str(model_folder(BACKBONE)))
    with System(from_folder) as system, Client(system.address) as client:
        client.operations.settle()
        assert client.search.index().item_count == 9
    with System(broken) as system, Client(system.address) as client:
        client.items.ingest(products(1, first=1))
        client.operations.settle()
        assert client.search.index().item_count == 18, "a catalog keeps to its own model"


def test_turning_the_text_model_on_makes_earlier_items_searchable_by_words(tmp_path):
    with System(Settings(home=tmp_path / "home")) as system, Client(system.address) as client:
        client.items.ingest(products(1))
        client.operations.settle()
    model = str(tiny_text_model(tmp_path / "model"))
    with System(Settings(home=tmp_path / "home", text_model=model)) as system:
        client = Client(system.address)
        client.operations.settle()
        assert len(client.search.text("red disc", 100)) == 9
        client.items.ingest(products(1, first=1))
        client.items.delete(["disc-red-0"])
        client.operations.settle()
        images = system.contexts["search"].features("default", encoders=IMAGE_TEXT)
        words = client.rpc.embedding.EmbedText(pb.EmbedTextRequest(texts=["red disc"])).vectors[0]
        best = np.argsort(-images.main() @ words.values[:])[:5]
        assert len(images) == 17
        reply = client.rpc.embedding.EmbedImage(pb.EmbedImageRequest(image=photo(), text=True))
        assert reply.blocks[-1].name == "text", "the released RPC keeps the released name"
        found = client.search.text("Red Disc", 5)
        assert [match.item_id for match in found] == [images.ids[row] for row in best]


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_half_precision_on_cuda_agrees_with_the_cpu(monkeypatch):
    pictures = [Image.open(io.BytesIO(item.images[0])) for item in products(1)]
    on_gpu = Backbone(BACKBONE)(pictures, 128)["token"]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    on_cpu = Backbone(BACKBONE)(pictures, 128)["token"]
    assert (on_gpu * on_cpu).sum(axis=1).min() > 0.99
