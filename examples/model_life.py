"""A champion, and a challenger that is retrained each week and takes over when it is better.

Each role is a group. Both predict under the case's id, so one label answers the two of them.
"""

import datetime as dt

import numpy as np
from sklearn.linear_model import LinearRegression

import stream_conformal as sc

rng = np.random.default_rng(0)
START, CASES = dt.datetime(2025, 1, 6), 1008  # a case every ten minutes


def week_of_cases(week):
    """The world changes in the fourth week."""
    cases = rng.normal(size=(CASES, 2))
    return cases, cases @ ([3, 1] if week < 3 else [3, 4]) + rng.normal(size=CASES)


engine = sc.Engine()
cases, y = week_of_cases(-1)
models = {"champion": LinearRegression().fit(cases, y)}

for week in range(8):
    models["challenger"] = LinearRegression().fit(cases, y)
    engine.recalibrate("challenger")  # the old model's errors say nothing of the new one's
    cases, y = week_of_cases(week)
    predictions = {role: model.predict(cases) for role, model in models.items()}
    for case in range(CASES):
        time = START + dt.timedelta(weeks=week, minutes=10 * case)
        for role in models:
            engine.predict(predictions[role][case], id=(week, case), group=role, time=time)
        engine.observe((week, case), y[case], time=time)

    widths = {role: engine.predict(0.0, group=role).width for role in models}
    print(
        f"week {week + 1}:", ", ".join(f"{role} {width:.1f} wide" for role, width in widths.items())
    )
    if widths["challenger"] < 0.9 * widths["champion"]:
        print("  the challenger takes over")
        models["champion"] = models["challenger"]
        engine.recalibrate("champion")
    if engine.status().alerts and engine.settings.method.name == "split":
        print("  after an alert, the engine moves to adaptive and keeps its scores")
        engine.reconfigure(method="adaptive")

print(f"coverage {engine.status('champion').coverage:.1%} for the champion")
