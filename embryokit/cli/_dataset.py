"""The labelled images that check, train and compare work on."""

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from ..evaluation import Audit, audit_labels
from ..io import labels_from_names, match_labels
from ._inputs import find_table
from ._messages import say, shorten_findings
from ._tables import running, with_places

_EMBRYOS_AS_GROUPS = (
    "The images of each embryo are kept in one fold. No patients were given: "
    "if several embryos come from one patient, the figures are too high."
)


class Dataset:
    """IMAGES with their labels. No image is read before ``audit``."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        samples = find_table(arguments)
        self.X = with_places(samples, arguments)
        self.files = list(samples["files"].explode())
        if arguments.labels_from is not None:
            self.labels = labels_from_names(samples, arguments.labels_from)
        else:
            self.files.append(arguments.labels)
            self.labels = match_labels(
                samples,
                arguments.labels,
                arguments.target,
                id=arguments.id,
                group=arguments.group,
                raters=arguments.raters,
            )
        self.grades = self.labels.table["grade"].rename(", ".join(self.labels.columns["target"]))
        has_own_groups = self.labels.groups is not None and not self.labels.columns["group"]
        self.notes = [_EMBRYOS_AS_GROUPS] if has_own_groups else []

    def audit(self, pipelines: Iterable[Any] = ()) -> Audit:
        return audit_labels(self.X, self.labels, pipelines=pipelines, **running(self.arguments))

    def for_validation(self, pipelines: Iterable[Any]) -> dict[str, Any]:
        """Check and measure the images, and return the arguments for validating the pipelines."""
        say(str(self.labels))
        audit = self.audit(pipelines)
        if not audit.findings.empty:
            say(shorten_findings(str(audit)))
        for note in self.notes:
            say(note)
        return {
            "X": self.X,
            "y": self.grades,
            "groups": self.labels.groups,
            "votes": self.labels.votes,
            "audit": audit,
            "random_state": self.arguments.seed,
            **running(self.arguments),
        }
