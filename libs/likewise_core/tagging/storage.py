"""A tagger as one safetensors file."""

import json
from typing import Any

import numpy as np
import safetensors.numpy
from scipy import sparse

from likewise_core.encoders import blocks_of, dump_encoders, load_encoders
from likewise_core.tagging.calibration import Calibration
from likewise_core.tagging.distance import Block
from likewise_core.tagging.kernel import Views
from likewise_core.tagging.labels import Annotations, Group
from likewise_core.tagging.neighbour_scorer import NeighbourScorer
from likewise_core.tagging.ridge_scorer import GroupFit, RidgeScorer
from likewise_core.tagging.tagger import Scorer, Tagger

_FORMAT = 1

Tensors = dict[str, Any]


def dump_tagger(tagger: Tagger) -> bytes:
    annotations, scorer = tagger.annotations, tagger.scorer
    header: dict[str, Any] = {
        "format": _FORMAT,
        "method": tagger.method,
        "encoders": dump_encoders(tagger.encoders),
        "reference_ids": tagger.reference_ids,
        "tags": annotations.tags,
        "single_facets": annotations.single_facets,
        "single_groups": [group.single for group in annotations.groups],
    }
    tensors: Tensors = {
        "curves": tagger.curves,
        "labels/columns": annotations.matrix.indices,
        "labels/starts": annotations.matrix.indptr,
    }
    for number, group in enumerate(annotations.groups):
        calibration = vars(tagger.calibrations[number])
        tensors |= {f"calibration{number}/{name}": array for name, array in calibration.items()}
        tensors |= {f"group{number}/{k}": v for k, v in vars(group).items() if k != "single"}
    tensors |= {f"references/{k}": v.astype(np.float16) for k, v in scorer.references.items()}
    if isinstance(scorer, RidgeScorer):
        header["scales"] = scorer.views.scales
        tensors |= {f"centres/{view}": centre for view, centre in scorer.views.centres.items()}
        for number, fit in enumerate(scorer.fits):
            tensors |= {f"fit{number}/{name}": array for name, array in vars(fit).items()}
    else:
        header["decay"] = scorer.decay
        header["blocks"] = [[b.name, b.measure, b.unit, b.w] for b in scorer.distance]
        tensors |= {f"v/{block.name}": block.v for block in scorer.distance}
    tensors["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    return safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in tensors.items()})


def load_tagger(data: bytes) -> Tagger:
    tensors = safetensors.numpy.load(data)
    header = json.loads(tensors["header"].tobytes())
    if header["format"] != _FORMAT:
        raise ValueError(f"this tagger has format {header['format']}; only {_FORMAT} can be read")
    encoders = load_encoders(header.get("encoders"))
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
    annotations = Annotations(tags, matrix, groups, tuple(header["single_facets"]))
    references = {k: v.astype(np.float32) for k, v in _below(tensors, "references").items()}
    scorer: Scorer
    if "scales" in header:
        views = Views(blocks_of(encoders), _below(tensors, "centres"), header["scales"])
        fits = tuple(GroupFit(**_below(tensors, f"fit{n}")) for n in range(len(groups)))
        scorer = RidgeScorer(annotations, views, references, fits)
    else:
        distance = tuple(
            Block(name, measure, unit, w, tensors[f"v/{name}"])
            for name, measure, unit, w in header["blocks"]
        )
        scorer = NeighbourScorer(
            header["method"], annotations, references, distance, header["decay"]
        )
    calibrations = tuple(
        Calibration(**_below(tensors, f"calibration{n}")) for n in range(len(groups))
    )
    return Tagger(header["method"], encoders, ids, scorer, calibrations, tensors["curves"])


def _below(tensors: Tensors, folder: str) -> Tensors:
    prefix = f"{folder}/"
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}
