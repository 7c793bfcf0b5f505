"""``embryokit evaluate``"""

from argparse import Namespace

from sklearn.frozen import FrozenEstimator

from ..covariates import covariates_of
from ..evaluation import evaluate_model, recalibrate
from ..pipelines import model_file
from ..report import check_run_folder
from ._dataset import Dataset
from ._grade import load_grader
from ._scores import finish


def run(arguments: Namespace) -> None:
    model = load_grader(arguments)
    covariates = [one["name"] for one in covariates_of(model)]
    if covariates and arguments.labels is None:
        raise ValueError(f"The model needs {', '.join(covariates)}: give --labels with these.")
    dataset = Dataset(arguments, covariates, model)
    inputs = [*dataset.files, model_file(arguments.model)]
    check_run_folder(arguments.out, "evaluate", inputs, overwrite=arguments.overwrite)

    options = dataset.for_validation([FrozenEstimator(model)])
    score = recalibrate if arguments.recalibrate else evaluate_model
    training = score(model, best=arguments.best, positive=arguments.positive, **options)
    finish(training, dataset, dataset.notes)
