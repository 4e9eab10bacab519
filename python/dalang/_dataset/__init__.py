"""Datasets: Python objects that flow through the user's functions."""

from dalang._dataset.dataset import Dataset, collection, from_table, read_text
from dalang._dataset.elements import Broadcast, broadcast, broadcast_one
from dalang._dataset.sinks import ElementSink

__all__ = ["Broadcast", "Dataset", "ElementSink", "broadcast", "broadcast_one", "collection", "from_table", "read_text"]
