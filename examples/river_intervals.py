"""Intervals around a river pipeline that learns as it goes, with labels an hour late."""

import datetime as dt
import random

from river import compose, linear_model, metrics, preprocessing

from stream_conformal.river import ConformalRegressor, Coverage, Width, progressive_val_score


def deliveries(count):
    """Yield a delivery a minute. Long trips are harder to predict than short ones."""
    rng = random.Random(0)
    for minute in range(count):
        km = rng.expovariate(1 / 5)
        sent = dt.datetime(2025, 1, 1) + dt.timedelta(minutes=minute)
        yield {"sent": sent, "km": km}, rng.gauss(10 + 3 * km, 0.5 + 0.5 * km)


for method in ("split", "adaptive"):  # under the second, the distance shapes the interval
    pipeline = (
        compose.Select("km") | preprocessing.StandardScaler() | linear_model.LinearRegression()
    )
    model = ConformalRegressor(pipeline, alpha=0.1, method=method, context=["km"])
    metric = Coverage() + Width() + metrics.MAE()
    progressive_val_score(
        deliveries(5000), model, metric, moment="sent", delay=dt.timedelta(hours=1)
    )

    print(method, metric, sep="\n")
    for km in (1, 15):
        print(f"{km} km:", model.predict_one({"km": km}, with_interval=True))
    print()
