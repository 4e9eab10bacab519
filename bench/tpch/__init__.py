"""TPC-H spread over PostgreSQL, SQLite and Parquet. docs/benchmarks.md gives the method."""
