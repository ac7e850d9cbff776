"""Spark Structured Streaming. It needs the `spark` extra. See docs/spark.md."""

from .pipeline.spark.query import calibrate

__all__ = ["calibrate"]
