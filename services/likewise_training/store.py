"""The files of a lens's versions."""

import uuid
from collections.abc import Set
from dataclasses import dataclass

from likewise_core.encoders import Encoders, same_features
from likewise_runtime.context import Context
from likewise_runtime.storage.features import FeatureRows
from likewise_training.networks import IMAGE_SIZES
from likewise_training.study import Files
from likewise_training.versions import Versions, read_by

_MOST_SCORED = 10


@dataclass(frozen=True)
class Store:
    context: Context
    catalog: str
    lens: str

    def put(self, files: Files) -> list[str]:
        folder = f"{self.context.blob_prefix(self.catalog)}/{self.lens}"
        keys = [f"{folder}/{uuid.uuid4().hex}.safetensors" for _ in files.contents]
        for key, content in zip(keys, files.contents, strict=True):
            self.context.blobs.put(key, content)
        return keys

    def files(self, version: int, pool: FeatureRows) -> Files:
        with self.context.read() as sql:
            versions = Versions(sql, self.catalog, self.lens)
            metric, keys = versions.get(version), versions.blob_keys(version)
        encoders = read_by(self.context, self.catalog, metric)
        if not same_features(encoders, pool.encoders):
            pool = self.context.features(self.catalog, pool.ids, encoders=encoders)
        return Files(metric.method, [self.context.blobs.get(key) for key in keys], pool)

    def scorable(self, pool: FeatureRows, but: Set[int | None]) -> dict[int, Files]:
        """The versions that are quick to measure on this pool."""
        with self.context.read() as sql:
            versions = Versions(sql, self.catalog, self.lens)
            numbers = {*versions.numbers()[:_MOST_SCORED], 0}
            found = [versions.get(number) for number in numbers if number not in but]
        return {
            metric.version: self.files(metric.version, pool)
            for metric in found
            if metric.method not in IMAGE_SIZES
            and same_features(read_by(self.context, self.catalog, metric), pool.encoders)
        }

    def twin(self, fingerprint: str, encoders: Encoders) -> int | None:
        """The version that was trained on the same set, as these encoders see it."""
        with self.context.read() as sql:
            alike = Versions(sql, self.catalog, self.lens).with_fingerprint(fingerprint)
        for metric in alike:
            if same_features(read_by(self.context, self.catalog, metric), encoders):
                return metric.version
        return None
