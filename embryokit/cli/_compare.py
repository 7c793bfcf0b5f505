"""``embryokit compare``"""

from argparse import Namespace
from dataclasses import replace

from ..batch import OK, run_batch
from ..evaluation import compare_pipelines
from ..grades import gardner_parts
from ..report import save_comparison
from ..report._run import COMPARISON_FILES
from ._common import check_outputs, refuse_to_replace
from ._dataset import Dataset
from ._inputs import with_embryos
from ._messages import say, summarize
from ._pipelines import make_named, up_to, with_segmenter

_N_TRIED = 12


def run(arguments: Namespace) -> None:
    out, seed = arguments.out, arguments.seed
    dataset = Dataset(arguments)
    outputs = [out / name for name in COMPARISON_FILES]
    check_outputs(outputs, [*dataset.files, *arguments.segmenter])
    refuse_to_replace(outputs, arguments.overwrite)
    names = ["default", *(arguments.pipeline or _papers_for(dataset))]
    pipelines = {name: make_named(name, seed) for name in names}
    for file in arguments.segmenter:
        own = with_segmenter(make_named("default", seed), file, dataset.images)
        pipelines[f"default with {file}"] = own
    say(f"Comparing: {', '.join(pipelines)}.")

    comparison = compare_pipelines(pipelines, metric=arguments.metric, **dataset.for_validation())
    predictions = with_embryos(comparison.predictions, dataset.inputs, arguments.hour)
    save_comparison(replace(comparison, predictions=predictions), out)
    summarize(predictions["status"], out)
    print(comparison)


def _papers_for(dataset: Dataset) -> list[str]:
    if gardner_parts(dataset.grades) is not None:
        return ["gardner"]
    if dataset.grades.nunique() != 2:
        return ["bovine"]
    # Two classes may be of embryos too, and a pipeline's refusals would be lost to all.
    tried = dataset.images[:: max(1, len(dataset.images) // _N_TRIED)]
    usable = {
        name: (run_batch(up_to(make_named(name), "features"), tried)["status"] == OK).sum()
        for name in ("bovine", "oocyte")
    }
    return [name for name, count in usable.items() if count >= 0.9 * max(usable.values())]
