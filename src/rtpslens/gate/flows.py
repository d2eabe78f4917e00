"""Judges one topic's flow of samples against a limit, whether a person wrote that limit or a baseline learnt it."""

from functools import cached_property
from operator import attrgetter

from .. import scan
from ..common.units import duration, size
from ..common.wording import counted, listed
from ..model import Endpoint, Host
from ..model.basics.participants import SECOND, Moment
from ..model.breaks.writers import doubt_of_silence
from ..model.thresholds import WRITER_SHUTDOWN
from ..model.timing.cadence import Gap
from ..model.timing.clocks import levels
from ..report.records import Topic
from .outcomes import MET, Judgement, failed, gravest, unseen
from .run import Run

#: A flow has stopped once this many samples are overdue, and at least a second has passed.
OVERDUE_SAMPLES = 3
#: A reader that has just been announced gets this long to be matched.
MATCHING_TIME = SECOND
#: A limit on delay is judged only if the writer's clock is ahead by less than this share of it.
CLOCK_SHARE = 0.1


def _lead_of(host: Host) -> int:
    """Return the least amount by which the host's clock is ahead of the capture's.

    No packet can arrive before it was sent.
    """
    announced = [p.announcement_stamp - p.announced.time for p in host.participants if p.announced and p.heard_directly]
    return max([0, *announced, *(level.ahead for steady in levels(host).values() for level in steady)])


class Flow:
    """The samples of one topic in one domain, from all of its writers or from some. `name` is for messages."""

    def __init__(self, run: Run, topic: Topic, name: str, writers: list[Endpoint]) -> None:
        self.run, self.system, self.topic, self.name, self.writers = run, run.system, topic, name, writers
        self.domain = next(iter(topic.domains), None)
        self.sending = [writer for writer in writers if writer in run.system.timing.cadences]
        self.cadences = run.system.timing.cadences_of(self.sending)
        self.samples = sum(writer.samples for writer in writers)

    def unless_doubted(self, verdict: Judgement, gap: Gap | None = None) -> Judgement:
        """Return the verdict, or `undecided` if the capture may lack some of the topic's samples, anywhere or within
        a gap.
        """
        for writer in self.writers:
            doubt = (
                doubt_of_silence(self.system, writer, gap) if gap else self.system.coverage.doubt(writer.participant)
            )
            if doubt:
                return unseen(f"Samples of {self.name} may be missing: {doubt}.")
        return verdict

    def without_flow(self) -> Judgement:
        """Return why the capture holds too few samples to measure."""
        topic = self.topic
        if topic.status == "no reader":
            return self._no_reader("has no reader")
        step = topic.steps[-1].text if topic.samples == self.samples else ""
        if topic.status == "unknown":
            return unseen(f"{self.name}: {step}" if step else f"The capture shows no sample of {self.name}.")
        amount = f"{counted(self.samples, 'sample')} in all" if self.samples else "no sample"
        return self.unless_doubted(failed(f"{self.name} has {amount}. {step}".strip()))

    def _no_reader(self, state: str) -> Judgement:
        message = f"{self.name} {state}, and a writer sends only to readers. To decide it, add one."
        return Judgement("undecided", message, is_of_absence=True)

    @cached_property
    def first(self) -> Moment:
        return min(cadence.first for cadence in self.cadences)

    @cached_property
    def last(self) -> Moment:
        return max(cadence.last for cadence in self.cadences)

    @cached_property
    def opening_gap(self) -> Gap | None:
        """The silence before the first sample, from when start-up was over and a reader was waiting."""
        readers = (reader for writer in self.sending for reader in self.system.deliveries.get(writer, ()))
        waiting = (r for r in readers if r.last.time >= self.first.time or not r.left)
        came = min((r.seen.time for r in waiting if not (r.data and r.data.filtered)), default=self.first.time)
        since = max(came + MATCHING_TIME, self.run.started(self.domain))
        if since >= self.first.time:
            return None
        return Gap(Moment(since, 0), self.first, self.system.timing.elapsed(since, self.first.time))

    def starts(self, longest: float) -> Judgement:
        """Judge whether the first sample comes within `longest` seconds after a reader began to wait for it."""
        if (gap := self.opening_gap) is None or gap.length <= longest * SECOND:
            return MET
        message = f"{self.name} starts at {self._place(self.first)}, {duration(gap.length)} after start-up was over."
        return self.unless_doubted(failed(message), gap)

    def goes_on(self, longest: float) -> Judgement:
        """Judge whether the flow lasts to within `longest` seconds of the run's end."""
        system, last, limit = self.system, self.last, round(longest * SECOND)
        writer = max(self.sending, key=lambda writer: system.timing.cadences[writer].last)
        end = self.run.end(self.domain)
        until = min(end.of_flows, system.window.until(writer.participant))
        if until <= last.time or (length := system.window.between(last.time, until)) <= limit:
            return MET
        overdue = Gap(last, Moment(last.time + limit, 0), limit)
        if writer.last.time > overdue.end.time + WRITER_SHUTDOWN and not system.timing.is_awaited(writer, overdue):
            return self._no_reader(f"lost its readers at {system.seconds(last.time):.1f} s")
        message = (
            f"{self.name} stops at {self._place(last)}, {duration(end.time - last.time)} before the end."
            f" Its last sample came from {writer.owner}."
        )
        return self.unless_doubted(failed(message), Gap(last, Moment(until, 0), length))._replace(time=last.time)

    def never_pauses(self, longest: float) -> Judgement:
        """Judge whether at most `longest` seconds lie between any two samples."""
        gap = self.system.timing.longest_gap(self.writers)
        if gap is None or gap.length <= longest * SECOND:
            return MET
        message = f"{self.name} has no sample for {duration(gap.length)} from {self._place(gap.start)}."
        return self.unless_doubted(failed(message), gap)._replace(time=gap.start.time)

    def _place(self, moment: Moment) -> str:
        _, frame = scan.split_frame(moment.frame)
        return f"{self.system.seconds(moment.time):.1f} s (frame {frame})"

    def running_rate(self) -> float | None:
        """Return the samples a second without the writers' rests, or None if there are too few to tell."""
        rate, span = self.system.timing.rate(self.writers), sum(cadence.span for cadence in self.cadences)
        rests = sum(rest for cadence in self.cadences for rest in cadence.rests)
        return rate * span / (span - rests) if rate and span > rests else None

    def _mean_rate(self) -> float:
        """Unlike the topic's rate, this counts every silence before the last sample in which a reader was waiting."""
        timing = self.system.timing
        unread = max(sum(gap.length for gap in timing.unread_gaps(writer)) for writer in self.writers)
        waited = timing.elapsed(self.first.time, self.last.time) - unread
        following = sum(cadence.following for cadence in self.cadences)
        if (gap := self.opening_gap) and self.unless_doubted(MET, gap) == MET:
            waited, following = waited + gap.length, following + 1
        return min(following * SECOND / max(waited, 1), timing.rate(self.writers) or 0)

    def keeps_pace(self, least: float) -> Judgement:
        """Judge whether each even pace of a lone writer is at least this many samples a second."""
        if len(self.cadences) == 1 and (paces := self.cadences[0].paces):
            slowest = min(paces, key=attrgetter("rate"))
            if round(slowest.rate, 1) < least:
                return failed(
                    f"{self.name} has {slowest.rate:,.2f} samples a second from {self._place(slowest.start)}."
                )
        return MET

    def min_rate(self, least: float) -> Judgement:
        if not self.topic.rate:
            return self.without_flow()
        longest = max(OVERDUE_SAMPLES / least, 1)
        verdicts = [self.goes_on(longest), self.keeps_pace(least)]
        if round(mean := self._mean_rate(), 2) < least:
            too_few = self.unless_doubted(failed(f"{self.name} has {mean:,.2f} samples a second."))
            verdicts[1:1] = self.starts(longest), too_few
        return gravest(verdicts)

    def max_gap(self, longest: float) -> Judgement:
        if not self.samples or not self.cadences:
            return self.without_flow()
        return gravest([self.goes_on(longest), self.never_pauses(longest), self.starts(longest)])

    def delivered(self) -> Judgement:
        topic = self.topic
        if topic.status == "ok":
            return MET
        text = f"{self.name} is {topic.status}. {topic.steps[-1].text}"
        return unseen(text) if topic.status == "unknown" else failed(text)

    def max_delay(self, longest: float) -> Judgement:
        topic = self.topic
        if not topic.samples:
            return self.without_flow()
        if topic.held_up and topic.held_up.max > longest:
            return failed(f"Samples of {self.name} waited up to {duration(topic.held_up.max * SECOND)} for repairs.")
        if topic.delay and topic.delay.max > longest and not self._is_skewed():
            late = duration(topic.delay.max * SECOND)
            return failed(f"Samples of {self.name} passed the capture point up to {late} after their writer's stamp.")
        if topic.status == "failed":  # what never arrives has no delay to measure
            return self.delivered()
        return gravest([self._clocks_agree(longest), self.unless_doubted(MET)])

    def _is_skewed(self) -> bool:
        """Whether a finding says that the clock of a writer's host differs from the other hosts' clocks."""
        prefixes = {writer.participant.prefix.hex() for writer in self.sending}
        findings = self.run.report.findings
        return any(found.rule == "clock-skew" and not prefixes.isdisjoint(found.subjects) for found in findings)

    def _clocks_agree(self, longest: float) -> Judgement:
        """Whether a delay can be trusted.

        A writer's clock that is ahead hides delay, and one that is behind adds false delay.
        """
        system = self.system
        hosts = {host for writer in self.sending if (host := system.host_of.get(writer.participant))}
        if (lead := max(map(_lead_of, hosts), default=0)) > CLOCK_SHARE * longest * SECOND:
            reason = f"The clock that stamps {self.name} is at least {duration(lead)} ahead of the capture's."
        elif self._is_skewed():
            reason = f"The clock of {listed(sorted(host.label for host in hosts))} differs from another host's."
        elif any(system.timing.delay(writer) is None for writer in self.sending):
            reason = f"The stamps of {self.name} are missing, or not on the capture's clock."
        else:
            return MET
        return Judgement(
            "undecided", f"{reason} To decide it, synchronise the clocks, or capture on the writer's host."
        )

    def max_bandwidth(self, most: float) -> Judgement:
        topic, window = self.topic, self.system.window
        amount = topic.bandwidth or topic.bytes * SECOND / max(window.ended - window.watched_from, 1)
        if amount > most:
            return failed(f"{self.name} has {size(amount)} a second.")
        return self.without_flow() if topic.status == "unknown" else self.unless_doubted(MET)
