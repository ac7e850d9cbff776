"""A score or a method that the kernel cannot serve is an error."""

import pytest

import stream_conformal as sc
from stream_conformal.engine import ACI
from stream_conformal.formulas.scores import CQR
from stream_conformal.kernel.layout.core import MAX_MEMO
from stream_conformal.kernel.scoring import FORMULAS


def test_a_built_in_score_with_no_number(monkeypatch):
    monkeypatch.delitem(FORMULAS, CQR)
    with pytest.raises(NotImplementedError, match="cqr score has no branch"):
        sc.Engine(score="cqr")


def test_a_built_in_score_with_no_branch(monkeypatch):
    monkeypatch.setitem(FORMULAS, CQR, 99)
    with pytest.raises(ValueError, match="no branch"):
        sc.Engine(score="cqr").predict(y_low=0.0, y_high=1.0)


def test_a_memo_that_is_too_long(monkeypatch):
    monkeypatch.setattr(ACI, "memo_sizes", lambda self: (MAX_MEMO + 1, 0))
    with pytest.raises(NotImplementedError, match="MAX_MEMO"):
        sc.Engine(method="aci")
