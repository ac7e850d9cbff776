"""Labels with no id meet their own prediction, or one of about its age."""

import collections
import itertools
import pickle
import random
import tracemalloc

import numpy as np
import pytest

from stream_conformal.river.matcher import ANSWER, LEVELS, POINT, Matcher

UNIQUE = 10**15
LOSSES = [(0.5, None), (0.9, None), (0, "before"), (0, "after"), (0.5, "after"), (0.9, "before")]
Match = collections.namedtuple("Match", "is_exact is_fresh age true_age")


class Caller:
    """Stands for the wrapper and its engine. Its model drifts: it predicts the labels learnt."""

    def __init__(self, limit=1_000_000, inline=True):
        self.held, self.withdrawn, self.inline = {}, [], inline
        self.matcher = Matcher(limit, self.withdraw, self.held.__contains__)
        self.tickets, self.learnt, self.step = itertools.count(), 0, 0

    def withdraw(self, ticket, expired):
        del self.held[ticket]
        self.withdrawn.append((ticket, expired))

    def predict(self, x, group=None, form=ANSWER):
        ticket = next(self.tickets)
        self.held[ticket] = self.learnt, self.step
        if self.inline and self.matcher.only is None:
            self.matcher.only = x, group, ticket, form
        else:
            self.matcher.add(x, group, ticket, form)
        return ticket

    def learn(self, x, group=None):
        only = self.matcher.only
        if self.inline and only and group is None and only[0] == x:
            ticket, self.matcher.only = only[2], None
        else:
            ticket = self.matcher.find(x, group)
            self.matcher.settle()
        self.prediction = (self.learnt, self.step) if ticket is None else self.held.pop(ticket)
        self.learnt += 1
        return ticket

    def play(self, steps, values, delay=0, lost=0, what_if=None, in_order=True, seed=0):
        """Run a stream to its last label. Return the columns of `Match`, with ages in steps."""
        rng, due, matches = random.Random(seed), collections.defaultdict(list), []
        start, latest = self.step, 0

        def features():
            return {"a": rng.randrange(values)} if values > 1 else {}

        while self.step < start + steps or due:
            if self.step < start + steps:
                for _ in range(2 * (what_if == "before")):
                    self.predict(features())
                ticket = self.predict(x := features())
                for _ in range({"after": 2, "some": rng.randrange(4)}.get(what_if, 0)):
                    self.predict(features())
                when = self.step + (delay(rng, self.step - start) if callable(delay) else delay)
                latest = max(latest, when) if in_order else when
                if rng.random() >= lost:
                    due[latest].append((x, ticket, self.step))
            for x, ticket, made in due.pop(self.step, ()):
                is_exact = self.learn(x) == ticket
                is_fresh = self.prediction[0] == self.learnt - 1
                if self.step < start + steps or not is_exact:
                    ages = self.step - self.prediction[1], self.step - made
                    matches.append((is_exact, is_fresh, *ages, self.step < start + steps))
            self.step += 1
        assert len(self.matcher) == len(self.held)  # no ticket is dropped in silence
        *columns, is_flowing = map(np.array, zip(*matches, strict=True))
        return Match(columns[0], *(column[is_flowing] for column in columns[1:]))


def up_to(most):
    return lambda rng, step: rng.randrange(most + 1)


def batches(size):
    return lambda rng, step: size - 1 - step % size


def jump(rng, step):
    return rng.randrange(3, 8) if step < 1000 or step > 3000 else rng.randrange(400, 500)


@pytest.mark.parametrize("lost", [0, 0.5])
@pytest.mark.parametrize("delay", [0, 7, up_to(10), up_to(3000)])
def test_unique_features_match_exactly(delay, lost):
    assert Caller().play(5000, UNIQUE, delay, lost, "some", in_order=False).is_exact.all()


@pytest.mark.parametrize("values", [1, 2, 20, 200])
@pytest.mark.parametrize(
    "delay", [0, 1, 50, 1000, up_to(5), up_to(100), up_to(1000), jump, batches(7), batches(900)]
)
def test_labels_that_all_come_in_order_match_exactly(delay, values):
    assert Caller().play(5000, values, delay).is_exact.all()


@pytest.mark.parametrize("values", [2, 20])
def test_a_delay_that_keeps_growing_is_not_taken_for_losses_if_features_vary(values):
    assert Caller().play(3000, values, lambda rng, step: step).is_exact.all()


@pytest.mark.parametrize("inline", [True, False])
@pytest.mark.parametrize("values", [1, 2, 20, 200])
@pytest.mark.parametrize(("lost", "what_if"), [*LOSSES, (0.5, "some")])
def test_prompt_labels_meet_a_fresh_prediction(lost, what_if, values, inline):
    matches = Caller(inline=inline).play(int(800 / (1 - lost)), values, 0, lost, what_if)
    assert matches.is_fresh[70:].mean() >= 0.99


@pytest.mark.parametrize("values", [1, 2, 20, 200])
@pytest.mark.parametrize("delay", [5, 50, 1000])
@pytest.mark.parametrize(("lost", "what_if"), LOSSES)
def test_late_labels_meet_a_prediction_of_about_their_age(lost, what_if, delay, values):
    matches = Caller().play(4 * delay + int(600 / (1 - lost)), values, delay, lost, what_if)
    errors = np.abs(matches.age - delay)[-300:]
    if values > 1:
        assert errors.mean() < 1
    else:  # only the first wait tells the delay, and a short one looks like lost labels
        assert errors.max() <= 24 / (1 - lost)


@pytest.mark.parametrize("values", [2, 20, 200])
@pytest.mark.parametrize("lost", [0, 0.5, 0.9])
@pytest.mark.parametrize("delay", [5, 50, 1000])
def test_labels_out_of_order_meet_a_prediction_of_about_their_age(delay, lost, values):
    matches = Caller().play(15_000, values, up_to(2 * delay), lost, in_order=False)
    assert abs(matches.age[-500:].mean() - delay) < 0.6 * delay + 12 / (1 - lost)


@pytest.mark.parametrize("values", [2, 20, 200])
def test_a_stream_may_change_its_habits(values):
    habits = {
        "plain": {},
        "prompt": {"lost": 0.5, "what_if": "after"},
        "late": {"delay": 300, "lost": 0.5},
        "in order": {"delay": up_to(100)},
        "batches": {"delay": batches(250)},
    }
    caller = Caller()
    for seed, name in enumerate(itertools.chain(*itertools.combinations(habits, 2))):
        matches = caller.play(2000, values, seed=seed, **habits[name])
        if name == "prompt":
            assert matches.is_fresh[-500:].all(), seed
        else:
            assert (matches.age == matches.true_age)[-400:].mean() > 0.99, (seed, name)


def test_constant_features_may_change_their_habits():
    caller = Caller()
    assert caller.play(1000, 1, 100).is_exact.all()
    assert caller.play(1000, 1).is_exact.all()
    assert caller.play(1000, 1, lost=0.5).is_fresh[130:].all()
    assert caller.play(1000, 1, batches(100)).is_exact[100:].all()


@pytest.mark.parametrize("values", [1, 20])
def test_rare_losses_do_not_add_up(values):
    assert Caller().play(10_000, values, lost=0.01).age[-3000:].mean() < 3


def test_batches_that_lose_labels_stay_within_their_batch():
    assert Caller().play(20_000, 20, batches(500), lost=0.5).age[-2000:].max() < 1000


def test_a_prediction_that_never_gets_its_label_does_not_end_the_inline_path():
    caller = Caller()
    trial = caller.predict({"trial": 1})
    caller.play(100, 20)
    assert caller.matcher.only is None
    assert caller.learn({"trial": 1}) == trial


@pytest.mark.parametrize("forms", list(itertools.permutations([POINT, ANSWER, LEVELS])))
def test_several_forms_are_one_prediction_and_the_answer_is_kept(forms):
    caller = Caller()
    tickets = {form: caller.predict({}, form=form) for form in forms}
    assert sorted(caller.withdrawn) == sorted((tickets[f], False) for f in (POINT, LEVELS))
    again = caller.predict({}, form=POINT)
    assert [caller.learn({}) for _ in range(3)] == [tickets[ANSWER], again, None]


def test_groups_stay_apart_and_no_group_means_the_next_in_order():
    caller = Caller()
    a, b, c = caller.predict({}, "A", POINT), caller.predict({}, "B"), caller.predict({}, "C")
    assert [caller.learn({}, group) for group in (None, "D", "C", "B")] == [a, None, c, b]


def test_a_find_that_is_not_settled_uses_nothing_up():
    caller = Caller()
    caller.play(500, 2, lost=0.5)
    *_, newest = (caller.predict({"a": 1}) for _ in range(3))
    caller.withdrawn.clear()
    assert {caller.matcher.find({"a": 1}, None) for _ in range(200)} == {newest}
    assert not caller.withdrawn
    assert caller.learn({"a": 1}) == newest
    assert caller.withdrawn[-2:] == [(newest - 2, True), (newest - 1, True)]


def test_tickets_that_the_engine_dropped_are_skipped():
    caller = Caller()
    first, second, other = caller.predict({}), caller.predict({}), caller.predict({"a": 1})
    del caller.held[first], caller.held[other]
    assert [caller.learn({}), caller.learn({"a": 1})] == [second, None]
    assert (len(caller.matcher), caller.withdrawn) == (0, [])


def test_the_oldest_make_room():
    caller = Caller(limit=3)
    for value in range(5):
        caller.predict({"a": value})
    assert caller.withdrawn == [(0, True), (1, True)]
    assert [caller.learn({"a": value}) for value in range(5)] == [None, None, 2, 3, 4]


def test_a_pickle_carries_on_alike():
    plain, pickled = Caller(), Caller()
    for seed in range(3):
        first, second = (each.play(300, 20, 5, 0.5, seed=seed) for each in (plain, pickled))
        np.testing.assert_array_equal(first.age, second.age)
        pickled.matcher.bind(lambda ticket, expired: None, lambda ticket: False)  # unpicklable
        pickled.matcher = pickle.loads(pickle.dumps(pickled.matcher))
        pickled.matcher.bind(pickled.withdraw, pickled.held.__contains__)


def test_a_waiting_prediction_is_small_whatever_its_features():
    matcher, limit = Matcher(20_000, lambda ticket, expired: None, bool), 20_000
    tracemalloc.start()
    for ticket in range(3 * limit):
        matcher.add({"a": ticket, "text": str(ticket) * 200}, None, ticket, ANSWER)
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(matcher) == limit
    assert size < 250 * limit


def test_one_forgotten_prediction_does_not_make_memory_grow():
    caller, sizes = Caller(limit=100), []
    caller.predict({"trial": 1})
    for _ in range(3):
        caller.play(25_000, 20, 5)
        sizes.append(len(pickle.dumps(caller.matcher)))
    assert max(sizes) < 500_000


@pytest.mark.parametrize("delay", [0, 2, 20])
def test_behind_a_scaler_late_labels_warn_once_and_prompt_ones_do_not_pile_up(delay, caplog):
    caller = Caller()
    for step in range(1000):
        caller.predict({"a": step})
        if step >= delay:
            assert caller.learn({"a": step - delay + 0.5}) is None
    assert ["wrap the whole pipeline" in line for line in caplog.messages] == [True] * (delay > 0)
    assert delay or len(caller.held) <= 100


@pytest.mark.parametrize("values", [20, UNIQUE])
@pytest.mark.parametrize("delay", [0, 30, 300])
def test_training_first_and_losing_labels_give_no_warning(delay, values, caplog):
    caller = Caller()
    caller.predict({"trial": 1})
    for step in range(400):
        caller.learn({"old": step})
    caller.play(3000, values, delay, lost=0.8)
    assert not caplog.messages
