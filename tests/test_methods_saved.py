"""What the adaptive method had learnt in a released checkpoint is all there after its upgrade."""

from pathlib import Path

import numpy as np
import pytest

import stream_conformal as sc
from stream_conformal.checkpoint import format, schema
from stream_conformal.checkpoint.upgrades import to_2
from stream_conformal.engine import intake_of, saving

SAVED = Path(__file__).parent / "saved"
FILES = ["1/adaptive", "2/adaptive", "1/in-flight/queued", "1/in-flight/scaled"]
DROPPED = {"entry.memo.warm", "entry.memo.thresholds"}  # the method no longer reads them


def as_version_2(data, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(format, "to_present", lambda old, was: old if was > 1 else to_2.upgrade(old))
        return format.from_bytes(data).columns


@pytest.mark.parametrize("name", FILES)
def test_every_field_is_kept(name, monkeypatch):
    data = (SAVED / f"version-{name}.state").read_bytes()
    old, engine = as_version_2(data, monkeypatch), sc.Engine.from_bytes(data)
    new = saving.capture(intake_of(engine), {}).columns
    normal = intake_of(engine).state.store.levels["parameters"][0, 1]
    new["core.shared.thresholds"] = new["core.shared.offsets"][:2] + normal
    new["core.shared.coefficients"] = new["core.shared.fit.coefficients"]
    for buffer, fields in schema.read(2)["records"]["adaptive"].items():
        for field, size in fields.items():
            column = f"{'entry.' * (buffer == 'memo')}{buffer}.{field}"
            if column in DROPPED:
                continue
            kept = new[column]
            if size in (7, 49):  # the regression has two more features
                kept = kept.reshape(-1, 9)[:, :7]
                kept = kept.reshape(-1, 9, 7)[:, :7] if size == 49 else kept
            before = old[column]
            if buffer == "memo":  # entries are saved in their order of arrival
                before = before.reshape(-1, size)[np.argsort(old["entry.serial"], kind="stable")]
            np.testing.assert_allclose(kept.ravel(), before.ravel(), rtol=1e-12, err_msg=column)
    assert (new["entry.memo.time"] == -np.inf).all()
    assert new["core.shared.lanes"] == np.count_nonzero(old["lane.seen"])
    assert new["core.shared.scores"] == old["core.shared.lessons"] > 0
