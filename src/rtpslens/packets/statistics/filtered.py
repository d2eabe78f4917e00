"""The filter that a table may be given."""

from ..batch import Batch
from ..filter.evaluator import Filter


class Filtered:
    def __init__(self, filter_text: str, *needs: str) -> None:
        self.filter_text = filter_text
        self._filter = Filter(filter_text) if filter_text.strip() else None
        self.needs = frozenset(needs).union(self._filter.needs if self._filter else ())

    def chosen(self, batch: Batch) -> Batch:
        return self._filter(batch) if self._filter else batch
