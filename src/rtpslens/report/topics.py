"""The table of topics: one row for each name and domain."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import zip_longest

from .. import rules, scan
from ..model import Endpoint, System
from ..model.paths import topics
from ..rules.explanations import Explanations
from ..wire import ros
from .timing import measures, rates_over_time
from .topic_records import Pair, Path, Topic, Trouble
from .walk import Walk

MOST_FRAMES = 4


def topic_records(system: System, judged: list[tuple[str, rules.Problem]]) -> list[Topic]:
    explanations = Explanations(judged)
    return [topic_record(system, topic, explanations) for topic in system.paths.topics]


def bins(system: System, writer: Endpoint) -> tuple[int, list[int]]:
    """The width of a bin in nanoseconds, and the writer's bytes in each."""
    traffic = writer.writer_state.traffic if writer.writer_state else None
    return traffic.until(system.window.ended - system.window.began) if traffic else (0, [])


def topic_record(system: System, topic: topics.Topic, explanations: Explanations) -> Topic:
    def cite(references: Iterable[int]) -> tuple[list[int], list[str] | None]:
        places = [scan.split_frame(reference) for reference in dict.fromkeys(references) if reference][:MOST_FRAMES]
        files = system.window.files
        return [number for _, number in places], [files[file] for file, _ in places] if len(files) > 1 else None

    steps = list(Walk(system, topic, explanations).steps(cite))
    states = [writer.writer_state for writer in topic.writers if writer.writer_state]
    samples, size = sum(state.samples for state in states), sum(state.size for state in states)
    timed = measures(system, topic.writers)
    rate = timed.get("rate")
    binned = [bins(system, writer) for writer in topic.writers]
    width, counts = max(binned, default=(0, []))
    return Topic(
        name=topic.name,
        ros_name=ros.ros_topic(topic.name),
        types=sorted({endpoint.type for endpoint in (*topic.writers, *topic.readers) if endpoint.type}),
        domains=topic.domains,
        writers=_guids(topic.writers),
        readers=_guids(topic.readers),
        pairs=[
            Pair(
                _guids(p.writers),
                _guids(p.readers),
                None if p.obstacles is None else not p.obstacles,
                list(p.obstacles or ()),
            )
            for p in topic.pairings
        ],
        samples=samples,
        bytes=size,
        bandwidth=round(rate * size / samples) if rate and samples else None,
        sample_size=size // samples if samples else None,
        lost=_lost(system, topic) if samples else None,
        resends=sum(state.resends for state in states),
        traffic=[sum(column) for column in zip_longest(*(counts for _, counts in binned), fillvalue=0)],
        traffic_interval=width / 1e9 or None,
        rates=rates_over_time(system, topic.writers, width, len(counts)),
        status=steps[-1].status,
        steps=steps,
        paths=_path_records(system, topic),
        **timed,
    )


def _lost(system: System, topic: topics.Topic) -> int | None:
    """Count the lost samples.

    For each writer, the reader that lost the most is counted. Return None if the capture itself may have lost them.
    """
    most: dict[Endpoint, int] = defaultdict(int)
    for path in topic.paths:
        if path.loss and path.loss.doubt:
            return None
        most[path.writer] = max(most[path.writer], path.loss.lost if path.loss else 0)
    incomplete = 0
    for writer in topic.writers:
        pieces = system.fragmentation(writer)
        if pieces.incomplete_samples and pieces.doubt:
            return None
        if writer.writer_state and not writer.writer_state.reliable:
            incomplete += pieces.incomplete_samples
    return sum(most.values()) + incomplete


def _path_records(system: System, topic: topics.Topic) -> list[Path]:
    """The readers of one writer share a row if nothing troubles their paths and the same stages are proved."""
    rows: dict[Hashable, Path] = {}
    for path in topic.paths:
        key = path if path.troubles or len(path.writers) > 1 else (path.writer, frozenset(path.proofs), path.status)
        if key in rows:
            rows[key].readers += _guids(path.readers)
            continue
        troubles = [
            Trouble(at.stage, system.seconds(at.start), at.end and system.seconds(at.end), at.text, at.doubt, at.harm)
            for at in path.troubles
        ]
        worst = path.worst
        rows[key] = Path(
            writers=_guids(path.writers),
            readers=_guids(path.readers),
            status=path.status,
            stage=worst.stage if worst else None,
            since=system.seconds(worst.start) if worst else None,
            stages={stage: path.outcome(stage) for stage in path.stages},
            troubles=troubles,
        )
    return list(rows.values())


def _guids(endpoints: list[Endpoint]) -> list[str]:
    return [endpoints[0].hex] if len(endpoints) == 1 else list(dict.fromkeys(endpoint.hex for endpoint in endpoints))
