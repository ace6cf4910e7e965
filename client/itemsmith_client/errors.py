"""What goes wrong, with the server's stable `code`."""

from collections.abc import Mapping
from itertools import islice, zip_longest
from typing import Any, TypedDict

_CHOICES_SHOWN = 10


class Question(TypedDict):
    """Answer it by giving `parameter` one of the `choices`."""

    parameter: str
    detail: str
    choices: list[str]
    labels: list[str]  # what each choice means


class ItemsmithError(Exception):
    """A refused request; or, with the code `unreachable`, one that got no answer."""

    def __init__(self, problem: Mapping[str, Any]) -> None:
        super().__init__(dict(problem))
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]
        self.reason: str = problem.get("reason", self.code)  # the particular cause, such as `empty_group`
        self.parameters: list[str] = problem.get("parameters", [])  # those to change
        self.status: int | None = problem.get("status")
        self.questions: list[Question] = problem.get("questions", [])
        self.problem = dict(problem)  # with any other members, such as `suggested_min_count`

    def __str__(self) -> str:
        if not self.questions:
            return f"{self.detail} ({self.code})"
        lines = [f"This can be read in several ways. Add one keyword for each question. ({self.code})"]
        for question in self.questions:
            lines.append(question["detail"])
            choices = zip_longest(question["choices"], question.get("labels", ()))
            for choice, label in islice(choices, _CHOICES_SHOWN):
                lines.append(f"    {question['parameter']}={choice!r}" + (f"  # {label}" if label else ""))
        return "\n".join(lines)


class JobError(ItemsmithError):
    """A job that failed or was cancelled. `problem["job_id"]` names it."""
