"""The labelled images that check, train, compare and evaluate work on."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from ..covariates import with_covariates
from ..evaluation import Audit, audit_labels
from ..grades import is_continuous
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

    def __init__(
        self, arguments: Namespace, covariates: Sequence[str] = (), model: Any = None
    ) -> None:
        self.arguments = arguments
        samples = find_table(arguments, model=model)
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
                covariates=covariates,
            )
        self.covariates = list(covariates)
        if "image" in self.covariates:
            raise ValueError("A covariate cannot be called 'image'. Rename that column.")
        if self.labels.covariates is not None:
            self.X = self.X.assign(**self.labels.covariates)
        self.grades = self.labels.table["grade"].rename(", ".join(self.labels.columns["target"]))
        self.groups, patients = self.labels.groups, self.labels.columns["group"]
        self.notes = [_EMBRYOS_AS_GROUPS] if self.groups is not None and not patients else []
        if self.groups is not None:
            self.groups = self.groups.rename(patients[0] if patients else None)

    def with_covariates(self, pipeline: Any) -> Any:
        return with_covariates(pipeline, self.covariates) if self.covariates else pipeline

    def choose_task(self) -> str:
        """Return the ``--task``, or else the one that suits the target."""
        if self.arguments.task != "auto":
            return self.arguments.task
        if not is_continuous(self.grades):
            return "classification"
        say(
            f"{self.grades.name!r} has {self.grades.nunique()} distinct numbers, so this is a "
            "regression. --task classification learns them as classes."
        )
        return "regression"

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
            "groups": self.groups,
            "votes": self.labels.votes,
            "audit": audit,
            "random_state": self.arguments.seed,
            **running(self.arguments),
        }
