"""What the engine saves is what the schema of its format version says."""

import numpy as np
import pytest

import stream_conformal as sc
from stream_conformal.checkpoint import schema, snapshot
from stream_conformal.checkpoint.upgrades import UPGRADES
from stream_conformal.engine import METHODS, intake_of, saving
from stream_conformal.kernel.methods import adaptive


def describe():
    """The schema of the layout as it is now."""
    saved = saving.capture(intake_of(sc.Engine()), {})
    named_fields = tuple(f"{name}." for name in snapshot.COMMON_RECORDS)
    columns = {
        name: column
        for name, column in saved.columns.items()
        if name.endswith(".sizes") or not name.startswith(named_fields)
    }
    rows = {"column": len(columns["column.sampled"]), "slice": len(columns["slice.labels"])}
    widths = {
        name: len(column) // rows.get(name.partition(".")[0], 1)
        for name, column in columns.items()
        if not name.startswith("entry.")
    }
    return {
        "values": list(saved.values),
        "columns": {name: column.dtype.name for name, column in columns.items()},
        "widths": {name: width for name, width in widths.items() if width != 1},
        "records": {"any": snapshot.COMMON_RECORDS}
        | {name: saving.records_of(method) for name, method in METHODS.items()},
    }


def test_the_layout_has_not_drifted_from_the_schema():
    """If this fails, add a format version: its schema, an upgrade step and saved files."""
    assert describe() == schema.read(schema.VERSION)


def test_every_earlier_version_has_an_upgrade():
    assert sorted(UPGRADES) == list(range(1, schema.VERSION))


def fed():
    engine = sc.Engine(method="adaptive")
    for y in np.random.default_rng(0).normal(10, 3, size=300):
        engine.step(0.0, y)
    return engine


def test_a_field_inserted_in_a_methods_state_is_noticed(monkeypatch):
    data = fed().to_bytes()
    inserted = np.dtype([("inserted", float), *adaptive.STATE.descr], align=True)
    monkeypatch.setattr(adaptive, "STATE", inserted)
    assert describe() != schema.read(schema.VERSION)
    with pytest.raises(ValueError, match=r"lane\.method\.inserted"):
        sc.Engine.from_bytes(data)


def test_fields_are_restored_by_name_and_not_by_place():
    engine = fed()
    saved = saving.capture(intake_of(engine), {})
    copy = sc.Engine(method="adaptive")
    saving.restore(intake_of(copy), saved._replace(columns=dict(reversed(saved.columns.items()))))
    assert saved.columns["lane.method.usual_error"].max() == pytest.approx(2.4, abs=0.5)
    assert copy.predict(0.0) == engine.predict(0.0)


@pytest.mark.parametrize(("bad_rows", "recent"), [(10, 0), (15, 15), (500, 20)])
def test_an_upgrade_keeps_the_doubt_over_bad_rows(bad_rows, recent):
    saved = saving.capture(intake_of(fed()), {})
    del saved.values["bad_rows"]
    saved.columns["column.batches"] = 0 * saved.columns["column.sampled"]  # only version 3 has it
    saved.columns["core.counts.bad_rows"][:] = bad_rows
    copy = sc.Engine(method="adaptive")
    saving.restore(intake_of(copy), UPGRADES[3](saved))
    assert copy.status().recent_bad_rows == recent
