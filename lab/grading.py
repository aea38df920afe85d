"""Grades one output against the oracle. It never sees a cache field."""

from typing import Literal, NamedTuple

import msgspec

from idlecost.lab.contract import Contract

# Part of the grader's hash: an output graded by other rules is a change of evaluator.
GRADER_VERSION = 1

Outcome = Literal["correct", "wrong_label", "format_error", "refusal", "incomplete"]


class Grade(NamedTuple):
    outcome: Outcome
    # Only an output of valid format has one.
    label: str | None = None


class _Decision(msgspec.Struct):
    label: str


def grade(contract: Contract, output: str, status: str, expected: str) -> Grade:
    if status != "complete":
        return Grade("refusal" if status == "refusal" else "incomplete")
    fold = str.casefold if contract.grading.pass_rule == "ignore-case" else str
    labels = {fold(label): label for label in contract.cases.labels}
    label = labels.get(fold(_decision(contract, output.strip())))
    if label is None:
        return Grade("format_error")
    return Grade("correct" if label == expected else "wrong_label", label)


def _decision(contract: Contract, output: str) -> str:
    """The part of an output that is graded, without any explanation that the format allows."""
    if contract.grading.format == "json":
        try:
            return msgspec.json.decode(output, type=_Decision).label
        except (msgspec.DecodeError, RecursionError):
            return ""
    return output.partition("\n")[0].strip() if contract.grading.format == "first-line" else output
