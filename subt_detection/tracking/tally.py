"""The tally is kept with the finds, as an empty list means little unless the clouds could be searched."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from subt_detection.tracking.result import Result

_MOST_PROBLEMS = 50


@dataclass
class Tally:
    """A Tally counts a run's results by topic and status, and keeps the first problem of each kind."""

    statuses: dict[str, Counter[str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    _news: list[str] = field(default_factory=list)

    def expect(self, topics: Iterable[str]) -> None:
        """Lists the topics at once, so that one which stays silent shows."""
        self.statuses |= {topic: Counter() for topic in topics if topic not in self.statuses}

    def add(self, result: Result, source: str) -> None:
        """Counts a result, and notes its problem under the topic or file that it came from."""
        for topic in (result.topic, *result.merged):
            self.statuses.setdefault(topic, Counter())[result.status] += 1
        if result.problem:
            self.note(f"{source}: {result.problem}")

    def note(self, problem: str) -> None:
        if len(self.problems) < _MOST_PROBLEMS and problem_kind(problem) not in map(problem_kind, self.problems):
            self.problems.append(problem)
            self._news.append(problem)

    def take_news(self) -> list[str]:
        """Returns the problems that were noted since the last call, for a log."""
        news, self._news = self._news, []
        return news


def problem_kind(problem: str) -> str:
    """Returns a text that is the same for two problems that differ only in what was measured."""
    return re.sub(r"(?<= )\d[\d.,]*", "", problem)
