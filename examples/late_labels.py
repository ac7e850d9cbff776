"""Labels that come late and out of order, in two regions, one of which changes halfway."""

import random

import stream_conformal as sc

rng = random.Random(0)
engine = sc.Engine(alpha=0.1, on_alarm="trim")
in_transit = []

for parcel in range(20_000):
    region = rng.choice(["north", "south"])
    hours = rng.uniform(20, 60)
    interval = engine.predict(hours, id=parcel, group=region)

    spread = 6 if region == "south" and parcel > 10_000 else 2
    in_transit.append((parcel, rng.gauss(hours, spread)))
    if len(in_transit) > 100:
        engine.observe(*in_transit.pop(rng.randrange(100)))

print(f"The last parcel, predicted at {hours:.1f} hours, got {interval}.\n")
for status in engine.statuses():
    print(status, *status.alarms, "", sep="\n")
