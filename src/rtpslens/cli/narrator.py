"""Tells of joins, leaves and findings on standard error, while a live capture runs."""

import time

from .. import rules
from ..api import Analysis
from ..model import Participant
from ..model.basics.asker import is_asker
from ..report.build import finding
from .output import note


class Narrator:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.due, self.judged_frames = 0.0, 0
        self.standing: dict[tuple[str, str], str] = {}
        analysis.tracker.on_change = self.changed

    def say(self, text: str) -> None:
        note(f"{(self.analysis.scanner.now - self.analysis.scanner.began) / 1e9:8.2f} s  {text}")

    def changed(self, participant: Participant) -> None:
        if is_asker(participant):
            return
        where = next((f" at {locator.ip}" for locator in participant.locators if locator.ip), "")
        self.say(
            f"left     {participant.label}"
            if participant.disposed
            else f"joined   {participant.label}, {participant.stack}{where}"
        )

    def tick(self) -> None:
        """Run the rules once a second, and never for more than a tenth of the time."""
        start = time.monotonic()
        if start < self.due or self.judged_frames == self.analysis.scanner.frames:
            return
        if not self.due:  # the first frames of a discovery show only what is still missing
            self.due = start + 1.0
            return
        self.judged_frames = self.analysis.scanner.frames
        standing: dict[tuple[str, str], str] = {}
        for rule, problem in rules.judge(self.analysis.system()):
            found = finding(rule, problem, self.analysis.timeline)
            key = (rule, next(iter(found.subjects), ""))
            standing[key] = found.severity
            if self.standing.get(key) != found.severity:
                self.say(f"{found.severity:8} {rule}: {found.message}")
        for rule, subject in self.standing.keys() - standing.keys():
            self.say(f"cleared  {rule} {subject}")
        self.standing = standing
        self.due = start + max(1.0, 10 * (time.monotonic() - start))
