"""The tally is kept with the finds, as an empty list means little unless the clouds could be searched."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from subt_detection.frontend.checks.spells import BlindSpell, listed_extent
from subt_detection.frontend.sensor_monitor import SAW_NOTHING
from subt_detection.tracking.result import Result

_MOST_NOTES = _MOST_SPELLS = 50
_MORE_NOTES = "There were more kinds of problem than are listed."
_MORE_SPELLS = "{} shorter blind spells are not listed; they add up to {:.1f} s and {:.1f} m."
_MORE_SPELLS_PATTERN = re.compile(r"(\d+) shorter blind spells are not listed; they add up to (\S+) s and (\S+) m\.")


@dataclass
class Tally:
    """A Tally counts a run's results by topic and status, and lists its problems.

    Each blind spell has an entry, and so has the first problem of each other kind. The entries' texts are all that is
    stored, and all that is needed to go on after a respawn.
    """

    statuses: dict[str, Counter[str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    _news: list[str] = field(default_factory=list)
    _lasting: dict[BlindSpell, str] = field(default_factory=dict)  # with their entries

    def expect(self, topics: Iterable[str]) -> None:
        """Lists the topics at once, so that one which stays silent shows."""
        self.statuses |= {topic: Counter() for topic in topics if topic not in self.statuses}

    def expect_instead(self, topic: str, stand_in: str) -> None:
        """Lists another topic of the same sensor, and no longer shows the first as silent."""
        if not self.statuses.get(topic):
            self.statuses.pop(topic, None)
        self.expect([stand_in])

    def add(self, result: Result) -> None:
        """Counts a result, and notes its problem under its topic."""
        for topic in (result.topic, *result.merged):
            self.statuses.setdefault(topic, Counter())[result.status] += 1
        if result.problem:
            self.note(f"{result.topic}: {result.problem}")

    def add_window(self, result: Result, warnings: Iterable[str]) -> None:
        """Counts a sensor's result, and notes its warnings. If it saw nothing, that is told as a blind spell."""
        own = "" if result.status in SAW_NOTHING else result.problem
        self.add(replace(result, problem=own).with_warnings(warnings))

    def note(self, problem: str, *, is_news: bool = True) -> bool:
        """Lists a problem, unless one of its kind is listed, and returns whether it did."""
        notes = [entry for entry in self.problems if not listed_extent(entry)]
        if problem_kind(problem) in map(problem_kind, notes) or _MORE_NOTES in notes:
            return False
        self.problems.append(problem if len(notes) < _MOST_NOTES else _MORE_NOTES)
        if is_news:
            self._news.append(self.problems[-1])
        return True

    def withdraw(self, problems: Collection[str]) -> None:
        self.problems[:] = [entry for entry in self.problems if entry not in problems]

    def note_spell(self, spell: BlindSpell) -> None:
        """Lists a blind spell, rewrites its entry, or takes that back if the spell is no longer to be reported."""
        text, listed = spell.text(), self._lasting.pop(spell, None)
        at = self.problems.index(listed) if listed else len(self.problems)
        self.problems[at : at + 1] = [text] if spell.is_reported else []
        if spell.is_reported and spell.is_over:
            self._news.append(text)
            self._sum_up_shortest()
        elif spell.is_reported:
            self._lasting[spell] = text

    def last_spell(self, topic: str) -> str:
        """Returns the entry of the topic's latest blind spell, or "" if it has had none. Any thread may ask."""
        entries = (entry for entry in self.problems[::-1] if entry.startswith(f"{topic}: ") and listed_extent(entry))
        return next(entries, "")

    def take_news(self) -> list[str]:
        """Returns the problems that were noted and the spells that ended since the last call, for a log."""
        news, self._news = self._news, []
        return news

    def _sum_up_shortest(self) -> None:
        """Moves the shortest of too many spells that are over into the entry that sums up those not listed."""
        lasting = self._lasting.values()
        over = [(extent, entry) for entry in self.problems if entry not in lasting and (extent := listed_extent(entry))]
        for (duration_s, driven_m), entry in sorted(over)[: max(len(over) - _MOST_SPELLS, 0)]:
            self.problems.remove(entry)
            count = 1
            if earlier := next(filter(None, map(_MORE_SPELLS_PATTERN.fullmatch, self.problems)), None):
                self.problems.remove(earlier[0])
                count += int(earlier[1])
                duration_s += float(earlier[2])
                driven_m += float(earlier[3])
            self.problems.append(_MORE_SPELLS.format(count, duration_s, driven_m))


def problem_kind(problem: str) -> str:
    """Returns a text that is the same for two problems that differ only in what was measured."""
    return re.sub(r"(?<= )-?\d[\d.,]*", "", problem)
