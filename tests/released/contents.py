"""Everything that a catalog shows, as JSON. It runs on the released client too."""

import hashlib
from collections.abc import Iterator

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from tests.released.shop import photo_of

UNSEEN_PHOTO = "triangle-green-50"


def plain(value):
    if isinstance(value, Message):
        return MessageToDict(value, always_print_fields_with_no_presence=True)
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple | Iterator):
        return [plain(part) for part in value]
    return value


def known_part(now, then):
    """`now` without the fields that `then` lacks, since messages may gain fields."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_part(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [known_part(*pair) for pair in zip(now, then, strict=True)]
    return now


def contents(client, export_id=""):
    items, imports = list(client.items.all()), list(client.feeds.imports())
    hashes = [image for item in items for image in item.image_hashes]
    found = {
        "catalog": client.catalogs.get(),
        "items": items,
        "images": [hashlib.sha256(client.items.image(h).data).hexdigest() for h in hashes],
        "imports": imports,
        "import failures": [client.feeds.failures(run.id) for run in imports],
        "tag counts": client.items.tag_counts(),
        "tagger": client.tags.tagger(),
        "tag summaries": client.tags.summaries(),
        "suggestions": client.tags.export(),
        "doubtful tags": client.tags.doubtful(),
        "tag evidence": client.tags.evidence("disc-red-1", "colour:red"),
        "duplicates": client.search.duplicates(),
        "lenses": client.lenses.all(),
    }
    if export_id:
        found["store export"] = b"".join(client.feeds.download_export(export_id)).decode()
    for lens in client.lenses.all():
        of_lens = _of_lens(client.using(lens=lens.name))
        found |= {f"{name} of {lens.name}": value for name, value in of_lens.items()}
    return plain(found)


def _of_lens(client):
    ids, vectors = client.search.vectors()
    narrowed = {"tags": ["colour:blue"], "node_id": client.tree.node().children[0].id}
    found = {
        "answers": client.answers.all(retracted=True),
        "metrics": client.metrics.all(),
        # The release gave the counts of its last training, and only the people that it saw.
        "annotators": [
            [person.name, person.reliability, person.weight, person.repeat_count]
            for person in client.metrics.annotators()
            if person.HasField("reliability")
        ],
        "curve": client.metrics.learning_curve(),
        "index": client.search.index(),
        "vectors": [ids, hashlib.sha256(vectors.tobytes()).hexdigest()],
        "neighbours": [_ranks(client.search.similar(item_id, 5)) for item_id in ids[::4]],
        "filtered neighbours": _ranks(client.search.similar("disc-red-0", 50, **narrowed)),
        "tree": client.tree.get(),
        "nodes": client.tree.nodes(),
        "places": client.tree.export(),
        "edits": client.tree.edits(),
        "disagreements": client.tree.disagreements(),
    }
    if found["tree"].published_version:
        found["published nodes"] = client.tree.nodes(published=True)
        found["published places"] = client.tree.export(published=True)
        found["changes"] = client.tree.changes()
        found["moved items"] = client.tree.moved_items()
    return found


def _ranks(matches):
    """Items with one photo tie, in any order."""
    return sorted([round(match.distance, 4), match.image_hash] for match in matches)


def inferences(client):
    """Numbers that run a model on something new, and so may differ in their last digits."""
    image = photo_of(UNSEEN_PHOTO)
    found = {
        f"photo under {lens.name}": _distances(
            client.using(lens=lens.name).search.similar(image, 99)
        )
        for lens in client.lenses.all()
    }
    found["tags of a photo"] = {tag.tag: tag.score for tag in client.tags.of_photo(image, 20)}
    found["text"] = _distances(client.search.text("red disc", 99))
    return found


def _distances(matches):
    return {match.item_id: match.distance for match in matches}
