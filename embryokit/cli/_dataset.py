"""The labelled images that check, train and compare work on."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..evaluation import Audit, audit_labels
from ._inputs import files_of, find_inputs
from ._labels import fold_groups, label_inputs
from ._messages import in_brief, say

_EMBRYOS_AS_GROUPS = (
    "The images of each embryo are kept in one fold. No patients were given: "
    "if several embryos come from one patient, the figures are too high."
)


class Dataset:
    """IMAGES matched to the sheet. No image is read before ``audit``."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        self.inputs = find_inputs(arguments)
        self.images = [found.sample for found in self.inputs]
        self.labels = label_inputs(self.inputs, arguments)
        self.grades = self.labels.table["grade"].rename(", ".join(arguments.target))
        patients = None if arguments.group is None else self.labels.table["group"]
        self.groups = fold_groups(self.inputs, patients)
        self.notes = [_EMBRYOS_AS_GROUPS] if self.groups is not None and patients is None else []

    @property
    def files(self) -> list[Path]:
        return [*files_of(self.inputs), self.arguments.labels]

    def audit(self) -> Audit:
        return audit_labels(self.images, self.labels, **self._running())

    def for_validation(self) -> dict[str, Any]:
        """Check the images aloud, and give the arguments of train_grader and compare_pipelines."""
        audit = self.audit()
        for message in [in_brief(str(audit))] * (not audit.findings.empty) + self.notes:
            say(message)
        return {
            "X": self.images,
            "y": self.grades,
            "groups": self.groups,
            "votes": self.labels.votes,
            "audit": audit,
            "random_state": self.arguments.seed,
            **self._running(),
        }

    def _running(self) -> dict[str, Any]:
        return {"n_jobs": self.arguments.jobs, "verbose": not self.arguments.quiet}
