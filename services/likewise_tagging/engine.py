"""The parts of the service that need SciPy, which are built on first use."""

from functools import partial

from likewise_runtime.context import Context
from likewise_tagging.evidence import evidence
from likewise_tagging.exports import catalog_tags, photo_tags
from likewise_tagging.follower import Follower
from likewise_tagging.jobs import Jobs
from likewise_tagging.models import Models
from likewise_tagging.scorer import Scorer


class Engine:
    def __init__(self, context: Context) -> None:
        models = Models(context)
        scorer = Scorer(context, models)
        self.jobs = Jobs(context, scorer)
        self.follow = Follower(context, models, scorer).follow
        self.evidence = partial(evidence, context, models)
        self.photo_tags = partial(photo_tags, context, models)
        self.catalog_tags = partial(catalog_tags, context, models)
