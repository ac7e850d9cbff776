import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream_conformal.files.columns import Layout
from stream_conformal.files.conversion import Dialect
from stream_conformal.files.log import open_log
from stream_conformal.files.problems import Problems


@pytest.fixture
def save(tmp_path):
    """Save text, bytes or a dict of columns under a name, and return the path."""

    def save(content, name=None):
        path = tmp_path / (name or ("log.parquet" if isinstance(content, dict) else "log.csv"))
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pq.write_table(pa.table(content), path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read():
    """The columns that the engine would be given for a file, and the faults found in it."""

    def read(path, layout=None, **dialect):
        with open_log(path, layout or Layout(), Dialect(**dialect)) as log:
            inputs = pa.concat_tables(batch for batch, _ in log.in_time_order())
            naive = [
                (f.name, pa.timestamp("us") if pa.types.is_timestamp(f.type) else f.type)
                for f in inputs.schema
            ]
            return inputs.cast(pa.schema(naive)).to_pydict(), log.faults(Problems()).examples

    return read


@pytest.fixture
def tiny_batches(monkeypatch):
    monkeypatch.setattr("stream_conformal.files.batches.BATCH_ROWS", 7)
