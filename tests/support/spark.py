"""The Spark Connect server that the tests share."""

import tempfile
from pathlib import Path

import pytest

from tools.servers import facts_of
from tools.spark import spark_api


class Spark:
    """`url` is for `spark.remote`, and `ui` serves Spark's REST API. `folder` has its log, and `local`, its scratch."""

    def __init__(self, url):
        self._facts = facts_of(url)
        self.url = url
        self.ui = self._facts["ui"]
        self.folder = Path(self._facts["folder"])
        self.warehouse = self.folder / "warehouse"

    @property
    def hidden(self):
        """A folder that Spark cannot see into. Make a folder of your own in it, with `new_hidden_folder`."""
        if not self._facts["hides"]:
            pytest.skip("the kernel allows no private mounts, so nothing can be hidden from Spark")
        return self.folder / "hidden"

    def new_hidden_folder(self):
        return Path(tempfile.mkdtemp(dir=self.hidden))

    def seen_in_place_of(self, path):
        """Where to put the file that Spark is to find at a hidden path."""
        return self.folder / "behind_hidden" / path.relative_to(self.hidden)

    def api(self, path):
        """The answer of the REST API about the server's application, such as to `jobs` or `storage/rdd`."""
        return spark_api(self.ui, path)
