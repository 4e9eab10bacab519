"""The programs that are timed. Each runs in a process of its own, and some on a Python that has only a peer."""
