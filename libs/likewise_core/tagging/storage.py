"""A tagger as one safetensors file."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import safetensors.numpy
from scipy import sparse

from likewise_core.encoders import Encoders, blocks_of, dump_encoders, load_encoders
from likewise_core.tagging.blends import Blend
from likewise_core.tagging.calibration import Calibration
from likewise_core.tagging.distance import Block
from likewise_core.tagging.experts import Expert, Scorer, reading
from likewise_core.tagging.kernel import Views
from likewise_core.tagging.labels import Annotations, Group
from likewise_core.tagging.linear import LinearFit
from likewise_core.tagging.neighbour_scorer import NeighbourScorer
from likewise_core.tagging.ridge_scorer import GroupFit, RidgeScorer
from likewise_core.tagging.tagger import Tagger

_FORMAT = 2

Tensors = dict[str, Any]
Header = dict[str, Any]


def dump_tagger(tagger: Tagger) -> bytes:
    annotations = tagger.annotations
    header: Header = {
        "format": _FORMAT,
        "method": tagger.method,
        "encoders": dump_encoders(tagger.encoders),
        "reference_ids": tagger.reference_ids,
        "tags": annotations.tags,
        "single_facets": annotations.single_facets,
        "single_groups": [group.single for group in annotations.groups],
        "misleading": sorted(tagger.misleading),
        "experts": {},
    }
    tensors: Tensors = {
        "labels/columns": annotations.matrix.indices,
        "labels/starts": annotations.matrix.indptr,
        "examples": annotations.examples,
    }
    for number, group in enumerate(annotations.groups):
        tensors |= _in(
            f"group{number}", {k: vars(group)[k] for k in ("columns", "rows", "typical")}
        )
    for expert in tagger.experts:
        header["experts"][expert.reads], arrays = _dump_scorer(expert.scorer)
        tensors |= _in(expert.reads, arrays | {"rows": expert.rows})
        for number, fit in enumerate(expert.linear):
            arrays = {"weights": fit.weights.astype(np.float16), "share": fit.share}
            tensors |= _in(f"{expert.reads}/linear{number}", arrays)
    for combination, blends in enumerate(tagger.blends):
        for number, blend in enumerate(blends):
            arrays = vars(blend) | {"stand_in": np.array([blend.stand_in])}
            arrays |= _in("calibration", vars(arrays.pop("calibration")))
            tensors |= _in(f"blend{combination}.{number}", arrays)
    tensors["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    return safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in tensors.items()})


def load_tagger(data: bytes) -> Tagger:
    tensors = safetensors.numpy.load(data)
    header = json.loads(tensors["header"].tobytes())
    if header["format"] > _FORMAT:
        raise ValueError(f"this tagger has format {header['format']}; up to {_FORMAT} can be read")
    method, encoders = header["method"], load_encoders(header.get("encoders"))
    ids, tags = tuple(header["reference_ids"]), tuple(header["tags"])
    columns = tensors["labels/columns"]
    matrix = sparse.csr_array(
        (np.ones(len(columns), np.float32), columns, tensors["labels/starts"]),
        shape=(len(ids), len(tags)),
    )
    groups = tuple(
        Group(single=single, **_below(tensors, f"group{number}"))
        for number, single in enumerate(header["single_groups"])
    )
    annotations = Annotations(
        tags, matrix, groups, tuple(header["single_facets"]), tensors.get("examples")
    )
    if header["format"] == 1:
        scorer = _load_scorer(method, encoders, annotations, header, tensors)
        photo = Expert("photo", np.arange(len(ids)), scorer)
        blends = _first_blends(groups, tensors)
        return Tagger(method, encoders, ids, annotations, (photo,), blends, frozenset())
    experts = []
    for reads, fields in header["experts"].items():
        arrays = _below(tensors, reads)
        own = reading(encoders, reads), annotations.among(arrays["rows"])
        stored = filter(None, (_below(arrays, f"linear{n}") for n in range(len(groups))))
        linear = tuple(LinearFit(fit["weights"].astype(np.float32), fit["share"]) for fit in stored)
        scorer = _load_scorer(method, *own, fields, arrays)
        experts.append(Expert(reads, arrays["rows"], scorer, linear))
    blends = tuple(
        tuple(_load_blend(_below(tensors, f"blend{c}.{n}")) for n in range(len(groups)))
        for c in range(1 << len(experts))
    )
    misleading = frozenset(header["misleading"])
    return Tagger(method, encoders, ids, annotations, tuple(experts), blends, misleading)


def _dump_scorer(scorer: Scorer) -> tuple[Header, Tensors]:
    tensors = _in("references", {k: v.astype(np.float16) for k, v in scorer.references.items()})
    if isinstance(scorer, RidgeScorer):
        tensors |= _in("centres", dict(scorer.views.centres))
        for number, fit in enumerate(scorer.fits):
            tensors |= _in(f"fit{number}", vars(fit))
        return {"scales": scorer.views.scales}, tensors
    blocks = [[block.name, block.measure, block.unit, block.w] for block in scorer.distance]
    tensors |= _in("v", {block.name: block.v for block in scorer.distance})
    return {"decay": scorer.decay, "blocks": blocks}, tensors


def _load_scorer(
    method: str, encoders: Encoders, annotations: Annotations, header: Header, tensors: Tensors
) -> Scorer:
    references = {k: v.astype(np.float32) for k, v in _below(tensors, "references").items()}
    if "scales" in header:
        views = Views(blocks_of(encoders), _below(tensors, "centres"), header["scales"])
        fits = (GroupFit(**_below(tensors, f"fit{n}")) for n in range(len(annotations.groups)))
        return RidgeScorer(annotations, views, references, tuple(fits))
    distance = tuple(
        Block(name, measure, unit, w, tensors[f"v/{name}"])
        for name, measure, unit, w in header["blocks"]
    )
    return NeighbourScorer(method, annotations, references, distance, header["decay"])


def _load_blend(tensors: Tensors) -> Blend:
    calibration = Calibration(**_below(tensors, "calibration"))
    effects, curves, [stand_in] = (tensors[name] for name in ("effects", "curves", "stand_in"))
    return Blend(tensors["shares"], calibration, effects, curves, int(stand_in))


def _first_blends(groups: tuple[Group, ...], tensors: Tensors) -> tuple[tuple[Blend, ...], ...]:
    """Format 1 reads photos alone, and has one calibration and one set of curves."""
    untaught = tuple(Blend.untaught(1, len(group.columns)) for group in groups)
    photo = []
    for number, (group, blend) in enumerate(zip(groups, untaught, strict=True)):
        curves = np.stack([tensors["curves"][group.columns], blend.curves[:, 1]], axis=1)
        calibration = Calibration(**_below(tensors, f"calibration{number}"))
        shares = np.ones(1, np.float32)
        photo.append(replace(blend, shares=shares, calibration=calibration, curves=curves))
    return untaught, tuple(photo)


def _in(folder: str, tensors: Mapping[str, Any]) -> Tensors:
    return {f"{folder}/{name}": tensor for name, tensor in tensors.items()}


def _below(tensors: Tensors, folder: str) -> Tensors:
    prefix = f"{folder}/"
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}
