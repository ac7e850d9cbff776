"""Spark on two executors of its own, against a single engine."""

import datetime as dt
import os
import runpy
import socket
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import stream_conformal as sc
from stream_conformal.spark import calibrate
from tests import oracle

pytestmark = pytest.mark.spark

SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "700",
    "spark.sql.session.timeZone": "America/New_York",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
}


@pytest.fixture(scope="module")
def spark(tmp_path_factory, request):
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("spark"))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYTHONPATH", str(request.config.rootpath))
        builder = SparkSession.builder.master("local-cluster[2,1,1024]")
        with socket.create_server(("127.0.0.1", 0)) as free:
            builder = builder.config("spark.connect.grpc.binding.port", free.getsockname()[1])
        with builder.config(map=SETTINGS).getOrCreate() as session:
            yield session


@pytest.fixture
def connected(spark, monkeypatch):
    """A Spark Connect client of the same cluster."""
    from pyspark.sql.connect.session import SparkSession

    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    return SparkSession(f"sc://127.0.0.1:{spark.conf.get('spark.connect.grpc.binding.port')}")


def deliver(table, number):
    """Spark takes files in order of their times."""
    path = Path("events", f"{number}.parquet")
    path.parent.mkdir(exist_ok=True)
    pq.write_table(table, path)
    os.utime(path, (1_700_000_000 + number,) * 2)


def incoming(spark):
    folder = str(Path("events").resolve())
    return spark.readStream.schema(spark.read.parquet(folder).schema).parquet(folder)


def answered(spark):
    return spark.read.parquet(str(Path("answers").resolve())).toArrow()


def run(spark, **options):
    output = calibrate(incoming(spark), **options).writeStream.trigger(availableNow=True)
    output = output.option("checkpointLocation", str(Path("checkpoint").resolve()))
    output.start(str(Path("answers").resolve()), "parquet").awaitTermination()
    return answered(spark)


def test_the_flights_stopped_and_resumed_give_the_single_process_output(spark, request):
    example = runpy.run_path(request.config.rootpath / "examples" / "spark_flights.py")
    log, rng = example["numbered_flights"](), np.random.default_rng(0)
    # Three micro-batches of three files each, with a batch's rows shuffled among its files.
    for batch, rows in enumerate(np.array_split(np.arange(len(log)), 3)):
        for part, piece in enumerate(np.array_split(rng.permutation(rows), 3)):
            deliver(log.take(piece), 3 * batch + part)
        if batch > 0:
            example["answer_new_files"](spark, Path.cwd())
    assert len(list(Path("checkpoint", "commits").glob("[0-9]*"))) == 3

    found, expected = answered(spark).sort_by("serial"), sc.Engine().process(log, group="carrier")
    for name in expected.column_names:
        assert found[name].to_pylist() == expected[name].to_pylist(), name
    assert set(found["conformal_late"].to_pylist()) == {False}
    assert found["conformal_error"].null_count == len(log)


def test_late_rows_bad_rows_and_labels_by_id(spark):
    big = 2**60  # which a float would not tell from its neighbours
    repeated_hour = dt.datetime(2024, 11, 3, 6, 30, tzinfo=dt.UTC)
    kinds = {"n": pa.int64(), "id": pa.int64(), "my.shop": pa.int32(), "f": pa.float64()}
    kinds |= {"y": pa.float64(), "seen": pa.timestamp("us", "UTC"), "tags": pa.list_(pa.string())}

    def rows(*values):
        records = [dict(zip(kinds, (*row, repeated_hour, ["a"]), strict=True)) for row in values]
        return pa.Table.from_pylist(records, pa.schema(kinds))

    options = {"sequence": "n", "group": "my.shop", "columns": {"y_pred": "f"}, "alpha": 0.5}
    options["buckets"] = 1
    deliver(rows((5, big, 1, 0.0, None), (6, big + 1, 1, 9.0, None), (7, None, 1, 0.0, None)), 0)
    run(spark, **options)
    second = [(9, None, 1, 10.0, None), (8, big, 1, None, 2.0), (1, None, 1, 0.0, None)]
    second += [(2, None, None, 0.0, None), (10, None, 1, np.inf, 1.0), (None, None, 1, 0.0, 1.0)]
    deliver(rows(*second), 1)
    found = {row["n"]: row for row in run(spark, **options).to_pylist()}

    assert (found[6]["id"], found[6]["seen"], found[6]["tags"]) == (big + 1, repeated_hour, ["a"])
    assert (found[8]["covered"], found[8]["upper"]) == (True, None)
    assert (found[9]["lower"], found[9]["upper"]) == pytest.approx((8, 12))
    assert [n for n, row in found.items() if row["conformal_late"]] == [1]
    assert found[1]["upper"] == np.inf
    errors = {n: row["conformal_error"] for n, row in found.items() if row["conformal_error"]}
    assert errors == {10: "y_pred must be finite, got inf", None: "n is missing"}


def test_a_group_of_several_columns_through_spark_connect(connected):
    rng = np.random.default_rng(0)
    shop, hour = rng.integers(3, size=(2, 300))
    log = pa.table({"n": range(300), "shop": shop, "hour": hour, "y_pred": np.zeros(300)})
    log = log.append_column("y", [rng.normal(size=300) * (1 + shop + hour)])
    deliver(log, 0)
    found = run(connected, sequence="n", group=["shop", "hour"]).sort_by("n")
    expected = sc.Engine().process(log, group=["shop", "hour"])
    assert found["upper"].to_pylist() == expected["upper"].to_pylist()
    assert not any(found["conformal_late"].to_pylist())


AWKWARD = {
    "map": "map(n, array(double('NaN'), NULL, -0d, 0.1d), 7L, NULL)",
    "far": "TIMESTAMP_NTZ'9999-12-31 23:59:59.999999'",
    "big": "array(1152921504606846977L, NULL)",
    "a.`b": "if(n = 1, NULL, named_struct('it\\'s', NULL, 'x', array(struct(x'ff00'))))",
    "exact": "named_struct('d', 0.100000000000000000000001BD, 'f', 0.1F, 'day', DATE'0001-01-01')",
    "span": "INTERVAL '1 02:03:04.000005' DAY TO SECOND",
}
VARIANTS = {"v": "array(cast(DATE'2024-01-02' AS variant), parse_json('{\"a\": 1.10}'), NULL)"}


@pytest.mark.parametrize("columns", [AWKWARD, AWKWARD | VARIANTS], ids=["json", "variants"])
def test_other_columns_pass_through_untouched(spark, columns):
    def widened(rows):
        return rows.withColumns({name: expr(sql) for name, sql in columns.items()})

    def spelt(rows):
        types = "transform(v, each -> schema_of_variant(each))" if "v" in columns else "0"
        return sorted(rows.selectExpr("n", "string(struct(*))", types).collect())

    from pyspark.sql.functions import expr

    deliver(pa.table({"n": [0, 1], "y_pred": [0.0, 0.0], "y": [1.0, float("nan")]}), 0)
    answers = calibrate(widened(incoming(spark)), sequence="n", columns={"time": "far"})
    output = answers.writeStream.trigger(availableNow=True).queryName("kept").format("memory")
    output.start(checkpointLocation=str(Path("checkpoint").resolve())).awaitTermination()
    given = widened(spark.read.parquet(str(Path("events").resolve())))
    found = spark.table("kept").drop(*answers.columns[len(given.columns) :])
    assert found.dtypes == given.dtypes
    assert spelt(found) == spelt(given)


@pytest.mark.parametrize("form", ["array", "struct", "map"])
def test_decisions_and_calibrated_probabilities(spark, form):
    rng = np.random.default_rng(0)
    chances, pair = rng.random(300), pa.map_(pa.string(), pa.float64())
    mappings = [{"0": 1 - p, "1": p} for p in chances]
    y_pred = {"array": [[1 - p, p] for p in chances], "struct": mappings}
    y_pred["map"] = pa.array(mappings, pair)
    log = pa.table({"n": range(300), "y_pred": y_pred[form], "y": (rng.random(300) < chances) * 1})
    deliver(log, 0)
    options = {"score": "aps", "max_error": 0.2, "probabilities": True, "classes": [0, 1]}
    found, expected = run(spark, sequence="n", **options), sc.Engine(**options).process(log)
    assert found.sort_by("n").select(expected.column_names).to_pylist() == expected.to_pylist()
    assert 0 < expected["decision"].null_count < 300


def test_label_sets(spark):
    log = oracle.as_table(oracle.random_log(np.random.default_rng(0), "aps", 500, late=True))
    deliver(log, 0)
    found = run(spark, sequence="id", group="group", score="aps", window=50).sort_by("id")
    expected = sc.Engine(score="aps", window=50).process(log, group="group")
    assert found.select(expected.column_names).to_pylist() == expected.to_pylist()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"sequence": "nope"}, "no column 'nope'"),
        ({"sequence": "y"}, "must hold integers"),
        ({"group": "nope"}, "no column 'nope'"),
        ({"score": "scaled"}, "no column 'y_scale'"),
        ({"alpha": 2}, "alpha"),
        ({"buckets": 0}, "buckets"),
    ],
)
def test_mistakes_are_found_before_the_query_starts(spark, options, reason):
    Path("events").mkdir()
    files = spark.readStream.schema("n long, y_pred double, y double")
    with pytest.raises(ValueError, match=reason):
        calibrate(files.parquet(str(Path("events").resolve())), **{"sequence": "n"} | options)
