"""Metrics: fitting the default one, storing any, and judging whether one should go live."""

from likewise_core.metric.answers import Answers, margins
from likewise_core.metric.base import BackboneMetric, Metric, backbone_metric
from likewise_core.metric.blocks import BLOCKS, pool_blocks
from likewise_core.metric.evidence import (
    Evidence,
    gather_evidence,
    merge_evidence,
    neighbourhood_damage,
)
from likewise_core.metric.fit import fit_metric
from likewise_core.metric.labels import Labels
from likewise_core.metric.learned import LearnedMetric
from likewise_core.metric.network import NetworkMetric
from likewise_core.metric.promotion import Decision, decide_promotion
from likewise_core.metric.smoother import POOL_SAMPLE
from likewise_core.metric.storage import dump_metric, load_metric, metric_of
from likewise_core.states import State, load_state

__all__ = [
    "BLOCKS",
    "POOL_SAMPLE",
    "Answers",
    "BackboneMetric",
    "Decision",
    "Evidence",
    "Labels",
    "LearnedMetric",
    "Metric",
    "NetworkMetric",
    "State",
    "backbone_metric",
    "decide_promotion",
    "dump_metric",
    "fit_metric",
    "gather_evidence",
    "load_metric",
    "load_state",
    "margins",
    "merge_evidence",
    "metric_of",
    "neighbourhood_damage",
    "pool_blocks",
]
