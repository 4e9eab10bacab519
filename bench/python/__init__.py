"""The Python package beside the command, connector-x, ADBC and PySpark, and the speed of its workers."""
