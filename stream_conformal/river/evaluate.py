"""Progressive validation of intervals and label sets. river's own sees only point predictions."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from river import base, stream
from river.base.estimator import unwrap_estimator
from river.metrics.base import Metrics

from ..engine import intake_of
from ..support import checks
from .metrics import ConformalMetric, Coverage, IntervalScore, SetSize, Width
from .supervised import SupervisedWrapper


def progressive_val_score(
    dataset: Iterable[Any],
    model: Any,
    metric: Any = None,
    moment: Any = None,
    delay: Any = None,
    print_every: int = 0,
) -> Any:
    """Test and then train on each event, and return the metric.

    The arguments are those of `river.evaluate.progressive_val_score`. `model` is a conformal
    regressor or classifier, or a pipeline that ends in one. `metric` may be a sum or list of ours,
    river's and `Rolling` ones, and by default is all of ours that apply.

    >>> from river import datasets, linear_model, preprocessing
    >>> from stream_conformal.river import ConformalRegressor
    >>> model = ConformalRegressor(preprocessing.StandardScaler() | linear_model.LinearRegression())
    >>> progressive_val_score(datasets.TrumpApproval(), model, delay=5)
    Coverage: ...%
    Width: ... (13 unbounded)
    IntervalScore: ... (13 unbounded)
    """
    metric = _as_metric(metric, model)
    for report in iter_progressive_val_score(dataset, model, metric, moment, delay, print_every):
        if print_every:
            print(f"[{report['Step']:,d}]", ", ".join(map(str, _members(metric))))
    return metric


def iter_progressive_val_score(
    dataset: Iterable[Any],
    model: Any,
    metric: Any = None,
    moment: Any = None,
    delay: Any = None,
    step: int = 1,
) -> Iterator[dict[str, Any]]:
    """Yield the metrics by name, and `Step`, every `step` labels and after the last."""
    members, step = _members(_as_metric(metric, model)), checks.whole(step, "step", least=0)
    askers = [_asker(member, model) for member in members]
    engine = _wrapper(model).engine
    status = engine.status()
    # Ids keep the join right behind a scaler, and these are past those of any earlier run.
    first_id = status.labels + status.skipped + status.pending + status.expired
    waiting: dict[int, tuple[dict[Any, Any], dict[str, Any], dict[str, Any]]] = {}
    labels = 0
    for index, x, y, *extra in stream.simulate_qa(dataset, moment, delay, copy=delay is not None):
        if index not in waiting:
            params = {"id": f"evaluation {first_id + index}", **(extra[0] if extra else {})}
            weight = {"w": params.pop("w")} if "w" in params else {}
            if intake_of(engine).needs_time and moment is not None:
                params.setdefault("time", moment(x) if callable(moment) else x[moment])
            answers = {ask: _ASK[ask](model, x, **params) for ask in dict.fromkeys(askers)}
            waiting[index] = answers, params, weight
            continue
        answers, params, weight = waiting.pop(index)
        if delay is not None:
            params.pop("time", None)  # the label arrives now, not when it was predicted
        for member, ask in zip(members, askers, strict=True):
            if not (checks.is_missing(y) or answers[ask] is None or answers[ask] == {}):
                member.update(y, answers[ask])
        model.learn_one(x, y, **params, **weight)
        labels += 1
        if step and labels % step == 0:
            yield _report(members, labels)
    if labels and (not step or labels % step):
        yield _report(members, labels)


_ASK: dict[str, Callable[..., Any]] = {
    "interval": lambda model, x, **params: model.predict_one(x, with_interval=True, **params),
    "set": lambda model, x, **params: model.predict_one(x, with_set=True, **params),
    "point": lambda model, x, **params: model.predict_one(x, **params),
    "probabilities": lambda model, x, **params: model.predict_proba_one(x, **params),
}


def _wrapper(model: Any) -> SupervisedWrapper:
    wrapper = unwrap_estimator(model)
    if not isinstance(wrapper, SupervisedWrapper):
        raise ValueError(f"model must end in ConformalRegressor or ConformalClassifier: {model}")
    return wrapper


def _as_metric(metric: Any, model: Any) -> Any:
    if metric is not None:
        return Metrics(metric) if isinstance(metric, (list, tuple)) else metric
    settings = _wrapper(model).engine.settings
    if settings.classifies:
        return Coverage() + SetSize()
    return Coverage() + Width() + IntervalScore(settings.alpha)


def _members(metric: Any) -> list[Any]:
    if isinstance(metric, Metrics):
        return [*_members(part) for part in metric]
    return [metric]


def _unrolled(metric: Any) -> Any:
    return getattr(metric, "obj", metric)


def _asker(metric: Any, model: Any) -> str:
    """Name the form of prediction that a metric takes."""
    classifies = isinstance(_wrapper(model), base.Classifier)
    if not metric.works_with(model):
        raise ValueError(f"{type(_unrolled(metric)).__name__} does not work with {model}")
    if all(isinstance(member, ConformalMetric) for member in _members(_unrolled(metric))):
        return "set" if classifies else "interval"
    return "probabilities" if classifies and not metric.requires_labels else "point"


def _report(members: list[Any], labels: int) -> dict[str, Any]:
    report: dict[str, Any] = {}
    for member in members:
        name = type(_unrolled(member)).__name__
        report[name if member is _unrolled(member) else f"Rolling{name}"] = member
    return report | {"Step": labels}
