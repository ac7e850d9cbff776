"""The compiled sort, blocks, index, chains and queue, against plain Python."""

import bisect
import math

import numpy as np
import pytest

from stream_conformal.jit import compiled, entry
from stream_conformal.jit.pointers import CHECKED, move, shifted
from stream_conformal.kernel import sorting
from stream_conformal.kernel.join import chains, entries, index, queue
from stream_conformal.kernel.join.entries import FREE, NONE, QUEUED, SPENT, WAITING
from stream_conformal.kernel.memory import core_at, floats, floats_of, lane_at
from stream_conformal.kernel.store import Store, contents, write_buffers
from stream_conformal.kernel.window import blocks


@entry("Tuple((f8, i8))(f8[::1], f8[::1], i8, f8)")
def select_sort_and_count(values, spare, place, value):
    chosen = sorting.select(floats_of(values), len(values), place, floats_of(spare))
    sorting.sort(floats_of(values), len(values), floats_of(spare))
    return chosen, sorting.count_below(floats_of(values), len(values), value)


@entry("void(f8[::1], f8[::1], f8[::1])")
def merge(left, right, target):
    sorting.merge(floats_of(left), len(left), floats_of(right), len(right), floats_of(target))


def numbers(rng, count):
    return rng.integers(rng.choice([1, 3, 10**6]), size=count).astype(float)


def test_sorting_selecting_and_counting():
    rng = np.random.default_rng(0)
    for count in [*range(1, 140), 1000, 1025]:
        drawn = numbers(rng, count)
        for values in drawn, np.sort(drawn), -np.sort(drawn), np.where(drawn, drawn, np.inf):
            expected, place = sorted(values), rng.integers(count)
            value = rng.choice(values) + rng.choice([-0.5, 0, 0.5])
            result = compiled(select_sort_and_count)(values, np.empty(count), place, value)
            assert result == (expected[place], bisect.bisect_left(expected, value))
            assert values.tolist() == expected


def test_merging():
    rng = np.random.default_rng(1)
    for sizes in np.ndindex(20, 20):
        left, right = (np.sort(numbers(rng, size)) for size in sizes)
        target = np.empty(sum(sizes))
        compiled(merge)(left, right, target)
        assert target.tolist() == sorted([*left, *right])


FILL, INSERT, REMOVE = range(3)


@entry("b1(i8, i8, f8[::1])")
def change_blocks(address, operation, values):
    tail = lane_at(core_at(address), 0).tails[0]
    if operation == INSERT:
        return blocks.insert(tail, values[0])
    if operation == FILL:
        blocks.fill(tail, floats_of(values), len(values))
    else:
        blocks.remove(tail, values[0])
    return True


@entry("Tuple((f8, i8))(i8, f8[::1], i8, f8)")
def read_blocks(address, target, place, value):
    tail = lane_at(core_at(address), 0).tails[0]
    blocks.copy_out(tail, floats_of(target))
    return blocks.at(tail, place), blocks.place_of(tail, value)


@pytest.mark.parametrize("distinct", [1, 5, 10**6])
def test_blocks(distinct):
    rng, store, model, most_blocks = np.random.default_rng(distinct), Store(), [], 0
    change, tail = compiled(change_blocks), store.lanes["tails"][0, 0]
    change(store.address, FILL, np.empty(0))
    for turn in range(6000):
        value = float(rng.integers(distinct))
        if len(model) < 2 or rng.random() < (0.85 if turn % 3000 < 1500 else 0.15):
            bisect.insort(model, value)
            if not change(store.address, INSERT, np.array([value])):
                change(store.address, FILL, np.array(model))
        else:  # often from one end, so that blocks empty
            gone = model.pop(rng.choice([0, rng.integers(len(model))]))
            change(store.address, REMOVE, np.array([gone]))
        held, place = np.empty(len(model)), rng.integers(len(model))
        result = compiled(read_blocks)(store.address, held, place, value)
        assert result == (model[place], bisect.bisect_left(model, value))
        assert held.tolist() == model
        _, starts, lengths = contents(tail["directory"]).view(np.int64).reshape(3, -1)
        assert len(set(starts.tolist())) == tail["room"]
        assert lengths[: tail["cursor"]].sum() == tail["before"]
        most_blocks = max(most_blocks, tail["blocks"])
    assert most_blocks >= 5


@entry("void(i8, i8, i8, i8, i8)")
def put(address, key, kind, link, content):
    index.put(core_at(address), key, kind, link, content)
    index.end_era_if_due(core_at(address))


@entry("void(i8, i8[::1], i8[:, ::1])")
def get(address, keys, found):
    for row in range(len(keys)):
        found[row, 0], found[row, 1], found[row, 2] = index.get(core_at(address), keys[row])


def new_store():
    store = Store()
    store.core["max_pending"] = 1
    return store


@pytest.mark.parametrize("crowded", [False, True])
def test_the_index(crowded):
    rng, store, model, era = np.random.default_rng(2), new_store(), {}, 0
    keys = rng.integers(-(2**63), 2**63, 600)
    if crowded:  # all start from the table's last cell, and wrap around
        keys[:200] = 2**63 - 1 - np.arange(200)
    kinds = [index.FORGOTTEN, index.OPEN, index.DORMANT, index.ANSWERED, index.EXPIRED]
    join, found = store.core["join"], np.empty((len(keys), 3), np.int64)
    for turn in range(1, 2000):
        key, cell = int(rng.choice(keys)), [rng.choice(kinds), *rng.integers(2**27, size=2)]
        join["closed"] = ends = turn % 300 == 0
        compiled(put)(store.address, key, *cell)
        model[key] = cell, era
        if ends:
            model = {k: (c, e) for k, (c, e) in model.items() if c[0] < index.ANSWERED or e == era}
            era += 1
        compiled(get)(store.address, keys, found)
        known = found[:, 0] != index.UNKNOWN
        assert dict(zip(keys[known].tolist(), found[known].tolist(), strict=True)) == {
            key: cell for key, (cell, _) in model.items() if cell[0] != index.FORGOTTEN
        }
        assert (
            known.sum() <= join["cells_used"] <= join["cells_allowed"] < join["cells"]["size"] / 2
        )


@entry("i8(i8, i8, i8, i8, f8)")
def add(address, key, lane, kind, due):
    """Add an entry to the queue if it has a time, and otherwise to its chain."""
    core = core_at(address)
    like = core.event.entry
    like.key, like.lane, like.serial = key, lane, core.join.serial
    core.join.serial += 1
    index.make_room(core, 2)
    slot = entries.add(core, like, kind)
    if due == due:
        queue.push(core, slot, due)
    else:
        chains.append(core, slot, chains.newest_of(core, key), 0)
    return slot


@entry("void(i8, i8, b1)")
def spend(address, slot, everywhere):
    core = core_at(address)
    key = entries.at(core, slot).key
    entries.mark(core, entries.at(core, slot), SPENT)
    if chains.drop_spent(core, key, everywhere):
        index.put(core, key, index.FORGOTTEN, 0, 0)


@entry("i8(i8, i8, i8[::1], i8[::1])")
def walk(address, key, slots, of_groups):
    core, count = core_at(address), 0
    newest = chains.newest_of(core, key)
    slot = chains.after(core, NONE, newest)
    while slot != NONE:
        slots[count] = slot
        count += 1
        slot = chains.after(core, slot, newest)
    for lane in range(len(of_groups)):
        of_groups[lane] = chains.entry_of_group(core, key, newest, lane)
    return count


def check_pool(store, kinds):
    """`kinds` has the kind of each slot that is in use."""
    pool, join = store.entries()[0], store.core["join"]
    assert pool["kind"].tolist() == [kinds.get(slot, FREE) for slot in range(len(pool))]
    assert join["counts"].tolist() == np.bincount(pool["kind"], minlength=9).tolist()
    assert store.lanes["pending"].sum() == sum(kind >= WAITING for kind in kinds.values())
    free, slot = [], join["free"]
    while slot != NONE and len(free) <= len(pool):
        free.append(slot)
        slot = pool["next"][slot]
    assert sorted(free) == np.flatnonzero(pool["kind"] == FREE).tolist()


def test_chains():
    rng, store = np.random.default_rng(3), new_store()
    store.add(np.arange(3))
    keys = rng.integers(-(2**63), 2**63, 60).tolist()
    model, kinds, waiting = {key: [] for key in keys}, {}, {}
    slots, of_groups = np.empty(1000, np.int64), np.empty(4, np.int64)
    for _ in range(2000):
        key, lane, everywhere = keys[rng.integers(60)], rng.integers(4), rng.random() < 0.3
        chain = model[key]
        if (key, lane) in waiting:
            kinds[slot := waiting.pop((key, lane))] = SPENT
            compiled(spend)(store.address, slot, everywhere)
            for slot in list(chain):
                if kinds[slot] == SPENT and (everywhere or slot == chain[0]):
                    chain.remove(slot)
                    del kinds[slot]
        else:
            slot = waiting[key, lane] = compiled(add)(store.address, key, lane, WAITING, math.nan)
            chain.append(slot)
            kinds[slot] = WAITING
        for each in key, keys[rng.integers(60)]:
            count = compiled(walk)(store.address, each, slots, of_groups)
            assert slots[:count].tolist() == model[each]
            assert of_groups.tolist() == [waiting.get((each, lane), NONE) for lane in range(4)]
        check_pool(store, kinds)


@entry("Tuple((f8, i8))(i8)")
def pop(address):
    core = core_at(address)
    return queue.next_due(core), queue.pop(core)


@entry("void(i8, i8)")
def free(address, slot):
    entries.free(core_at(address), slot)


@entry("void(i8, f8)")
def tidy(address, latest_expiry):
    queue.tidy(core_at(address), latest_expiry)


def test_the_queue():
    rng, store, model, kinds = np.random.default_rng(4), new_store(), [], {}
    for turn in range(3000):
        choice = rng.random()
        if not model or choice < (0.7 if turn % 1000 < 400 else 0.3):
            kind, due = rng.choice([WAITING, QUEUED]), float(rng.integers(40))
            kinds[slot := compiled(add)(store.address, 2, 0, kind, due)] = kind
            bisect.insort(model, (due, turn, slot))
        elif choice < 0.99:
            due, _, slot = model.pop(rng.integers(len(model)) if turn % 2 else 0)
            while turn % 2 == 0 and (found := compiled(pop)(store.address)) != (due, slot):
                assert found[1] == NONE
            compiled(free)(store.address, slot)
            del kinds[slot]
        else:
            compiled(tidy)(store.address, 30.0)
            model = sorted((d if kinds[s] == QUEUED else min(d, 30), t, s) for d, t, s in model)
            assert store.core["join"]["queued"] == len(model)
        heap = contents(store.core["join"]["heap"])[: queue.ITEM * store.core["join"]["queued"]]
        order = heap[:: queue.ITEM] * 10**6 + heap[1 :: queue.ITEM]
        assert (order[1:] >= order[(np.arange(1, len(order)) - 1) // 2]).all()
        check_pool(store, kinds)


WAYS = "read", "write", "shifted", "move", "array", "field", "lane", "entry"


@entry("f8(i8, i8, i8, f8[::1])")
def reach(address, way, place, values):
    """Use the item at `place` of something that has 16."""
    core = core_at(address)
    if way == 0:
        return floats_of(values)[place]
    if way == 1:
        floats(core.spare)[place] = 0.0
    elif way == 2:
        return shifted(floats_of(values), place)[0]
    elif way == 3:
        move(shifted(floats(core.spare), place), floats_of(values), 1)
    elif way == 4:
        return values[place if place >= 0 else place - 16]
    elif way == 5:
        return core.memo[place + len(core.memo) - 16 if place > 0 else place - len(core.memo)]
    elif way == 6:
        return lane_at(core, place).used_at
    else:
        return entries.at(core, place).first
    return 0.0


@pytest.mark.skipif(not CHECKED, reason="needs STREAM_CONFORMAL_CHECKED=1")
@pytest.mark.parametrize("way", range(len(WAYS)), ids=WAYS)
def test_an_access_out_of_bounds_is_an_error(way):
    store, values = new_store(), np.zeros(16)
    store.add(np.arange(15))
    store.make_entries(16)
    write_buffers(store.cores["spare"], np.array([16]), values)
    for place in 0, 15:
        compiled(reach)(store.address, way, place, values)
    for place in -1, 16:
        with pytest.raises(IndexError):
            compiled(reach)(store.address, way, place, values)
