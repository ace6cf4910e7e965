"""What goes wrong, with the server's stable `code`."""

from collections.abc import Mapping
from typing import Any, TypedDict


class Question(TypedDict):
    """Answer it by giving `parameter` one of the `choices`."""

    parameter: str
    detail: str
    choices: list[str]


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
        lines = [f"{self.detail} ({self.code})"]
        for question in self.questions:
            answers = " or ".join(f"{question['parameter']}={choice!r}" for choice in question["choices"])
            lines.append(f"- {question['detail']} {answers}")
        return "\n".join(lines)


class JobError(ItemsmithError):
    """A job that failed or was cancelled. `problem["job_id"]` names it."""
