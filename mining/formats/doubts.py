"""Questions and notes, gathered over a whole reading so that all can be given at once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mining.formats.options import ReadOptions
from mining.formats.report import Question

_MOST_CHOICES = 200
_MOST_NAMED = 8
_QUOTED_LENGTH = 60


@dataclass
class Doubts:
    questions: list[Question] = field(default_factory=list)
    taken: dict[str, str] = field(default_factory=dict)  # for each question, the choice that was read
    notes: list[str] = field(default_factory=list)
    found: dict[str, str] = field(
        default_factory=dict
    )  # options that the values settled, for `like` to reuse

    def note(self, remark: str) -> None:
        if remark not in self.notes:
            self.notes.append(remark)

    def ask(self, parameter: str, detail: str, choices: Iterable[str], taken: str | None = None) -> None:
        """The reading goes on with the first choice, or the one `taken`, to find the other open points."""
        if not self.asks(parameter):
            listed = list(dict.fromkeys(choices))[:_MOST_CHOICES]
            multiple = ReadOptions.model_fields[parameter].default == []
            self.questions.append(
                Question(parameter=parameter, detail=detail, choices=listed, multiple=multiple)
            )
            self.taken[parameter] = listed[0] if taken is None else taken

    def take_over(self, other: "Doubts") -> None:
        for question in other.questions:
            self.ask(question.parameter, question.detail, question.choices)
        for remark in other.notes:
            self.note(remark)
        self.found |= other.found

    def asks(self, parameter: str) -> bool:
        return any(question.parameter == parameter for question in self.questions)


def quoted(text: str) -> str:
    """The user's text, short enough for a message."""
    return repr(text if len(text) <= _QUOTED_LENGTH else text[:_QUOTED_LENGTH] + "…")


def listed(texts: Iterable[str]) -> str:
    names = list(texts)
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(quoted, names[:_MOST_NAMED])) + more
