"""What the page shows for a range is what can be worked out from `--out`."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from stream_conformal.cli import main
from tests.dashboard.reading import START, table, tiles

pytestmark = pytest.mark.system

RANGES = [
    ("2025-01-01T00:00", "2026-01-01T00:00"),
    ("2025-01-10T00:00", "2025-01-11T00:00"),
    ("2025-01-20T00:00", "2025-02-20T17:00"),
    ("2025-03-01T13:00", "2025-03-01T14:00"),
]


def invoke(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output


@pytest.fixture
def each_range(page, expect, tmp_path):
    """Runs a log, and yields the rows whose labels came in each range while the page shows it."""

    def each_range(log, *options, command="run"):
        paths = [tmp_path / name for name in ("log.parquet", "out.parquet", "report.html")]
        log["time"] = pd.to_datetime(START + 300 * np.arange(len(log)), unit="s")
        log["label_time"] = log["time"] + pd.to_timedelta(np.arange(len(log)) % 7 * 20, unit="m")
        log.to_parquet(paths[0])
        invoke("run", paths[0], "--out", paths[1], *options)
        invoke(command, paths[0], "--report", paths[2], *options)
        out, heading = pd.read_parquet(paths[1]), ""
        for start, end in RANGES:
            page.goto(f"{paths[2].as_uri()}#from={start}&to={end}")
            expect(page.locator("#span")).not_to_have_text(heading)
            heading = page.locator("#span").inner_text()
            yield out[(out["label_time"] >= start) & (out["label_time"] < end)]

    return each_range


def counts(rows, covered="covered"):
    return {"Coverage": f"{rows[covered].mean():.1%}", "Labels": f"{len(rows):,}"}


def assert_rows(page, kind, expected):
    shown = table(page, kind)
    assert {
        name: {key: shown[name][key] for key in each} for name, each in expected.items()
    } == expected


def assert_figure(shown, values):
    assert float(shown.replace(",", "")) == float(f"{values[np.isfinite(values)].mean():.4g}")


def scores(rows):
    outside = (rows["lower"] - rows["y"]).clip(0) + (rows["y"] - rows["upper"]).clip(0)
    return rows["upper"] - rows["lower"] + 20 * outside


def numbers(size=20_000):
    random = np.random.default_rng(0)
    log = pd.DataFrame({"y_pred": random.integers(3, size=size) * 10.0})
    log["y"] = log["y_pred"] + random.standard_t(3, size) * (2 + np.sin(np.arange(size) / 900))
    return log.assign(shop=random.choice(["a", "b"], size), g=random.choice(["x", "y", "z"], size))


def test_intervals_by_group_slice_and_level(page, each_range):
    for rows in each_range(numbers(), "--group", "g", "--context", "shop", "--alphas", "0.5"):
        shown, widths = tiles(page), rows["upper"] - rows["lower"]
        assert shown.items() >= counts(rows).items()
        assert shown["Unbounded"] == f"{np.isinf(widths).mean():.1%}"
        assert_figure(shown["Mean width"], widths)
        assert_figure(shown["Interval score"], scores(rows))

        assert_rows(page, "group", {name: counts(own) for name, own in rows.groupby("g")})
        for name, own in widths.groupby(rows["g"]):
            assert_figure(table(page, "group")[name]["Width"], own)
        sizes = {0: "under 10", 10: "10 to under 20", 20: "20 or more"}
        slices = {f"shop: {name}": counts(own) for name, own in rows.groupby("shop")}
        slices |= {f"y_pred: {sizes[size]}": counts(own) for size, own in rows.groupby("y_pred")}
        assert_rows(page, "slice", slices)
        rows = rows.assign(inner=rows["y"].between(rows["lower_50"], rows["upper_50"]))
        assert_rows(page, "level", {"50%": counts(rows, "inner"), "90%": counts(rows)})
        assert_figure(table(page, "level")["50%"]["Width"], rows["upper_50"] - rows["lower_50"])


def test_sets_classes_decisions_and_calibration(page, each_range):
    random = np.random.default_rng(0)
    given = random.dirichlet([0.4] * 3, 20_000)
    log = pd.DataFrame(given, columns=["p_0", "p_1", "p_2"])
    log["y"] = (random.random((len(log), 1)) > given.cumsum(axis=1)).sum(axis=1)
    for rows in each_range(log, "--score", "lac", "--max-error", "0.15", "--probabilities"):
        shown, decided = tiles(page), rows.dropna(subset="decision")
        assert shown.items() >= counts(rows).items()
        assert_figure(shown["Mean set size"], rows["labels"].map(len))
        assert shown["Decided"] == f"{len(decided) / len(rows):.1%}"
        assert shown["Decided wrongly"] == f"{(decided['decision'] != decided['y']).mean():.1%}"
        assert_rows(page, "class", {str(label): counts(own) for label, own in rows.groupby("y")})

        calibrated = rows.filter(like="calibrated_p_").to_numpy()
        rows = rows.assign(top=calibrated.max(axis=1), right=calibrated.argmax(axis=1) == rows["y"])
        expected = {
            f"{10 * tenth} to {10 * tenth + 10}%": {
                "Mean stated": f"{own['top'].mean():.1%}",
                "Came true": f"{own['right'].mean():.1%}",
            }
            for tenth, own in rows.groupby((10 * rows["top"]).clip(0, 9).astype(int))
        }
        assert_rows(page, "confidence", expected)


def test_methods_are_compared_on_shared_axes(page, expect, each_range):
    for rows in each_range(numbers(), "--method", "adaptive", command="compare"):
        assert_rows(page, "method", {"adaptive": counts(rows)})
        assert_figure(table(page, "method")["adaptive"]["Interval score"], scores(rows))
        for chart in range(3):
            expect(page.locator(".legend").nth(chart)).to_contain_text("splitadaptive")
