"""Word count, k-means and SGD as dataflows, beside hand-written oneTBB, Apache Wayang and Spark's local mode."""
