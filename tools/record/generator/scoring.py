"""Holds rtpslens's report on a run against the oracle."""

import io
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

import rtpslens
from rtpslens import Finding, Report

from .accounts import Account
from .kinds import KINDS
from .oracle import DISCOVERY, Pair, pairs_of, starved
from .records import Truth
from .visibility import read_packets, why_hidden

VERDICTS = ("right", "honest", "silent", "wrong")
SHOWN, HIDDEN, IMPAIRED, HEALTHY = "dead, shown", "dead, not shown", "impaired", "healthy"


@dataclass
class Score:
    truth: Truth
    group: str
    """One of the four above, or why the run does not count."""
    verdict: str | None = None
    pairs: list[Pair] = field(default_factory=list)
    alarms: list[Finding] = field(default_factory=list)
    shown: set[str] = field(default_factory=set)
    """The dead topics that the packets show."""
    called_ok: set[str] = field(default_factory=set)
    unalarmed: set[str] = field(default_factory=set)
    hidden: dict[str, str] = field(default_factory=dict)
    """The other dead topics, and why the packets do not show them."""
    right_causes: set[str] = field(default_factory=set)
    wrong_causes: set[str] = field(default_factory=set)

    @property
    def missed(self) -> bool:
        return bool(self.verdict == "wrong" or self.unalarmed)


def score_file(path: Path) -> Score:
    truth = msgspec.json.decode(path.read_bytes(), type=Truth)
    if truth.failure or starved(truth):
        return Score(truth, "failed to start" if truth.failure else "starved of CPU time")
    pcap = subprocess.run(["zstd", "-dcq", path.with_suffix(".pcap.zst")], capture_output=True, check=True).stdout
    pairs = list(pairs_of(truth))
    if not truth.system.mutations and any(pair.fate != "healthy" for pair in pairs):
        return Score(truth, "harmed with no mutation", pairs=pairs)
    dead = [pair for pair in pairs if pair.fate == "dead"]
    packets = read_packets(pcap, truth) if dead else []
    reasons = [(pair, why_hidden(pair, truth, packets)) for pair in dead]
    return score(truth, pairs, reasons, rtpslens.analyze(io.BytesIO(pcap)))


def score(truth: Truth, pairs: list[Pair], dead: list[tuple[Pair, str | None]], report: Report) -> Score:
    """`dead` has each dead pair, and why the packets do not show it."""
    shown = [pair for pair, reason in dead if reason is None]
    harmed = [pair for pair in pairs if pair.fate != "healthy"]
    result = Score(truth, SHOWN if shown else HIDDEN if dead else IMPAIRED if harmed else HEALTHY, pairs=pairs)
    result.alarms = [
        finding for finding in report.findings if finding.severity != "info" and finding.rule != "capture-loss"
    ]
    for pair in shown:
        label = pair.reader.endpoint.label
        result.shown.add(label)
        if _is_called_ok(pair, report):
            result.called_ok.add(label)
        if not any(_concerns(alarm, pair) for alarm in result.alarms):
            result.unalarmed.add(label)
    result.hidden = {
        p.reader.endpoint.label: why for p, why in dead if why and p.reader.endpoint.label not in result.shown
    }

    accounts = [KINDS[mutation.kind].account for mutation in truth.system.mutations]
    causes = {rule for account in accounts for rule in f"{account.always} {account.causes if harmed else ''}".split()}
    named = {alarm.rule for alarm in result.alarms}
    result.right_causes, result.wrong_causes = named & causes, named - causes - set(_symptoms(harmed, accounts))
    if result.wrong_causes or result.called_ok:
        result.verdict = "wrong"
    elif result.right_causes or not harmed:
        result.verdict = "right"
    else:
        result.verdict = "honest" if named else "silent"
    return result


def _is_called_ok(pair: Pair, report: Report) -> bool:
    if pair.writer.endpoint.is_service:
        name = pair.writer.endpoint.topic.removeprefix("rt")
        return any(service.status == "ok" and service.name == name for service in report.services)
    return any(topic.status == "ok" and pair.reader.guids[-1] in topic.readers for topic in report.topics)


def _concerns(alarm: Finding, pair: Pair) -> bool:
    """Whether an alarm is about one of the pair's participants, about their topic, or about the whole network."""
    prefixes = {guid[:24] for guid in pair.writer.guids + pair.reader.guids}
    text = " ".join([alarm.message, *alarm.details, *alarm.effects])
    about_them = any(subject[:24] in prefixes for subject in alarm.subjects)
    return about_them or not alarm.subjects or f"/{pair.reader.endpoint.label}" in text


def _symptoms(harmed: list[Pair], accounts: list[Account]) -> Iterator[str]:
    """Name the rules that the programs' counts bear out, and that tell no cause."""
    for pair in harmed:
        yield from (rule for account in accounts for rule in account.symptoms.split())
        yield from ("path-broken", "sample-loss", "fragment-loss", "deadline-missed", "liveliness-lost")
        if pair.reader.endpoint.qos["reliable"]:
            yield from ("reader-stalled", "retransmission-storm")
        if pair.first_taken is None or pair.first_taken > DISCOVERY:
            yield from ("discovery-stalled", "one-way-discovery")
        if pair.writes_paused:
            yield from ("topic-stopped", "rate-changed")
        if pair.unanswered:
            yield "service-unanswered"
        if pair.first_reply_lost:
            yield "service-reply-race"


def describe(result: Score, verbose: bool) -> str:
    """One line for a run. With `verbose`, more lines give its pairs and its alarms."""
    system = result.truth.system
    faults = {"wrong cause": result.wrong_causes, "called ok": result.called_ok, "no alarm": result.unalarmed}
    parts = [
        f"{system.seed} {result.verdict} [{result.group}] {', '.join(map(str, system.mutations)) or 'no mutation'}",
        *(f"{name}: {' '.join(sorted(items))}" for name, items in faults.items() if items),
        f"alarms: {' '.join(sorted({alarm.rule for alarm in result.alarms})) or 'none'}",
    ]
    lines = [" | ".join(parts)]
    if verbose:
        lines += [str(system), *map(str, result.pairs)]
        lines += [f"{label} is not shown: {why}" for label, why in result.hidden.items()]
        lines += [f"{alarm.severity} {alarm.rule}: {alarm.message}" for alarm in result.alarms]
    return "\n    ".join(lines)


def totals(scores: list[Score]) -> Iterator[str]:
    counts = Counter((result.group, result.verdict) for result in scores)
    yield f"{'runs':<18}" + "".join(f"{verdict:>8}" for verdict in VERDICTS)
    for group in (SHOWN, HIDDEN, IMPAIRED, HEALTHY):
        yield f"{group:<18}" + "".join(f"{counts[group, verdict]:>8}" for verdict in VERDICTS)
    yield f"Not counted: {_tally([result.group for result in scores if result.verdict is None])}"
    yield f"Dead topics that the packets do not show: {_tally([why for r in scores for why in r.hidden.values()])}"
    honest = [result for result in scores if result.verdict == "honest"]
    by_symptom = sum(all(alarm.rule != "path-broken" for alarm in result.alarms) for result in honest)
    yield f"Honest runs that name a true symptom, and have no path-broken: {by_symptom} of {len(honest)}"
    missed, shown = sum(len(r.called_ok | r.unalarmed) for r in scores), sum(len(r.shown) for r in scores)
    called_ok = sum(len(result.called_ok) for result in scores)
    yield f"1. Dead topics, shown, that are ok or have no alarm: {_share(missed, shown)}; {called_ok} are ok"
    healthy = [result for result in scores if result.group == HEALTHY]
    yield f"2. Healthy runs with a false alarm: {_share(counts[HEALTHY, 'wrong'], len(healthy))}" + (
        f"; {sum(bool(result.right_causes) for result in healthy)} more report a mutation that cost no sample"
    )
    faulty = [result for result in scores if result.group != HEALTHY]
    wrong, right = sum(len(r.wrong_causes) for r in faulty), sum(len(r.right_causes) for r in faulty)
    yield f"3. Named causes that are wrong, in runs with a fault: {_share(wrong, wrong + right)}"


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"


def _tally(items: list[str]) -> str:
    return "; ".join(f"{count} {item}" for item, count in Counter(items).most_common()) or "none"
