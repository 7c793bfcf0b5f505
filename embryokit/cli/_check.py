"""``embryokit check``"""

from argparse import Namespace

from ..batch import OK
from ..grades import is_continuous
from ._dataset import Dataset


def run(arguments: Namespace) -> None:
    dataset = Dataset(arguments)
    print(dataset.labels)
    audit = dataset.audit()
    grades = dataset.grades[audit.status == OK]
    counts = ", ".join(f"{grade}: {n}" for grade, n in grades.value_counts().sort_index().items())
    if is_continuous(grades):
        counts = f"{grades.nunique()} distinct values"
    # A file's name need not be valid text.
    print(str(audit).encode(errors="replace").decode())
    print(f"{len(grades)} of {len(audit.status)} images are readable and labelled ({counts}).")
