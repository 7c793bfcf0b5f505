"""A pipeline that abstains, while its steps stay those of a paper."""

import copy
from typing import Any, Self

from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.metaestimators import available_if

from .._storage import VersionedMixin
from .._typing import Images, Targets


class AbstainingPipeline(VersionedMixin, Pipeline):
    """A Pipeline that declines what ``make_grader`` does, without a step or a wrapper for it.

    Its step ``"features"`` measures the images, and the later ones learn. ``predict`` always
    answers. ``predict_proba`` gives the training base rates for a sample of the wrong kind, and
    :func:`~embryokit.batch.run_batch` gives no grade where ``abstention`` has a reason.

    Parameters
    ----------
    steps, transform_input, memory, verbose
        As for :class:`sklearn.pipeline.Pipeline`.
    abstention : AbstainingClassifier, optional
        It judges the features, and gets the later steps as its estimator. None never abstains.
    quality : QualityFeatures, optional
        Further columns, for ``abstention`` alone.

    Attributes
    ----------
    abstention_ : AbstainingClassifier
        The fitted clone, with its limits.

    Examples
    --------
    >>> from embryokit.pipelines import make_bovine_pipeline
    >>> plain = make_bovine_pipeline().unfold()
    >>> list(plain["classifier"].estimator.named_steps)
    ['selector', 'classifier']
    """

    def __init__(
        self,
        steps: Any,
        *,
        abstention: Any = None,
        quality: Any = None,
        transform_input: Any = None,
        memory: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(steps, transform_input=transform_input, memory=memory, verbose=verbose)
        self.abstention = abstention
        self.quality = quality

    def fit(self, X: Images, y: Targets = None, **params: Any) -> Self:
        """Fit the steps as a Pipeline does, and set the limits on the same measurements."""
        self.__dict__.pop("abstention_", None)
        if not self._can_abstain():
            return super().fit(X, y, **params)
        measuring, learning = self._halves()
        early = _params_of(measuring, params)
        # What neither half asks for goes to the second, which then raises the usual error.
        late = {k: v for k, v in params.items() if k not in early} | _params_of(learning, params)
        table = measuring.fit_transform(X, y, **early)
        features = measuring["features"]["features"]
        learning.fit(table[features.get_feature_names_out()], y, **late)
        self.steps = [*measuring.steps[:-1], ("features", features), *learning.steps]
        groups = params.get(f"{self.steps[-1][0]}__groups", params.get("groups"))
        self.abstention_ = self._around(FrozenEstimator(learning)).fit(table, y, groups=groups)
        return self

    @available_if(lambda self: hasattr(self[-1], "predict_proba"))
    def predict_proba(self, X: Images, **params: Any) -> Any:
        """Return the probabilities, or the base rates for the wrong kind of sample."""
        return self.unfold().predict_proba(X, **params)

    def unfold(self) -> Pipeline:
        """Return a plain Pipeline of the same estimators, which ends in ``abstention``."""
        is_fitted = hasattr(self, "abstention_")
        # Steps that were fitted one by one have no limits.
        if not self._can_abstain() or (self.__sklearn_is_fitted__() and not is_fitted):
            return self._plain(self.steps)
        measuring, learning = self._halves()
        if is_fitted:
            last = copy.copy(self.abstention_)
            last.estimator = last.estimator_ = learning
        else:
            last = self._around(learning)
        return self._plain([*measuring.steps, (self.steps[-1][0], last)])

    def fold(self, fitted: Pipeline) -> Pipeline:
        """Undo ``unfold`` in a fitted copy. One that has been rebuilt since stays as it is."""
        *measuring, (_, last) = fitted.steps
        learning = getattr(last, "estimator_", None)
        is_unfolded = list(fitted.named_steps) == list(self.unfold().named_steps)
        if not (self._can_abstain() and is_unfolded and isinstance(learning, Pipeline)):
            return fitted
        folded = copy.copy(self)
        features = fitted["features"]["features"]
        folded.steps = [*measuring[:-1], ("features", features), *learning.steps]
        folded.abstention_ = last
        return folded

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        if not isinstance(index, slice):
            return part
        if part.steps[-1:] != self.steps[-1:] or "features" not in part.named_steps:
            return self._plain(part.steps)
        whole = copy.copy(self)
        whole.steps = part.steps
        return whole

    def _can_abstain(self) -> bool:
        names_columns = hasattr(self.named_steps.get("features"), "get_feature_names_out")
        return self.abstention is not None and names_columns and is_classifier(self)

    def _halves(self) -> tuple[Pipeline, Pipeline]:
        """Return the steps that measure, with ``quality``, and those that learn."""
        position = list(self.named_steps).index("features")
        parts = [self.steps[position], ("quality", self.quality or "drop")]
        union = FeatureUnion(parts, verbose_feature_names_out=False).set_output(transform="pandas")
        measuring = [*self.steps[:position], ("features", union)]
        return self._plain(measuring), self._plain(self.steps[position + 1 :])

    def _around(self, learning: Any) -> Any:
        return clone(self.abstention).set_params(estimator=learning, select_by_stage=False)

    def _plain(self, steps: list[tuple[str, Any]]) -> Pipeline:
        options = {name: getattr(self, name) for name in ("transform_input", "memory", "verbose")}
        return Pipeline(steps, **options)


def _params_of(part: Pipeline, params: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of ``fit`` that are meant for some of a pipeline's steps."""
    if get_config()["enable_metadata_routing"]:
        names = part.get_metadata_routing().consumes("fit", params)
    else:
        names = {name for name in params if name.partition("__")[0] in part.named_steps}
    return {name: params[name] for name in names}
