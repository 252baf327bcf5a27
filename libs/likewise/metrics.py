"""Training, a lens's metric versions, and what the answers say about people and progress."""

from collections.abc import Iterator

from likewise._base import Part, pages
from likewise.v1 import training_pb2 as pb
from likewise.v1.operations_pb2 import Operation


class Metrics(Part):
    def train(self, method: str = "", *, promote: bool = False, epochs: int = 0) -> Operation:
        """Starts a training, whose result is a TrainingResult."""
        request = pb.TrainMetricRequest(method=method, promote=promote, epochs=epochs)
        return self._rpc.training.TrainMetric(request).operation

    def live(self) -> pb.Metric:
        return self._rpc.training.GetLiveMetric(pb.GetLiveMetricRequest()).metric

    def get(self, version: int) -> pb.Metric:
        return self._rpc.training.GetMetric(pb.GetMetricRequest(version=version)).metric

    def all(self) -> Iterator[pb.Metric]:
        """Newest first."""
        for page in pages(self._rpc.training.ListMetrics, pb.ListMetricsRequest()):
            yield from page.metrics

    def compare(self, baseline: int = 0, candidate: int | None = None) -> Operation:
        """Starts measuring a version, by default the live one. The result is a MetricComparison."""
        request = pb.CompareMetricsRequest(baseline_version=baseline, candidate_version=candidate)
        return self._rpc.training.CompareMetrics(request).operation

    def roll_back(self, version: int | None = None) -> pb.Metric:
        """Makes a version live, by default the previous one, and holds it until `release`.

        Going forward to the newest version ends the hold instead.
        """
        return self._rpc.training.RollBackMetric(pb.RollBackMetricRequest(version=version)).metric

    def release(self) -> pb.Metric:
        return self._rpc.training.ReleaseMetric(pb.ReleaseMetricRequest()).metric

    def learning_curve(self) -> pb.LearningCurve:
        return self._rpc.training.GetLearningCurve(pb.GetLearningCurveRequest()).curve

    def annotators(self) -> Iterator[pb.Annotator]:
        for page in pages(self._rpc.training.ListAnnotators, pb.ListAnnotatorsRequest()):
            yield from page.annotators
