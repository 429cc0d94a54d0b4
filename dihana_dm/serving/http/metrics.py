"""The service's Prometheus metrics, summed over its worker processes."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from math import inf

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from dihana_dm.pipeline.state import Outcome
from dihana_dm.serving.http.schemas import Reply
from dihana_dm.serving.http.shared_memory import SharedMemory

_LATENCY_BOUNDS = 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, inf
_ERROR_STATUSES = range(400, 600)
# The columns of a worker's counters.
_PROCESS_ID, _CONVERSATIONS, _UNSEEN, _FALLBACK, _LATENCY_SUM, _FIRST_BUCKET = range(6)
_FIRST_OUTCOME = _FIRST_BUCKET + len(_LATENCY_BOUNDS)
_OUTCOME_COLUMNS: dict[str, int] = {
    outcome.value: column for column, outcome in enumerate(Outcome, _FIRST_OUTCOME)
}
_ERROR_COLUMNS = {
    status: column for column, status in enumerate(_ERROR_STATUSES, _FIRST_OUTCOME + len(Outcome))
}


class Metrics(Collector):
    """Counts in this worker's row of `memory`, and exports the sum of all rows.

    Attributes:
        registry: the registry that /metrics exports.
    """

    def __init__(self, memory: SharedMemory) -> None:
        self._rows = memory.counters
        # A memoryview is several times as fast as an array for single elements.
        self._counters = self._rows[memory.worker_index].data.cast("B").cast("d")
        self._counters[_PROCESS_ID] = os.getpid()
        self.registry = CollectorRegistry()
        self.registry.register(self)

    def record_conversation(self) -> None:
        """Count a started conversation."""
        self._counters[_CONVERSATIONS] += 1

    def record_error(self, status: int) -> None:
        """Count a request that failed with `status`."""
        if column := _ERROR_COLUMNS.get(status):
            self._counters[column] += 1

    def record_turn(self, reply: Reply, seen: bool, seconds: float) -> None:
        """Record a turn's `reply`, whether its situation was `seen`, and its latency `seconds`."""
        counters = self._counters
        counters[_FIRST_BUCKET + bisect_left(_LATENCY_BOUNDS, seconds)] += 1
        counters[_LATENCY_SUM] += seconds
        if not seen:
            counters[_UNSEEN] += 1
        if reply.source == "fallback":
            counters[_FALLBACK] += 1
        if reply.outcome:
            counters[_OUTCOME_COLUMNS[reply.outcome]] += 1

    def collect(self) -> Iterator[Metric]:
        """Yield every metric."""
        totals = self._rows.sum(axis=0)
        yield CounterMetricFamily(
            "dihana_dm_conversations", "Conversations started.", totals[_CONVERSATIONS]
        )
        bucket_counts = totals[_FIRST_BUCKET:_FIRST_OUTCOME].cumsum()
        yield HistogramMetricFamily(
            "dihana_dm_turn_seconds",
            "Time from decoding a turn to storing it.",
            buckets=list(zip(map(floatToGoString, _LATENCY_BOUNDS), bucket_counts, strict=True)),
            sum_value=totals[_LATENCY_SUM],
        )
        turn_count = bucket_counts[-1]
        yield CounterMetricFamily("dihana_dm_turns", "Turns applied.", turn_count)
        for name, count, description in (
            ("unseen", totals[_UNSEEN], "in a situation absent from the training data"),
            ("fallback", totals[_FALLBACK], "that were silent, empty or out of domain"),
        ):
            yield CounterMetricFamily(f"dihana_dm_{name}_turns", f"Turns {description}.", count)
            ratio = count / (turn_count or 1)
            yield GaugeMetricFamily(
                f"dihana_dm_{name}_ratio", f"Fraction of turns {description}.", ratio
            )
        for name, description, label, columns in (
            ("dihana_dm_outcomes", "Calls ended.", "outcome", _OUTCOME_COLUMNS),
            ("dihana_dm_errors", "Requests that failed.", "status", _ERROR_COLUMNS),
        ):
            family = CounterMetricFamily(name, description, labels=[label])
            for value, column in columns.items():
                if totals[column]:
                    family.add_metric([str(value)], totals[column])
            yield family
        yield from self._collect_process_metrics()

    def _collect_process_metrics(self) -> Iterable[Metric]:
        """Return the `process_*` metrics, with a `worker` label if there are several workers."""
        families: dict[str, Metric] = {}
        for index, process_id in enumerate(self._rows[:, _PROCESS_ID].astype(int).tolist()):
            labels = {"worker": str(index)} if len(self._rows) > 1 else {}
            for metric in ProcessCollector(pid=process_id.__int__, registry=None).collect():
                family = families.setdefault(
                    metric.name, Metric(metric.name, metric.documentation, metric.type)
                )
                family.samples += (sample._replace(labels=labels) for sample in metric.samples)
        return families.values()
