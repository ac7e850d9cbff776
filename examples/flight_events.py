"""Write the flights sample as event lines: a prediction at departure and its label at landing.

python examples/flight_events.py | stream-conformal stream --state flights.state
"""

import json

from stream_conformal.sample import flights


def events() -> list[dict]:
    log = flights().to_pylist()
    predictions = [
        {"id": row["id"], "time": row["time"], "group": row["origin"], "y_pred": row["y_pred"]}
        for row in log
    ]
    labels = [
        {"id": row["id"], "time": row["label_time"], "y": row["y"]}
        for row in log
        if row["label_time"] is not None
    ]
    # The sort is stable, so a prediction never sees a label from its own minute.
    return sorted(predictions + labels, key=lambda event: event["time"])


if __name__ == "__main__":
    for event in events():
        print(json.dumps(event, default=str))
