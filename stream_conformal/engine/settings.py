"""The one description of an engine, for Python, the command line, checkpoints and Spark."""

import dataclasses
import functools
import math
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any, Literal

from ..formulas.label_scores import LABEL_SCORES, MAX_CLASSES, LabelScore
from ..formulas.rank import exact_level
from ..formulas.scores import SCORES, Absolute, Score
from ..formulas.windows import Expanding, Fixed, Sliding, Timed, Window, as_window
from ..kernel.layout.lane import MAX_FURTHER
from ..support import checks
from ..text import clock
from ..text.labels import label_of
from .methods import METHODS, Method, Split

MOST_PENDING = 250_000_000
RECOVERIES = ("flag", "trim", "reset")
SIDES = {"both": 0, "upper": 1, "lower": -1}
ALL_SCORES: dict[str, Score | LabelScore] = {**SCORES, **LABEL_SCORES}


def check_arl(arl: Any) -> float:
    if not 1 <= checks.finite(arl, "arl") <= 1e30:
        raise ValueError(f"arl must be from 1 to 1e30, got {arl!r}")
    return float(arl)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """An engine's options, checked, with each name replaced by the object that it stands for."""

    alpha: float = 0.1
    alphas: tuple[float, ...] = ()
    side: str = "both"
    y_min: float | None = None
    y_max: float | None = None
    window: Window = dataclasses.field(default=Sliding(1000))
    score: Score | LabelScore = dataclasses.field(default=Absolute())
    method: Method = dataclasses.field(default=Split())
    monitor: bool | Literal["signed"] = True
    arl: float = 1_000_000
    tolerance: float | None = None
    on_alarm: str = "flag"
    seed: int = 0
    max_pending: int = 1_000_000
    max_age: clock.Span | None = None
    max_groups: int = 1_000_000
    class_conditional: bool = False
    allow_empty: bool = True
    classes: tuple[Hashable, ...] = ()
    class_alphas: dict[Hashable, float] = dataclasses.field(default_factory=dict, hash=False)
    max_error: float | None = None
    probabilities: bool = False

    def __post_init__(self) -> None:
        checked = {
            "alpha": _level(self.alpha, "alpha"),
            "alphas": _further_levels(self.alphas),
            "side": checks.one_of(self.side, "side", SIDES),
            "y_min": _limit(self.y_min, "y_min", -math.inf),
            "y_max": _limit(self.y_max, "y_max", math.inf),
            "window": as_window(self.window),
            "score": _named(self.score, "score", ALL_SCORES, (Score, LabelScore)),
            "method": _named(self.method, "method", METHODS, (Method,)),
            "monitor": checks.one_of(self.monitor, "monitor", (True, False, "signed")),
            "arl": check_arl(self.arl),
            "tolerance": None
            if self.tolerance is None
            else checks.finite(self.tolerance, "tolerance"),
            "on_alarm": checks.one_of(self.on_alarm, "on_alarm", RECOVERIES),
            "seed": checks.whole(self.seed, "seed", least=0),
            "max_pending": checks.whole(self.max_pending, "max_pending", most=MOST_PENDING),
            "max_age": None if self.max_age is None else self.max_age_ticks / 1e6,
            "max_groups": checks.whole(self.max_groups, "max_groups"),
            "class_conditional": checks.one_of(
                self.class_conditional, "class_conditional", (True, False)
            ),
            "allow_empty": checks.one_of(self.allow_empty, "allow_empty", (True, False)),
            "classes": _classes(self.classes),
            "class_alphas": _class_alphas(self.class_alphas),
            "max_error": None if self.max_error is None else _level(self.max_error, "max_error"),
            "probabilities": checks.one_of(self.probabilities, "probabilities", (True, False)),
        }
        if checked["class_alphas"]:
            checked["class_conditional"] = True
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        self._check_together()

    def _check_together(self) -> None:
        if not 0 <= self.tolerance_at(self.loosest_alpha) < 1 - self.loosest_alpha:
            raise ValueError(f"tolerance must be from 0 to below 1 - alpha, got {self.tolerance!r}")
        if self.monitor == "signed" and not self.score.directed:
            raise ValueError(f"monitor='signed' needs a sign, which {self.score.name} scores lack")
        if self.on_alarm != "flag" and not self.monitor:
            raise ValueError(f"on_alarm={self.on_alarm!r} needs the monitor, which is off")
        if not self.classifies and (self.class_conditional or not self.allow_empty):
            raise ValueError(
                "class_conditional and allow_empty apply to label sets; "
                f"choose a score from {', '.join(LABEL_SCORES)}"
            )
        for name in ("classes", "class_alphas", "max_error", "probabilities"):
            if getattr(self, name) and not self.classifies:
                scores = ", ".join(LABEL_SCORES)
                raise ValueError(f"{name} applies to classifiers; choose a score from {scores}")
        if self.classes and (strays := self.class_alphas.keys() - map(label_of, self.classes)):
            raise ValueError(f"class_alphas names {strays.pop()!r}, which is not among the classes")
        is_shaped = (self.alphas, self.side, self.y_min, self.y_max) != ((), "both", None, None)
        if self.classifies and is_shaped:
            raise ValueError(
                "alphas, side, y_min and y_max apply to intervals; "
                "for label sets at several levels, use predict_levels"
            )
        if self.side != "both" and not self.score.directed:
            raise ValueError(
                f"side={self.side!r} needs a sign, which {self.score.name} scores lack; "
                "pass your model's one quantile as y_pred, with the default score"
            )
        if not self.limits[0] < self.limits[1]:
            raise ValueError(f"y_min must be below y_max, got {self.y_min!r} and {self.y_max!r}")

    @property
    def following(self) -> list[float]:
        """The further levels in the kernel's order, which is outwards from `alpha`."""
        return sorted(self.alphas, key=lambda alpha: abs(alpha - self.alpha))

    @property
    def level_places(self) -> dict[float, int]:
        """Where the kernel gives each further level's lower end. Its upper end comes next."""
        following = self.following
        return {alpha: 2 * following.index(alpha) for alpha in self.alphas}

    @property
    def level_columns(self) -> dict[str, int]:
        """The same for each end by its name, such as `lower_95` or `upper_97.5`."""
        return {
            f"{end}_{100 * (1 - alpha):.12g}": place + side
            for alpha, place in self.level_places.items()
            for side, end in enumerate(("lower", "upper"))
        }

    @property
    def tails(self) -> int:
        """2 if each end is calibrated apart, at half of alpha, or else 1."""
        return self.method.tails(self.score) if self.side == "both" else 1

    @property
    def bounds(self) -> int:
        """How many ends of an interval are calibrated."""
        return 2 if self.side == "both" else 1

    @property
    def is_folded(self) -> bool:
        """Whether one threshold on the size of the residual sets both ends."""
        return self.score.directed and self.tails == 1 and self.side == "both"

    @property
    def limits(self) -> tuple[float, float]:
        return (
            -math.inf if self.y_min is None else self.y_min,
            math.inf if self.y_max is None else self.y_max,
        )

    @property
    def classifies(self) -> bool:
        return isinstance(self.score, LabelScore)

    def tolerance_at(self, alpha: float) -> float:
        """Return how far the miss rate may pass alpha before coverage counts as harmed."""
        return min(alpha, 1 - alpha) / 5 if self.tolerance is None else self.tolerance

    @functools.cached_property
    def class_levels(self) -> list[float]:
        """The alphas that classes have of their own, in the kernel's order."""
        return sorted(set(self.class_alphas.values()))

    def alpha_of(self, label: Hashable) -> float:
        return self.class_alphas.get(label_of(label), self.alpha)

    def level_of_class(self, label: Hashable) -> int:
        """Return the number of a class's level in the kernel."""
        alpha = self.class_alphas.get(label_of(label))
        return 0 if alpha is None else 1 + self.class_levels.index(alpha)

    @property
    def loosest_alpha(self) -> float:
        """The largest alpha of any class. Tests on all labels together use it."""
        return max([self.alpha, *self.class_alphas.values()])

    @property
    def max_age_ticks(self) -> float:
        return math.inf if self.max_age is None else clock.span_ticks(self.max_age, "max_age")

    def options(self) -> dict[str, Any]:
        """Return the keywords that build an engine with these settings."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, fit for JSON."""
        window: dict[str, Any] = {"kind": type(self.window).__name__.lower()}
        if isinstance(self.window, Timed):
            window |= {"span": self.window.ticks / 1e6}
        elif not isinstance(self.window, Expanding):
            window |= {"size": self.window.size}
        parts = {"window": window, "score": _spell(self.score), "method": _spell(self.method)}
        return self.options() | parts

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any], score: Any = None) -> Settings:
        """Undo `to_dict`. A score of your own is code, so it has to be passed in."""
        windows = {kind.__name__.lower(): kind for kind in (Sliding, Fixed, Timed, Expanding)}
        if "custom" not in saved["score"]:
            score = _rebuild(saved["score"], {name: type(s) for name, s in ALL_SCORES.items()})
        elif score is None or _spell(score) != saved["score"]:
            options = dict(saved["score"])
            name = options.pop("custom")
            spelt = ", ".join(f"{key}={value!r}" for key, value in options.items())
            raise ValueError(f"it was saved with a custom score; pass score={name}({spelt})")
        method = _rebuild(saved["method"], {name: type(m) for name, m in METHODS.items()})
        parts = {"window": _rebuild(saved["window"], windows), "score": score, "method": method}
        return cls(**{**saved, **parts})


def _level(alpha: Any, name: str) -> float:
    numerator, denominator = exact_level(alpha, name)
    return numerator / denominator


def _further_levels(alphas: Any) -> tuple[float, ...]:
    if alphas is None:
        return ()
    if isinstance(alphas, str) or not isinstance(alphas, Iterable):
        raise ValueError(f"alphas must be a list such as [0.5, 0.05], got {alphas!r}")
    levels = sorted({_level(alpha, "each of alphas") for alpha in alphas}, reverse=True)
    if len(levels) > MAX_FURTHER:
        raise ValueError(f"alphas passes the limit of {MAX_FURTHER} levels")
    return tuple(levels)


def _class(label: Any, name: str) -> Hashable:
    label = label.item() if hasattr(label, "item") else label
    if not isinstance(label, (str, int, float)) or label != label:
        raise ValueError(f"{name} must name each class by text, a number or a bool, got {label!r}")
    return label


def _classes(classes: Any) -> tuple[Hashable, ...]:
    if isinstance(classes, (str, Set, Mapping)) or not isinstance(classes, Iterable | None):
        raise ValueError(f"classes must be a list such as ['fine', 'fraud'], got {classes!r}")
    labels = () if classes is None else tuple(_class(label, "classes") for label in classes)
    if len(labels) == 1 or len(labels) > MAX_CLASSES or len({*map(label_of, labels)}) < len(labels):
        raise ValueError(f"classes must name from 2 to {MAX_CLASSES:,} classes, each once")
    return labels


def _class_alphas(alphas: Any) -> dict[Hashable, float]:
    if not isinstance(alphas, Mapping | None):
        raise ValueError(f"class_alphas must be like {{'fraud': 0.01}}, got {alphas!r}")
    levels = {
        label_of(_class(label, "class_alphas")): _level(alpha, f"the alpha of {label!r}")
        for label, alpha in (alphas or {}).items()
    }
    if len(levels) < len(alphas or ()) or len(levels) > MAX_CLASSES:
        raise ValueError(f"class_alphas must name at most {MAX_CLASSES:,} classes, each once")
    return levels


def _limit(value: Any, name: str, none: float) -> float | None:
    return (
        None if value is None or checks.number(value, name) == none else checks.finite(value, name)
    )


def _named(value: Any, name: str, known: Mapping[str, Any], kinds: tuple[type, ...]) -> Any:
    return value if isinstance(value, kinds) else known[checks.one_of(value, name, known)]


def _spell(part: Any) -> dict[str, Any]:
    name = part.name
    if type(part) is not type(ALL_SCORES.get(name) or METHODS.get(name)):
        plain = (bool, int, float, str, type(None))
        options = {k: v for k, v in vars(part).items() if isinstance(v, plain) and k[0] != "_"}
        return {"custom": type(part).__name__, **options}
    return {"kind": name, **vars(part)}


def _rebuild(spelt: Mapping[str, Any], kinds: Mapping[str, Any]) -> Any:
    return kinds[spelt["kind"]](**{key: value for key, value in spelt.items() if key != "kind"})
