"""The flag beside other detectors: false alarms, delays, diagnosis, recovery and harm."""

import warnings

import numpy as np
import pyarrow as pa

import stream_conformal as sc
from benchmarks.changes import CHANGES, STEADY
from benchmarks.detectors import PEERS
from benchmarks.timing import begin, table

ARL = 100_000
TRIALS, PEER_TRIALS = 1000, 12
PEER_SCORES = 20_000
HORIZON = 1500
"""A peer that has not found a change after this many scores has missed it."""


def false_alarms():
    for name, draw in STEADY.items():
        scores = draw(np.random.default_rng(0), 200 * ARL)
        ours = len(sc.Monitor(arl=ARL).extend(scores)) / 200
        theirs = (len([*peer(scores[:PEER_SCORES])]) * ARL / PEER_SCORES for peer in PEERS.values())
        yield name, f"{ours:.2f}", *(f"{rate:,.0f}" for rate in theirs)


def trial(change, quiet, length, seed):
    rng = np.random.default_rng([seed, quiet])
    errors = np.r_[change.before(rng, quiet), change.after(rng, length)]
    return errors if change.signed else np.abs(errors)


def our_alarms(change, quiet):
    """Return each trial's first alarm after the change, whether or not a false one came before."""
    alarms = []
    for seed in range(TRIALS):
        monitor = sc.Monitor(arl=ARL, seed=seed, signed=change.signed)
        raised = monitor.extend(trial(change, quiet, 15 * change.ceiling, seed))
        alarms.append(next((alarm for alarm in raised if alarm.index > quiet), None))
    return alarms


def spell(delays):
    found = [delay for delay in delays if delay is not None]
    missed = 1 - len(found) / len(delays)
    mean = f"{np.mean(found):,.0f}" if found else "-"
    return f"{mean} ({100 * missed:.3g}% missed)" if missed else mean


def peer_delay(peer, change, quiet, trials):
    runs = (peer(trial(change, quiet, HORIZON, seed)) for seed in range(trials))
    return spell([next((index - quiet for index in run if index > quiet), None) for run in runs])


def our_delays():
    for name, change in CHANGES.items():
        runs = {quiet: our_alarms(change, quiet) for quiet in (2000, 50_000)}
        delays = [spell([a and a.index - quiet for a in alarms]) for quiet, alarms in runs.items()]
        found = [(alarm, quiet) for quiet, alarms in runs.items() for alarm in alarms if alarm]
        named = np.mean([alarm.kind == change.kind for alarm, _ in found])
        error = np.median([abs(alarm.change_index - quiet) for alarm, quiet in found])
        yield name, change.ceiling, *delays, f"{named:.1%}", f"{error:.0f}"


def peer_delays():
    for name, change in CHANGES.items():
        yield name, *(peer_delay(peer, change, 2000, PEER_TRIALS) for peer in PEERS.values())
    late = (peer_delay(peer, CHANGES["x2"], 50_000, 2) for peer in PEERS.values())
    yield "x2 after 50,000", *late


def after_scaling(factor, length, **options):
    """Return the mean coverage after errors change, and the share of trials that signal harm."""
    coverages, harms = [], []
    for seed in range(TRIALS):
        errors = np.random.default_rng(seed).normal(size=3000 + length)
        errors[3000:] *= factor
        heard = []
        engine = sc.Engine(seed=seed, harm_callback=heard.append, **options)
        answers = engine.process(pa.table({"y_pred": 0 * errors, "y": errors}))
        coverages.append(answers["covered"].to_numpy()[3000:].mean())
        harms.append(bool(heard))
    return np.mean(coverages), np.mean(harms)


def consequences():
    for window in (sc.Sliding(1000), sc.Fixed(1000)):
        recoveries = ("flag", "trim", "reset")
        coverages = (after_scaling(2, 500, window=window, on_alarm=way)[0] for way in recoveries)
        harms = (after_scaling(factor, 1000, window=window)[1] for factor in (1.5, 1, 0.5))
        yield type(window).__name__, *(f"{c:.3f}" for c in coverages), *(f"{h:.1%}" for h in harms)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # KSWIN's, on ties
    begin("The flag")
    table(["false alarms per 100,000", "ours", *PEERS], false_alarms())
    table(
        ["mean delay", "ceiling", "after 2,000", "after 50,000", "kind right", "start off by"],
        our_delays(),
    )
    table(["mean delay after 2,000", *PEERS], peer_delays())
    table(
        ["window", "x2: flag", "trim", "reset", "harm at x1.5", "at x1", "at x0.5"], consequences()
    )
