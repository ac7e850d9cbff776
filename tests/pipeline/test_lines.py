"""What a line may hold, and what becomes of one that holds something else."""

import io
import itertools

import pytest

import stream_conformal as sc
from stream_conformal.engine import view_of
from stream_conformal.pipeline.events import MAX_LINE_BYTES, MAX_NAME_LENGTH, MAX_NESTING
from stream_conformal.pipeline.ports import Batch
from stream_conformal.pipeline.responder import Responder
from stream_conformal.pipeline.stdio import LineSource
from tests.pipeline.support import as_lines, as_text, by_calls, steps


def nested(depth):
    return b'{"y_pred": 1, "x": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


def test_a_prediction_is_answered_and_its_label_is_not(stream):
    events = [{"id": "a17", "y_pred": 5.0}, {"id": "a17", "y": 5.5}, {"id": 2**70, "y_pred": 1}]
    first, second = stream(events, "--alpha", 0.5)
    assert first == {"id": "a17", "lower": None, "upper": None, "state": "warming_up"}
    assert (second["id"], second["upper"]) == (2**70, pytest.approx(1.5))


BAD_LINES = [
    (b"id,y_pred", "not JSON at character 1"),
    (b'{"id": 1, "y_pred": 1', "not JSON"),
    (b'{"y_pred": 1} {"y_pred": 2}', "not JSON"),
    (b"[1, 2]", "an array, where one object is needed"),
    (b'{"id": 1, "prediction": 1}', "neither 'y_pred' nor 'y'"),
    (b'{"y": 1}', "a label needs 'id'"),
    (b'{"y_pred": "1,5"}', "the text in 'y_pred' is not a number"),
    (b'{"y_pred": true}', "$.y_pred"),
    (b'{"id": 1, "y_pred": NaN, "y": 1}', "y_pred must be a number"),
    (b'{"y_pred": 1e999}', "$.y_pred"),
    (b'{"y_pred": 1, "y": Infinity}', "y must be finite"),
    (b'{"id": [1], "y_pred": 1}', "$.id"),
    (b'{"id": "\\ud800", "y_pred": 1}', "surrogate"),
    (b'{"id": "\xff", "y_pred": 1}', "utf-8"),
    (b'{"id": "%s", "y_pred": 1}' % (b"a" * (MAX_NAME_LENGTH + 1)), "length <= 1024"),
    (b'{"y_pred": 1, "time": "01/02/2024"}', "--dates day-first"),
    (b'{"y_pred": 1, "time": "\\u001b[2J%s"}' % (b"x" * 9999), r"\x1b[2J"),
    (b'{"y_pred": 1, "y": 1, "label_time": 5}', "needs a time"),
    (nested(MAX_NESTING + 1), "limit of 100 levels"),
    (b'{"y_pred": 1}'.ljust(MAX_LINE_BYTES + 1), "limit of 4,194,304 bytes"),
]


@pytest.mark.parametrize(("line", "reason"), BAD_LINES, ids=range(len(BAD_LINES)))
def test_a_bad_line_is_reported_and_changes_nothing_else(stream, line, reason):
    lines, reference = as_lines(steps(30)), sc.Engine()
    answers = stream(b"\n".join([*lines[:20], b"", line, *lines[20:]]), "--state", "state")
    assert answers == by_calls(reference, steps(30))
    [report] = stream.skipped
    assert report.startswith("Skipped line 22: ")
    assert reason in report
    assert len(report) < 250
    engine = sc.Engine.load("state")
    assert (engine.status().bad_rows, engine.statuses()) == (1, reference.statuses())


@pytest.mark.parametrize(
    "line",
    [
        b'\xef\xbb\xbf{"y_pred": 1}',
        b' {"y_pred": 1}\r',
        b'{"y_pred": "1.0"}',
        b'{"y_pred": 1, "y": NaN, "group": NaN, "other": {"x": -Infinity}}',
        b'{"id": null, "y_pred": 1, "y": null, "group": null, "time": null}',
        b'{"y_pred": 1, "text": "\\"%s"}' % (b"[{" * 999),
        b'{"y_pred": 1, "rows": [%s{}]}' % (b"{}," * 999),
        nested(MAX_NESTING),
        b'{"y_pred": 1}'.ljust(MAX_LINE_BYTES),
    ],
    ids=lambda line: str(len(line)),
)
def test_other_spellings_of_a_prediction(stream, line):
    clean = as_text(steps(20))
    assert stream(clean + line) == stream(clean + b'{"y_pred": 1}')


@pytest.mark.parametrize(
    "time",
    [1701011230123, "1701011230123", "2023-11-26 15:07:10.123", "2023-11-26T16:07:10.123+01:00"],
)
def test_spellings_of_a_time(stream, time):
    stream([{"y_pred": 1, "y": 2, "time": time}], "--state", "state")
    assert view_of(sc.Engine.load("state")).clock == 1701011230123000


def test_a_missing_label_is_counted_and_an_unlabelled_prediction_is_kept(stream):
    events = [{"id": 1, "y_pred": 1}, {"id": 1, "y": None}, {"id": 2, "y_pred": 1, "y": None}]
    stream([*events, {"id": 2, "y_pred": None, "y": 3}, {"id": "02", "y": 3}], "--state", "state")
    status = sc.Engine.load("state").status()
    assert (status.skipped, status.labels, status.pending) == (1, 1, 0)
    assert "found no prediction for 1 label" in stream.said[-1]


@pytest.mark.parametrize(
    ("keys", "ys"),
    [
        (["0", "1"], [0, 1]),
        (["0", "1"], ["0", "1"]),
        (["0", "1"], [False, 1.0]),
        (["0.0", "1.0"], [0, 1]),
        (["false", "true"], [False, True]),
        (["False", "True"], [False, True]),
        (["07", "7"], ["07", "7"]),
    ],
)
@pytest.mark.parametrize("options", [(), ("--class-conditional",)])
def test_labels_match_their_keys(stream, keys, ys, options):
    events = [
        {"y_pred": {keys[turn % 2]: 0.9, keys[1 - turn % 2]: 0.1}, "y": ys[turn % 2]}
        for turn in range(40)
    ]
    answers = stream(events, "--score", "lac", *options)
    assert (answers[0]["labels"], answers[0]["open"]) == (keys, True)
    assert [answer["labels"] for answer in answers[-2:]] == [keys[:1], keys[1:]]


def test_keys_that_spell_one_label_are_refused(stream):
    stream([{"y_pred": {"1": 0.5, "1.0": 0.5}}, {"y_pred": {}}], "--score", "lac")
    assert stream.skipped == ["Skipped line 1: two keys of y_pred spell the same label"]


def test_fields_are_renamed_and_the_state_remembers_how(stream):
    events = [{"key": e["id"], "f": 1, "y": e["y"], "shop": "a", "time": "noon"} for e in steps(40)]
    names = ("--id", "key", "--y-pred", "f", "--group", "shop", "--time", "")
    answers = stream(events[:20], "--state", "state", *names)
    answers += stream(events[20:], "--state", "state")
    assert answers == by_calls(sc.Engine(), steps(40, group="a"))
    assert sc.Engine.load("state").status("a").labels == 40


def test_groups_past_the_limit_are_refused_until_others_expire(stream):
    events = [{"y_pred": 1, "y": 2, "group": time, "time": time} for time in range(2000)]
    assert len(stream(events, "--max-groups", 900)) == 900
    assert stream.skipped[0] == "Skipped line 901: group 900 would pass max_groups=900"
    assert len(stream(events, "--max-groups", 1100, "--expire-idle", "10s")) == 2000


def test_a_stream_with_no_times_can_be_stamped(stream):
    stream(steps(1000), "--expire-idle", "1h")
    assert any("--stamp" in line for line in stream.said)
    assert "no event could be used" in stream.refuses(steps(3), "--window", "1h")
    assert stream(steps(30), "--window", "1h", "--stamp") == stream(steps(30))


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--y-scale", "sigma"], "does not read y_scale"),
        (["--group", "id"], "cannot be both id and group"),
        (["--checkpoint-every", "1s"], "needs --state"),
        (["--expire-idle", "0s"], "must be a positive"),
        (["--stamp", "--time", ""], "cannot be stamped"),
        (["--state", "nowhere/state"], "no folder"),
    ],
)
def test_bad_options(stream, arguments, reason):
    assert reason in stream.refuses(steps(3), *arguments)


@pytest.mark.parametrize("size", [1, 2, 3, 7, 50])
def test_lines_are_whole_however_reads_cut_them(size, monkeypatch):
    monkeypatch.setattr("stream_conformal.pipeline.stdio._READ_BYTES", size)
    monkeypatch.setattr("stream_conformal.pipeline.stdio.MAX_LINE_BYTES", 10)
    source, found = LineSource(io.BytesIO(b"ab\n\n%s\n0123456789\nlast" % (b"x" * 99))), {}
    while not source.ended:
        batch = source.read(0)
        found |= {batch.position(index): line[:11] for index, line in enumerate(batch.lines)}
    expected = [b"ab", b"", b"x" * 11, b"0123456789", b"last"]
    assert found == {f"line {number}": line for number, line in enumerate(expected, 1)}


@pytest.mark.parametrize(
    ("option", "name", "usual", "respelt"),
    [
        ("--group", "region", {"region": "N"}, {"Region": "N"}),
        ("--context", "region", {"region": "N"}, {"region ": "N"}),
        ("--group", "shop.region", {"shop": {"region": "N"}}, {"Shop": {"REGION": "N"}}),
    ],
)
def test_a_named_field_in_another_case_is_refused(stream, option, name, usual, respelt):
    label, bare = {"id": 0, "y": 1, **respelt}, {"id": "bare", "y_pred": 1}
    events = [{"id": 0, "y_pred": 1, **usual}, {"id": 1, "y_pred": 1, **respelt}, label, bare]
    answers = stream(events, option, name, "--state", "state")
    assert [answer["id"] for answer in answers] == [0, "bare"]
    [report] = stream.skipped
    assert f"in place of the field {name!r}, which {option} names" in report
    assert sc.Engine.load("state").status().labels == 1


@pytest.mark.parametrize("size", [1, 7, 450])
def test_an_alert_on_refused_lines_is_the_same_in_any_batches(size):
    events = [event | {"time": 1e9 + event["id"]} for event in steps(2400)]
    lines = as_lines(events)
    lines[100:400] = [b"not JSON"] * 150 + [b'{"y_pred": "none", "time": 1000000300}'] * 150
    responder = Responder(sc.Engine())
    for batch in itertools.batched(lines, size, strict=False):
        responder.answer(Batch(batch, str, float))
    [alert] = responder.engine.status().alerts
    assert (alert.start, alert.end) == (1e9 + 99, 1e9 + 2199)
    assert (alert.kind, alert.labels, alert.predictions) == ("refused", 100, 100)
