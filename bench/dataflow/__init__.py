"""Word count, k-means and SGD as dataflows, beside hand-written oneTBB and Spark's local mode."""
