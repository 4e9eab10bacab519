"""Spares PySpark's worker the 150 ms that it spends between two tasks. The process serves only dalang's session."""

import gc
import sys
from zipimport import zipimporter


def spare_upkeep() -> None:
    # Before a task, it has every importer read the index of its archive again. Spark's archives never change.
    for importer in list(sys.path_importer_cache.values()):
        if isinstance(importer, zipimporter):
            vars(importer)["invalidate_caches"] = _do_nothing
    # After a task, it collects garbage among all the objects of its modules.
    if gc.get_freeze_count() == 0:
        gc.freeze()


def _do_nothing() -> None:
    pass
