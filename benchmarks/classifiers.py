"""Set sizes, decisions, calibration and speed. Usage: FOLDER [SECTION...]

FOLDER has clf_elec.parquet, clf_segments.parquet and real/nba_games.csv. The other logs are made
here, from the data sets of river and scikit-learn.
"""

import functools
import itertools
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from mapie.classification import SplitConformalClassifier
from river import datasets, naive_bayes, tree
from sklearn import datasets as tables
from sklearn import ensemble, isotonic, linear_model

import stream_conformal as sc
from benchmarks import streams
from benchmarks.peers import Given
from benchmarks.timing import race, report

MAX_ERRORS = {
    "elec": (0.05, 0.1),
    "segments": (0.02, 0.1),
    "nba": (0.2, 0.25, 0.3),
    "bananas, tree": (0.2, 0.3),
    "agrawal, bayes": (0.02, 0.05),
    "digits, forest": (0.02, 0.05),
    "32 classes": (0.05, 0.1),
}
LATE = 100  # rows


def read(path):
    table = pq.read_table(path)
    names = [name for name in table.column_names if name.startswith("p_")]
    labels = [names.index(f"p_{y}") for y in table["y"].to_pylist()]
    return np.column_stack([table[name].to_numpy() for name in names]), np.array(labels)


def online(model, stream):
    rows, labels = [], []
    for x, y in stream:
        rows.append(model.predict_proba_one(x))
        labels.append(int(y))
        model.learn_one(x, y)
    return np.array([[row.get(0, 0), row.get(1, 0)] for row in rows[100:]]), np.array(labels[100:])


def frozen(model, cases, y, trained):
    cases, y = (each[np.random.default_rng(0).permutation(len(y))] for each in (cases, y))
    return model.fit(cases[:trained], y[:trained]).predict_proba(cases[trained:]), y[trained:]


@functools.cache
def logs(folder):
    """Return each log's probabilities and labels."""
    games = pyarrow.csv.read_csv(folder / "real" / "nba_games.csv")
    wins = games["prob1"].to_numpy()
    many = tables.make_classification(
        14_000,
        30,
        n_informative=20,
        n_classes=32,
        n_clusters_per_class=1,
        class_sep=2,
        random_state=1,
    )
    forest = ensemble.RandomForestClassifier(30, random_state=0)
    return {
        "elec": read(folder / "clf_elec.parquet"),
        "segments": read(folder / "clf_segments.parquet"),
        "nba": (np.c_[1 - wins, wins], games["prob1_outcome"].to_numpy()),
        "bananas, tree": online(tree.HoeffdingTreeClassifier(grace_period=50), datasets.Bananas()),
        "agrawal, bayes": online(
            naive_bayes.GaussianNB(), datasets.synth.Agrawal(seed=1).take(10_000)
        ),
        "digits, forest": frozen(forest, *tables.load_digits(return_X_y=True), 150),
        "32 classes": frozen(linear_model.LogisticRegression(max_iter=300), *many, 4000),
    }


def run(probabilities, labels, late, /, **options):
    log, rows = streams.classifier_log(probabilities, labels), np.arange(len(labels))
    if late:
        log = log.append_column("time", [rows]).append_column("label_time", [rows + late])
    return sc.Engine(score="lac", monitor=False, **options).process(log, strict=True)


def set_sizes(folder, calibrated=1000):
    """Both sets at MAPIE's coverage, since a window's luck would otherwise hide the difference."""
    chosen = {name: logs(folder)[name] for name in ("segments", "digits, forest", "32 classes")}
    chosen["10 classes, exact"] = streams.class_probabilities(20_000)
    for (name, (probabilities, labels)), score in itertools.product(
        chosen.items(), ("aps", "raps")
    ):
        rows, theirs, ours = np.arange(len(labels) - calibrated), [], []
        for seed in range(5):
            order = np.random.default_rng(seed).permutation(len(labels))
            cases, y = probabilities[order], labels[order]
            peer = SplitConformalClassifier(Given().fit(cases, y), 0.9, score, random_state=seed)
            peer.conformalize(cases[:calibrated], y[:calibrated])
            last = {"include_last_label": "randomized"}
            sets = peer.predict_set(cases[calibrated:], conformity_score_params=last)[1][..., 0]
            theirs.append((sets[rows, y[calibrated:]].mean(), sets.sum(axis=1).mean()))
            curve = []
            for alpha in np.arange(0.16, 0.005, -0.01):
                engine = sc.Engine(alpha=alpha, score=score, window=sc.Fixed(calibrated), seed=seed)
                answers = engine.process({"y_pred": cases, "y": y}).slice(calibrated)
                sizes = pa.compute.list_value_length(answers["labels"])
                curve.append((np.mean(answers["covered"]), np.mean(sizes)))
            ours.append(np.interp(theirs[-1][0], *zip(*curve, strict=True)))
        (coverage, size), own = np.mean(theirs, axis=0), np.mean(ours)
        yield name, score, f"{coverage:.1%}", f"{size:.2f}", f"{own:.2f}", f"{own / size:.3f}"


def best_share(probabilities, labels, max_error):
    """Return the share that the best fixed threshold on the top probability decides."""
    order = np.argsort(-probabilities.max(axis=1))
    tops, wrong = probabilities.max(axis=1)[order], (probabilities.argmax(axis=1) != labels)[order]
    counts = np.arange(1, len(labels) + 1)
    fits = (wrong.cumsum() <= max_error * counts) & np.append(tops[1:] != tops[:-1], True)
    return counts[fits].max(initial=0) / len(labels)


def decisions(folder):
    for name, (probabilities, labels) in logs(folder).items():
        for max_error in MAX_ERRORS[name]:
            best, figures = best_share(probabilities, labels, max_error), []
            for late in (0, LATE):
                chosen = run(probabilities, labels, late, max_error=max_error)[
                    "decision"
                ].to_numpy()
                decided = chosen == chosen
                error, share = (chosen != labels)[decided].mean(), decided.mean()
                figures += [f"{error:.1%}", f"{share:.1%}", f"{share / best:.2f}"]
            yield name, max_error, *figures


def distortions(probabilities):
    tilt = np.exp(np.linspace(-1, 1, probabilities.shape[1]))
    for values in (probabilities**3, probabilities**0.4, probabilities * tilt):
        yield values / values.sum(axis=1, keepdims=True)


def brier(probabilities, labels):
    return ((probabilities - np.eye(probabilities.shape[1])[labels]) ** 2).sum(axis=1).mean()


def our_brier(probabilities, labels, late=0):
    answers = run(probabilities, labels, late, probabilities=True)
    columns = [answers[f"calibrated_p_{label}"] for label in range(probabilities.shape[1])]
    return brier(np.column_stack(columns), labels)


def isotonic_brier(probabilities, labels):
    """Fit each class on the whole log, and judge it on that same log."""
    fits = [
        isotonic.IsotonicRegression().fit_transform(column.round(14), labels == label) + 1e-12
        for label, column in enumerate(probabilities.T)
    ]
    return brier(np.transpose(fits / np.sum(fits, axis=0)), labels)


def calibration(folder):
    exact = {"10 classes, exact": streams.class_probabilities(5000)}
    for name, (probabilities, labels) in (logs(folder) | exact).items():
        own = brier(probabilities, labels)
        ratios = [our_brier(probabilities, labels, late) / own for late in (0, LATE)]
        ratios += [
            our_brier(p, labels) / isotonic_brier(p, labels) for p in distortions(probabilities)
        ]
        yield name, *(f"{ratio:.3f}" for ratio in ratios)


OPTIONS = {
    "lac": {},
    "aps": {"score": "aps"},
    "raps": {"score": "raps"},
    "lac, max_error": {"max_error": 0.2},
    "lac, probabilities": {"probabilities": True},
    "lac, class_alphas": {"class_alphas": {0: 0.02}},
}


def speed(folder, events=20_000, rows=100_000):
    probabilities, labels = streams.class_probabilities(rows)
    log = streams.classifier_log(probabilities, labels)
    mappings = [dict(enumerate(row)) for row in probabilities[:events].tolist()]
    cases = list(zip(mappings, labels.tolist(), strict=False))
    numbers = [(0.0, y) for y in streams.errors("steady", events).tolist()]

    def steps(engine, cases):
        for y_pred, y in cases:
            engine.step(y_pred, y)

    def by_id(engine):
        for id, (y_pred, y) in enumerate(cases):
            engine.predict(y_pred, id=id)
            engine.observe(id, y)

    for name, options in OPTIONS.items():
        new = functools.partial(sc.Engine, **{"score": "lac", **options})
        jobs = {
            "plain": lambda: functools.partial(steps, sc.Engine(), numbers),
            "step": lambda new=new: functools.partial(steps, new(), cases),
            "by id": lambda new=new: functools.partial(by_id, new()),
            "row": lambda new=new: functools.partial(new().process, log),
        }
        plain, step, pair, row = race(jobs).values()
        each = f"{1e6 * step / events:.1f}", f"{step / plain:.1f}", f"{1e6 * pair / events:.1f}"
        yield name, *each, f"{1e9 * row / rows:,.0f}"


SECTIONS = {
    "sizes": (["log", "score", "coverage", "MAPIE's size", "ours", "ratio"], set_sizes),
    "decisions": (
        [
            "log",
            "max_error",
            "error",
            "decided",
            "of the best",
            "late: error",
            "decided",
            "of the best",
        ],
        decisions,
    ),
    "calibration": (["log", "as given", "late", "cubed", "to the 0.4", "tilted"], calibration),
    "speed": (["ten classes", "step, us", "in plain steps", "by id, us", "row, ns"], speed),
}

if __name__ == "__main__":
    report("Classifiers", SECTIONS, sys.argv[2:], Path(sys.argv[1]))
