"""Fit, calibrate and predict: intervals around a frozen scikit-learn model, or any callable."""

import numpy as np
import pyarrow as pa
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge

import stream_conformal as sc

X, y = make_friedman1(n_samples=6000, noise=1.0, random_state=0)
train, calibration, test = np.split(np.arange(6000), [2000, 4000])

predict = Ridge().fit(X[train], y[train]).predict

engine = sc.Engine(alpha=0.1, window=sc.Fixed(2000))
engine.process(pa.table({"y_pred": predict(X[calibration]), "y": y[calibration]}))

print("one case:", engine.predict(predict(X[test[:1]])[0]))
answers = engine.process(pa.table({"y_pred": predict(X[test]), "y": y[test]}))
print(f"coverage {np.mean(answers['covered']):.1%} on {len(answers):,} new cases")
