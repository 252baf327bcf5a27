"""Small product photos for tests: a coloured shape on white, different for every seed."""

import io
import itertools
import random
from pathlib import Path

from PIL import Image, ImageDraw

from likewise import NewItem

SHAPES = ("disc", "triangle", "bars")
COLOURS = {"red": (200, 30, 30), "green": (30, 150, 50), "blue": (30, 50, 200)}


def photo(shape="disc", colour="red", seed=0) -> bytes:
    rng = random.Random(f"{shape} {colour} {seed}")
    image = Image.new("RGB", (64, 64), "white")
    draw = ImageDraw.Draw(image)
    fill = tuple(channel + rng.randint(-25, 25) for channel in COLOURS[colour])
    left, top = rng.randint(3, 18), rng.randint(3, 18)
    right, bottom = rng.randint(45, 60), rng.randint(45, 60)
    if shape == "disc":
        draw.ellipse((left, top, right, bottom), fill)
    elif shape == "triangle":
        draw.polygon([(left, bottom), (right, bottom), (rng.randint(24, 40), top)], fill)
    else:
        for x in range(left, right, 9):
            draw.rectangle((x, top, x + 4, bottom), fill)
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def products(each=4, first=0, tagged=False) -> list[NewItem]:
    """Every shape in every colour, `each` times, with ids such as `disc-red-0`."""
    return [
        NewItem(
            f"{shape}-{colour}-{seed}",
            [photo(shape, colour, seed)],
            title=f"{colour} {shape}".title() if tagged else "",
            tags=[f"shape:{shape}", f"colour:{colour}"] if tagged else [],
            categories=[["Shapes", shape.title()]] if tagged else [],
        )
        for seed, shape, colour in itertools.product(range(first, first + each), SHAPES, COLOURS)
    ]


def photo_folder(folder: Path, each=2) -> Path:
    """The same as files, with ids such as `disc/red-0.png`."""
    for shape, colour, seed in itertools.product(SHAPES, COLOURS, range(each)):
        (folder / shape).mkdir(parents=True, exist_ok=True)
        (folder / shape / f"{colour}-{seed}.png").write_bytes(photo(shape, colour, seed))
    return folder
