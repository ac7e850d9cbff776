"""Label sets for image segments, with each of the seven classes covered in its own right."""

from river import datasets, linear_model, preprocessing

from stream_conformal.river import ConformalClassifier

model = ConformalClassifier(
    preprocessing.StandardScaler() | linear_model.SoftmaxRegression(),
    alpha=0.1,
    window=100,
    class_conditional=True,
)
classes = set()
for x, y in datasets.ImageSegments():
    labels = model.predict_set_one(x)
    model.learn_one(x, y)
    classes.add(y)

print(f"The last segment, of {y}, got {labels}.\n")
for label in sorted(classes):
    status = model.engine.status(label=label)
    print(f"{label:10} Coverage: {status.coverage:.1%} with sets of {status.width:.2f} labels")
