"""``embryokit compare``"""

from argparse import Namespace

from ..evaluation import compare_pipelines
from ..pipelines import choose_paper_pipelines, make_named_pipeline, model_file, with_segmenter
from ..report import check_run_folder, save_comparison
from ._dataset import Dataset
from ._messages import say, summarize


def run(arguments: Namespace) -> None:
    out, overwrite = arguments.out, arguments.overwrite
    dataset = Dataset(arguments, arguments.covariates)
    task = dataset.choose_task()
    inputs = [*dataset.files, *map(model_file, arguments.segmenter)]
    check_run_folder(out, "compare", inputs, overwrite=overwrite)
    names = ["default", *(arguments.pipeline or choose_paper_pipelines(dataset.X, dataset.grades))]
    settings = {"um_per_pixel": arguments.um_per_pixel, "random_state": arguments.seed}
    pipelines = {name: make_named_pipeline(name, **settings) for name in names}
    for file in arguments.segmenter:
        pipelines[f"default with {file}"] = with_segmenter(pipelines["default"], file, dataset.X)
    pipelines = {name: dataset.with_covariates(one) for name, one in pipelines.items()}
    say(f"Comparing: {', '.join(pipelines)}.")

    options = dataset.for_validation(pipelines.values())
    comparison = compare_pipelines(
        pipelines, metric=arguments.metric, task=task, covariates=(), **options
    )
    save_comparison(comparison, out, overwrite=overwrite)
    summarize(comparison.predictions["status"], out)
    print(comparison)
