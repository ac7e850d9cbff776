"""The join against a naive model of it, below `max_pending`."""

import collections

from hypothesis import given, settings
from hypothesis import strategies as st

import stream_conformal as sc
from stream_conformal.engine import view_of
from tests.traffic import counts


class Case:
    """All that is known of one id."""

    def __init__(self):
        self.waiting, self.spare, self.echoes = [], [], {}
        self.early, self.served, self.sent, self.last_label = None, set(), [], None
        self.in_order = False


class Model:
    """Every prediction and label has a value of its own, unless it is sent again."""

    def __init__(self):
        self.cases, self.errors = collections.defaultdict(Case), {"a": [], "b": []}
        self.duplicates = 0

    def predict(self, case, group, y_pred):
        case.sent.append((group, y_pred))
        case.in_order &= not case.spare
        case.spare, case.last_label = [], None
        case.echoes.pop(group, None)
        if case.early is not None and group not in case.served:
            case.served.add(group)
            self.errors[group].append(case.early - y_pred)
        else:
            case.early = None
            case.waiting.append((group, y_pred))

    def predict_again(self, case, group, y_pred):
        self.duplicates += 1
        case.last_label = None
        if case.early is None and group not in dict(case.waiting):
            case.echoes[group] = y_pred  # the id may be recurring with an equal prediction

    def observe(self, case, y):
        answered = dict(case.waiting) or case.echoes or dict(case.spare[:1])
        is_alone = len(answered) == 1 and not case.echoes
        if case.in_order and is_alone and case.waiting:
            answered = dict(case.waiting[:1])
        case.in_order |= bool(case.spare)
        for group, y_pred in answered.items():
            self.errors[group].append(y - y_pred)
        if not case.sent and case.early is None:
            case.early = case.last_label = y
        elif answered:
            case.last_label = y
        case.spare = (case.waiting or case.spare)[1:] if is_alone else []
        case.waiting, case.echoes = [], {}

    def pending(self):
        return sum(len(dict(case.waiting)) for case in self.cases.values())

    def waiting_labels(self):
        return sum(case.early is not None and not case.served for case in self.cases.values())


ACTIONS = "predict", "predict", "observe", "observe", "predict again", "observe again", "restart"
MOVES = st.tuples(
    st.sampled_from(ACTIONS), st.integers(0, 1), st.sampled_from("aab"), st.integers(0, 9)
)


@settings(max_examples=150)
@given(st.lists(MOVES, min_size=10, max_size=40))
def test_the_join_agrees_with_the_model(moves):
    engine, model = sc.Engine(score="signed"), Model()
    for turn, (action, id, group, choice) in enumerate(moves):
        case = model.cases[id]
        if action == "predict":
            engine.predict(turn, id=id, group=group)
            model.predict(case, group, turn)
        elif action == "observe":
            engine.observe(id, 100 * turn)
            model.observe(case, 100 * turn)
        elif action == "predict again" and case.sent and not case.spare:
            group, y_pred = case.sent[choice % len(case.sent)]
            engine.predict(y_pred, id=id, group=group)
            model.predict_again(case, group, y_pred)
        elif action == "observe again" and case.last_label is not None:
            assert engine.observe(id, case.last_label) is None
            model.duplicates += 1
        elif action == "restart":
            engine = sc.Engine.from_bytes(engine.to_bytes())
        assert {group: view_of(engine).window(group).tolist() for group in "ab"} == model.errors
    assert counts(engine, "pending", "waiting_labels", "duplicates") == (
        model.pending(),
        model.waiting_labels(),
        model.duplicates,
    )
