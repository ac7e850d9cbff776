"""Put intervals on flight predictions with Spark Structured Streaming.

    python examples/spark_flights.py FOLDER

It reads the Parquet files that appear in FOLDER/events (the sample, if there are none), writes
FOLDER/answers, and stops. Run it again and it takes only the files that are new.
"""

import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from stream_conformal.sample import flights
from stream_conformal.spark import calibrate


def numbered_flights() -> pa.Table:
    table = flights()
    return table.append_column("serial", pa.array(range(len(table))))


def answer_new_files(spark: SparkSession, folder: Path) -> None:
    schema = spark.read.parquet(str(folder / "events")).schema
    files = spark.readStream.schema(schema).option("maxFilesPerTrigger", 3)
    events = files.parquet(str(folder / "events"))
    answers = calibrate(events, sequence="serial", group="carrier", buckets=4, alpha=0.1)
    output = answers.writeStream.option("checkpointLocation", str(folder / "checkpoint"))
    output.trigger(availableNow=True).start(str(folder / "answers"), "parquet").awaitTermination()


def main(folder: Path) -> None:
    if not (folder / "events").exists():
        (folder / "events").mkdir(parents=True)
        pq.write_table(numbered_flights(), folder / "events" / "sample.parquet")
    spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 4).getOrCreate()
    answer_new_files(spark, folder)
    spark.read.parquet(str(folder / "answers")).groupBy("covered").count().show()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
