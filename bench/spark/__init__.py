"""dalang on Spark, beside PySpark on the same cluster."""
