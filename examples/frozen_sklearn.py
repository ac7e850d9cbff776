"""Calibrate a frozen model on a held-out set and answer a test set, here and with MAPIE."""

import numpy as np
from mapie.regression import SplitConformalRegressor
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge

import stream_conformal as sc

X, y = make_friedman1(n_samples=6000, noise=1.0, random_state=0)
train, held_out, test = np.split(np.arange(6000), [2000, 4000])
model = Ridge().fit(X[train], y[train])

# stream_conformal takes the predictions, so the model may be anything.
engine = sc.Engine(alpha=0.1, window=sc.Expanding())
engine.process({"y_pred": model.predict(X[held_out]), "y": y[held_out]})
answers = engine.process({"y_pred": model.predict(X[test])})
lower, upper = answers["lower"].to_numpy(), answers["upper"].to_numpy()

# MAPIE takes the model.
mapie = SplitConformalRegressor(model, confidence_level=0.9, prefit=True)
mapie.conformalize(X[held_out], y[held_out])
_, bands = mapie.predict_interval(X[test])

print(f"coverage {np.mean((lower <= y[test]) & (y[test] <= upper)):.1%} on {len(test):,} new cases")
print(f"the two differ by at most {np.abs(np.c_[lower, upper] - bands[:, :, 0]).max():.2g}")
