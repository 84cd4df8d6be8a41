"""What the events in a log's event column mean. Each different name is judged once."""

from collections.abc import Callable

from attribution_pipeline.core.sql import literal
from attribution_pipeline.sources.column_names import ranks_of
from attribution_pipeline.sources.loading.typed_rows import Loader
from attribution_pipeline.sources.lockstep import agreed
from attribution_pipeline.sources.parsers.cells import among, spelled, squeezed
from attribution_pipeline.sources.platforms import Meaning, words_for

_FIRST_VAGUE_RANK = 2


class EventNames:
    def __init__(self, loader: Loader) -> None:
        self._loader, self._settings = loader, loader.source.settings
        self._has_column = "event" in loader.columns
        self._found: dict[str, list[list[str]]] = {}
        if self._has_column:
            names = (
                f"SELECT file, event, {squeezed('event')} AS word FROM {loader.table} GROUP BY file, event"
            )
            loader.db.execute(f"CREATE OR REPLACE TEMP TABLE event_names AS {names}")

    def in_each_file(self, *meanings: Meaning) -> list[list[str]]:
        """Each file's events that have one of the meanings."""
        chosen = {"conversion": self._settings.conversion_events, "visit": self._settings.input.visit_events}
        tests = [
            f"regexp_full_match(word, {literal(words_for(it))})"
            if (own := chosen.get(it)) is None
            else spelled("event", own)
            for it in meanings
        ]
        return self._where(" OR ".join(tests))

    def meaning(self, *meanings: Meaning) -> list[str]:
        """The events of any file that have one of the meanings."""
        return sorted(set().union(*self.in_each_file(*meanings)))

    def occur(self, meaning: Meaning, test: Callable[[str], bool] = bool) -> bool:
        """Whether a file has an event with this meaning that passes the test. The files must agree."""
        return agreed(any(map(test, events)) for events in self.in_each_file(meaning))

    def _where(self, test: str) -> list[list[str]]:
        if not self._has_column:
            return [[] for _ in range(self._loader.files)]
        if test not in self._found:
            found = self._loader.by_file(f"SELECT file, event FROM event_names WHERE {test} ORDER BY event")
            self._found[test] = [[event for (event,) in rows] for rows in found]
        return self._found[test]

    def is_spelled(self, name: str) -> str:
        """SQL for whether a row's event is this one, in any case and with any spacing."""
        return among("event", sorted(set().union(*self._where(spelled("event", [name])))))

    def is_one(self, *meanings: Meaning) -> str:
        """SQL for whether a row's event has one of the meanings."""
        return among("event", self.meaning(*meanings))

    @property
    def are_telling(self) -> bool:
        """Whether the column really names events. One called `type` may only tell clicks from views."""
        if not self._has_column:
            return False
        rank = ranks_of(self._loader.roles["event"].name).get("event", 0)
        return self._loader.source.is_set("event") or rank < _FIRST_VAGUE_RANK or self.occur("conversion")

    @property
    def decide_conversions(self) -> bool:
        roles, chosen = self._loader.roles, self._settings.conversion_events
        if not self._has_column or chosen == ():
            return False
        if "conversion" in roles or self._loader.source.role == "conversions":
            return bool(self._settings.goals) and self.are_telling
        return bool(chosen) or self.are_telling or not roles.keys() & {"revenue", "conversion_time"}
