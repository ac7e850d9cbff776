"""Labels that have been through text, as a column's name or a key in JSON."""

import functools
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

PREFIX, CALIBRATED_PREFIX = "p_", "calibrated_p_"
"""What comes before a label in the name of its probability."""

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,18})(\.[0-9]{1,17})?")
_PROBABILITIES = re.compile(r"\s*([\[{].*|0?[.,]0*[1-9]\d*|[1-9][\d.,]*[eE]-\d+)\s*", re.DOTALL)
_BOOLS = {"true": True, "false": False, "True": True, "False": False}


@functools.lru_cache(maxsize=4096)
def label_of_text(text: str) -> Hashable:
    if match := _NUMBER.fullmatch(text):
        return float(text) if match[2] else int(text)
    return _BOOLS.get(text, text)


def label_of(value: Any) -> Any:
    """Return the one label behind every spelling of it.

    >>> [label_of(value) for value in ("1", 1, "true", "007", "cat")]
    [1, 1, True, '007', 'cat']
    """
    return label_of_text(value) if type(value) is str else value


def two_classes(
    own: Hashable, named: Sequence[Hashable], seen: Iterable[Hashable] = ()
) -> Sequence[Hashable]:
    """Return the classes of a model that gives only the probability of one, its `own`.

    `named` has those that the user named, and `seen` the labels that have come.

    >>> two_classes(1, ()), two_classes("fraud", (), ["fine", "fraud"])
    ((0, 1), ('fine', 'fraud'))
    """
    if len(named) == 2 and own in map(label_of, named):
        return named
    if not named and own in (0, 1):
        return (False, True) if type(own) is bool else (0, 1)
    if not named and len(others := {*map(label_of, seen)} - {own}) == 1:
        return others.pop(), own
    raise ValueError(
        f"{PREFIX}{own} is the only probability, so the model must have two classes: "
        f"name them, as in classes={['other', own]!r}"
    )


def check_one_prediction(name: str, y_preds: Iterable[Any], how_to_choose: str) -> None:
    """Refuse a lone `p_<label>` beside a `y_pred` of probabilities, since either may be meant.

    A `y_pred` that holds the predicted class is no rival.
    """
    for y_pred in y_preds:
        if _PROBABILITIES.fullmatch(str(y_pred)):
            raise ValueError(
                f"{name} and y_pred both hold probabilities, so either could be the prediction: "
                f"remove one, or choose with {how_to_choose}"
            )
