"""The compiled steps of classifiers."""
