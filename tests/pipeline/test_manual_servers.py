"""The manual's commands that need a server, with only the address changed."""

from tests import manual
from tests.pipeline.cluster import needs_the_mock


def test_the_service_recipe(serve):
    page = manual.ROOT / "docs/recipes/service.md"
    manual.run(page)
    *_, start, calls, printed = (block.code for block in manual.blocks(page))
    assert start.startswith("stream-conformal serve ")
    with serve(*start.split()[2:]) as server:
        assert manual.shell(calls.replace("http://127.0.0.1:8642/", server.url)) == printed


@needs_the_mock
def test_the_kafka_command(stream, cluster):
    [block] = manual.blocks(manual.ROOT / "docs/kafka.md")
    words = block.code.replace("\\\n", "").replace("localhost:9092", cluster.address).split()
    assert words[:2] == ["stream-conformal", "stream"]
    cluster.send([{"id": "a17", "y_pred": 5.0}], "predictions")
    cluster.send([{"id": "a17", "y": 5.5}], "labels", 1)
    stream([], *words[2:], "--until-end")
    assert [key for key, _ in cluster.read("answers")] == ["a17"]
