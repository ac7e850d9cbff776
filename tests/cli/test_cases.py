"""Cases with known answers, through files and the command line."""

import math
from pathlib import Path

import numpy as np
import pytest

from tests.test_rank import RANKS

RESIDUALS = [0.05, 0.12, 0.19, 0.27, 0.31, 0.45, 0.53, 0.62, 0.74, 0.88]


def after(command, ys, *options):
    """The interval for a prediction of 0, once predictions of 0 have had these labels."""
    out = command.answers({"y_pred": [0.0] * (len(ys) + 1), "y": [*ys, None]}, *options)
    return out["lower"][-1], out["upper"][-1]


@pytest.mark.parametrize(
    ("alpha", "y", "ends", "covered"),
    [
        (0.1, 5.5, (4.12, 5.88), True),
        (0.1, 6.2, (4.12, 5.88), False),
        (0.2, 5.5, (4.26, 5.74), True),
        (0.05, 6.2, (-math.inf, math.inf), True),
    ],
)
def test_worked_example(alpha, y, ends, covered, command):
    out = command.answers({"y_pred": [0] * 10 + [5], "y": [*RESIDUALS, y]}, "--alpha", alpha)
    assert (out["lower"][-1], out["upper"][-1]) == pytest.approx(ends)
    assert out["covered"][-1] is covered


@pytest.mark.parametrize(("m", "alpha", "q"), RANKS)
def test_rank(m, alpha, q, command):
    assert after(command, range(1, m + 1), "--alpha", alpha) == pytest.approx((-q, q))


def test_signed_ends_need_nineteen_scores(command):
    assert after(command, range(1, 19), "--score", "signed") == (-math.inf, math.inf)
    assert after(command, range(1, 20), "--score", "signed") == pytest.approx((1, 19))


@pytest.mark.parametrize("alpha", [0, 1, -0.05, 90, "nan"])
def test_bad_alpha(alpha, command, log):
    assert "alpha" in command.refuses("run", command.save(log), "--alpha", alpha)


def test_a_label_on_the_end_is_covered_even_in_csv(command):
    Path("log.csv").write_text("y_pred,y\n" + "0.2,0.9\n" * 30)
    assert command.json("run", "log.csv", "--out", "out.csv")["coverage"] == 1
    lower, upper = Path("out.csv").read_text().splitlines()[-1].split(",")[2:4]
    assert float(lower) <= 0.9 <= float(upper) < 0.9001


def test_tied_and_zero_residuals(command):
    ties = np.random.default_rng(0).integers(-2, 3, 5000)
    assert command.json("run", command.save({"y_pred": 0 * ties, "y": ties}))["coverage"] >= 0.9
    zeros = command.json("run", command.save({"y_pred": ties, "y": ties}))
    assert (zeros["coverage"], zeros["n_alarms"]) == (1, 0)
    assert zeros["width"] < 1e-12


def test_small_window_coverage(command):
    y = np.random.default_rng(0).normal(size=100_000)
    result = command.json("run", command.save({"y_pred": 0 * y, "y": y}), "--window", 20)
    # Four binomial standard errors; the misses of a sliding window vary less than that.
    assert result["coverage"] == pytest.approx(19 / 21, abs=0.004)


def test_levels_are_nested(command, log):
    narrow, wide = (command.answers(log, "--alpha", alpha) for alpha in (0.3, 0.1))
    assert np.less_equal(wide["lower"], narrow["lower"]).all()
    assert np.greater_equal(wide["upper"], narrow["upper"]).all()


def test_missing_labels_are_skipped_and_counted(command):
    for alpha, q in [(0.75, 1), (0.5, 3), (0.25, 4)]:
        ends = after(command, [2, math.nan, 1, 3, 4], "--window", 3, "--alpha", alpha)
        assert ends == pytest.approx((-q, q))
    assert after(command, [*range(1, 20), *[None] * 19]) == pytest.approx((-18, 18))
    assert command.json("run", "log.parquet")["skipped"] == 20


def test_an_infinite_label_spoils_nothing(command):
    assert after(command, [*range(1, 30), math.inf])[1] in map(pytest.approx, (27, 28))
    assert math.isfinite(command.json("run", "log.parquet")["width"])


def test_a_new_group_is_unbounded(command):
    columns = {"shop": ["a"] * 50 + ["b"], "y_pred": [0] * 51, "y": [1] * 51}
    out = command.answers(columns, "--group", "shop")
    assert (out["lower"][-1], out["upper"][-1], out["state"][-1]) == (
        -math.inf,
        math.inf,
        "warming_up",
    )


@pytest.mark.parametrize("steady", [2000, 400_000])
def test_one_change_is_one_prompt_incident(steady, command):
    y = np.random.default_rng(0).normal(size=steady + 4000) * np.repeat([1, 2], [steady, 4000])
    states = command.answers({"y_pred": 0 * y, "y": y})["state"]
    assert steady < states.index("broken") < steady + 200
    assert set(states[steady + 200 : steady + 900]) == {"broken"}
    assert states[-1] == "ok"
    assert command.json("run", "log.parquet")["incidents"] == 1


@pytest.mark.parametrize(
    ("q", "probabilities", "options", "labels"),
    [
        (0.8, "0.55,0.30,0.15", [], '[""A"",""B""]'),
        (0.8, "0.40,0.33,0.27", [], '[""A"",""B"",""C""]'),
        (0.8, "0.90,0.07,0.03", [], '[""A""]'),
        (0.7, "0.30,0.70,0", [], '[""A"",""B""]'),
        (0.3, "0.40,0.35,0.25", [], "[]"),
        (0.3, "0.40,0.35,0.25", ["--no-allow-empty"], '[""A""]'),
    ],
)
def test_label_sets(q, probabilities, options, labels, command):
    rows = [f"{1 - score:.2f},{score},0,A" for score in [0.02] * 9 + [q]]
    Path("log.csv").write_text("\n".join(["p_A,p_B,p_C,y", *rows, probabilities + ","]))
    command("run", "log.csv", "--score", "lac", "--out", "out.csv", *options)
    assert f',"{labels}",' in Path("out.csv").read_text().splitlines()[-1]
