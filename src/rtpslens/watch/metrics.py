"""Prometheus metrics. The watch fills them in from the report's rows, and a scrape only reads the latest of those."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence

from prometheus_client import CollectorRegistry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..model import System
from ..model.basics.participants import SECOND
from ..report.ros import service_records
from ..report.topics import topic_record
from ..rules.explanations import Explanations
from ..wire import ros
from .conditions import DEATH_RULES, Condition
from .events import Event
from .metrics_server import serve
from .windows import Window

#: The report is built again after this many seconds, and twice as many for a system with more endpoints than this.
REFRESH_SECONDS, LARGE_SYSTEM = 5, 500
#: The most label sets of one metric. One that the traffic no longer shows gives way to a new one, or goes after a day.
MOST_SERIES = 1000
MEMORY_SECONDS = 86400
LONGEST_LABEL = 200

_TOPIC, _FINDING = ("topic", "domain"), ("rule", "severity")
#: Each metric's labels and help. A name that ends in `_total` is a counter.
METRICS: dict[str, tuple[Sequence[str], str]] = {
    "topic_status": ((*_TOPIC, "status"), "1 for the topic's status in the last 2 to 4 minutes."),
    "topic_rate_hertz": (_TOPIC, "Samples a second in about the last two seconds."),
    "topic_bandwidth_bytes_per_second": (_TOPIC, "Bytes of samples a second in about the last two seconds."),
    "topic_longest_gap_seconds": (_TOPIC, "The longest time between two samples in the last 2 to 4 minutes."),
    "topic_silence_seconds": (_TOPIC, "The time since the last sample, if there was one in the last 2 to 4 minutes."),
    "topic_samples_total": (_TOPIC, "Distinct, complete samples."),
    "topic_bytes_total": (_TOPIC, "The size of those samples."),
    "topic_lost_samples_total": (_TOPIC, "For each writer, the samples that its worst-off reader never got."),
    "topic_resends_total": (_TOPIC, "DATA and DATA_FRAG submessages that were sent again."),
    "calls_total": (("kind", "service", "domain", "outcome"), "Service calls and action goals, by outcome."),
    "node_alive": (("node", "domain"), "1 while a ROS 2 node or a named participant runs; 0 once it has left or died."),
    "open_findings": (_FINDING, "Faults that have begun and not ended."),
    "events_total": (_FINDING, "Events that began."),
    "frames_total": ((), "Frames that the watch has read."),
    "dropped_frames_total": ((), "Frames that the kernel dropped before the watch could read them."),
    "save_failures_total": ((), "Captures that could not be saved whole."),
    "exec_failures_total": ((), "Events for which the command of --exec failed, was killed or did not run."),
    "omitted_series": ((), f"Series that are left out because their metric has {MOST_SERIES} already."),
}
#: A gauge of these falls to 0 when the traffic no longer shows its subject. Any other gauge goes.
_FALL_TO_ZERO = ("topic_rate_hertz", "topic_bandwidth_bytes_per_second", "node_alive", "open_findings")

_Labels = tuple[str, ...]
_Reading = tuple[str, _Labels, float]


def _labels(*values: object) -> _Labels:
    return tuple("" if value is None else str(value)[:LONGEST_LABEL] for value in values)


def _report_readings(system: System, now: float, is_current: bool) -> Iterator[_Reading]:
    """Yield each gauge, and each counter's total within the report. Without `is_current`, no frame has come lately."""
    explanations = Explanations([])  # a status does not depend on the findings
    plain = (topic for topic in system.paths.topics if not ros.is_service(topic.name))
    for topic in (topic_record(system, topic, explanations) for topic in plain):
        labels, rate = _labels(topic.title, min(topic.domains, default=None)), is_current * (topic.recent_rate or 0)
        yield "topic_status", (*labels, topic.status), 1
        values = {
            "topic_rate_hertz": rate,
            "topic_bandwidth_bytes_per_second": rate * (topic.sample_size or 0),
            "topic_longest_gap_seconds": topic.longest_gap,
            "topic_silence_seconds": None if topic.last_sample is None else max(now - topic.last_sample, 0),
            "topic_samples_total": topic.samples,
            "topic_bytes_total": topic.bytes,
            "topic_lost_samples_total": topic.lost or 0,
            "topic_resends_total": topic.resends,
        }
        yield from ((name, labels, value) for name, value in values.items() if value is not None)
    for service in service_records(system):
        # A counter that starts at its first failure shows no increase, so each outcome starts at 0.
        usual = ("answered", "unanswered") if service.kind == "service" else ("succeeded", "aborted")
        for outcome in {*usual, *service.outcomes} - {"pending"} if service.calls or not service.is_stock else ():
            labels = _labels(service.kind, service.name, service.domain, outcome)
            yield "calls_total", labels, service.outcomes.get(outcome, 0)


def _node_readings(window: Window, faults: Sequence[Condition]) -> Iterator[_Reading]:
    system = window.system()
    dead = {subject for fault in faults if fault.rule in DEATH_RULES and fault.is_silence for subject in fault.subjects}
    named = [(node.name, node.participant, node.destroyed) for node in system.ros.nodes if not node.is_tool]
    named += [(each.title, each, None) for each in system.participants if each.title and not each.is_ros]
    alive: dict[_Labels, bool] = {}
    for name, participant, destroyed in named:
        is_running = window.archive.is_running(window.tracker.by_stats[participant.stats], system.window.ended + 1)
        has_ended = not is_running or participant.prefix.hex() in dead
        if not participant.is_tool:
            labels = _labels(name, participant.domain)
            alive[labels] = alive.get(labels, False) or not (has_ended or destroyed)
    return (("node_alive", labels, value) for labels, value in alive.items())


class Metrics(Collector):
    """Listens at once, and raises `InputError` if it cannot. Times are seconds from the first frame."""

    def __init__(self, address: str) -> None:
        self.own_totals: dict[str, Callable[[], int]] = {}
        """What gives each of the watch's own counters."""
        self._values: dict[str, dict[_Labels, tuple[float, float]]] = {name: {} for name in METRICS}
        """For each series: its value, and when the traffic last showed it. The longest unseen comes first."""
        self._counted: dict[tuple[str, _Labels], float] = {}
        """How much of each total in the report has been added to its counter."""
        self._events: Counter[_Labels] = Counter()
        self._refreshed = -float("inf")
        self._published: list[Metric] = []
        self._publish()
        registry = CollectorRegistry()
        registry.register(self)
        self._server = serve(address, registry)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def collect(self) -> list[Metric]:
        return self._published

    def update(self, window: Window, now: float, events: list[Event], faults: list[Condition], must: bool) -> None:
        """Call this once a second, with the new events and the open faults. With `must`, the report is built now."""
        self._events.update(_labels(event.rule, event.severity) for event in events if event.state == "begins")
        endpoints = sum(len(participant.endpoints) for participant in window.tracker.participants)
        if not (must or events) and now - self._refreshed < REFRESH_SECONDS * (2 if endpoints > LARGE_SYSTEM else 1):
            return
        self._refreshed, readings = now, defaultdict[tuple[str, _Labels], float](float)
        for name, labels, value in (*self._readings(window, now), *_node_readings(window, faults)):
            readings[name, labels] += value
        for fault in faults:
            readings["open_findings", _labels(fault.rule, fault.severity)] += 1
        readings.update({("events_total", labels): count for labels, count in self._events.items()})
        readings.update({(name, ()): total() for name, total in self.own_totals.items()})
        self._clear_unseen(readings, now)
        omitted = sum(not self._set(name, labels, value, now) for (name, labels), value in readings.items())
        self._set("omitted_series", (), omitted, now)
        self._publish()

    def rebase(self, window: Window) -> None:
        """Go on with another analysis, whose totals so far have been counted from the one before."""
        self._counted = {
            key: value for key, value in self._counted.items() if key[0] in (*self.own_totals, "events_total")
        }
        for name, labels, value in self._readings(window, 0):
            self._counted[name, labels] = self._counted.get((name, labels), 0) + value

    @staticmethod
    def _readings(window: Window, now: float) -> Iterator[_Reading]:
        last_frame = window.system().seconds(window.scanner.now + 2 * SECOND)
        return _report_readings(window.system(), now, now <= last_frame)

    def _clear_unseen(self, readings: Container[tuple[str, _Labels]], now: float) -> None:
        for name, series in self._values.items():
            for labels, (_, seen) in list(series.items()):
                if (name, labels) in readings:
                    series[labels] = series.pop(labels)[0], now
                elif now - seen > MEMORY_SECONDS or not (name in _FALL_TO_ZERO or name.endswith("_total")):
                    del series[labels]
                elif name in _FALL_TO_ZERO:
                    series[labels] = 0, seen

    def _set(self, name: str, labels: _Labels, value: float, now: float) -> bool:
        """Return whether the metric has room for the series."""
        series = self._values[name]
        if labels not in series and len(series) >= MOST_SERIES:
            oldest, (_, seen) = next(iter(series.items()))
            if seen == now:
                return False
            del series[oldest]
        if name.endswith("_total"):  # a report's count of losses can fall again, when a late repair comes
            counted = self._counted.get((name, labels), 0)
            self._counted[name, labels] = max(counted, value)
            value = series.get(labels, (0, now))[0] + max(value - counted, 0)
        series[labels] = value, now
        return True

    def _publish(self) -> None:
        families: list[Metric] = []
        for name, (label_names, about) in METRICS.items():
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            family = kind(f"rtpslens_{name}", about, labels=label_names)
            for labels, (value, _) in self._values[name].items():
                family.add_metric(labels, value)
            families.append(family)
        self._published = families
