"""Event pipelines: JSON lines, Kafka and Spark. See docs/pipelines.md."""
