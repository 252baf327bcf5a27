"""`helm test`: takes a few drawn photos through every service, in a catalog of their own."""

import io
import os
import uuid

from PIL import Image, ImageDraw

from likewise import Client, NewItem

COLOURS = ("red", "green", "blue", "orange", "purple", "black")


def photo(colour: str) -> bytes:
    image, file = Image.new("RGB", (64, 64), "white"), io.BytesIO()
    ImageDraw.Draw(image).ellipse((8, 8, 56, 56), colour)
    image.save(file, "PNG")
    return file.getvalue()


with Client(os.environ["GATEWAY"], catalog=f"helm-test-{uuid.uuid4().hex[:8]}") as client:
    client.catalogs.create(client.catalog)
    try:
        client.items.ingest(NewItem(colour, [photo(colour)]) for colour in COLOURS)
        client.operations.settle()
        assert client.search.similar(photo("blue"))[0].item_id == "blue"
        assert sorted(client.tree.items()) == sorted(COLOURS)
    finally:
        client.catalogs.delete(client.catalog)
print("Ingest, embedding, search and the tree work.")
