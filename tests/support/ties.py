"""Answers to queries whose ORDER BY leaves ties, where several results are right."""

import re
from collections import Counter
from dataclasses import replace

from tests.support.answers import Answer, text_rows

_TAIL = re.compile(r"(\s+LIMIT\s+\d+)?\s*;?\s*\Z", re.IGNORECASE)


class TiedAnswer:
    """Tied rows may come in any order, and any of them may fill a LIMIT."""

    def __init__(self, connection, sql):
        self._connection = connection
        self._sql = sql
        self._answer = Answer.of(connection, sql)

    @property
    def rows(self):
        return self._answer.rows

    def check(self, result):
        try:
            self._answer.check(result)
        except AssertionError:
            if not self._answer.ordered or len(result.rows) != len(self.rows):
                raise
            replace(self._answer, rows=self._nearest(result.rows)).check(result)

    def _nearest(self, actual):
        """The right answer that has the given row at each position where that is allowed."""
        nearest = []
        for ties in self._groups_of_ties():
            for row in actual[len(nearest) : len(nearest) + len(ties)]:
                match = next((index for index, tie in enumerate(ties) if self._answer.close(row, tie)), 0)
                nearest.append(ties.pop(match))
            if len(nearest) == len(actual):
                break
        return nearest

    def _groups_of_ties(self):
        """Breaks ties in two opposite ways. A group ends where both have given the same rows so far."""
        forwards, backwards = self._ordered("ASC NULLS LAST"), self._ordered("DESC NULLS FIRST")
        group, balance = [], Counter()
        for one, other in zip(forwards, backwards, strict=True):
            group.append(one)
            balance[one] += 1
            balance[other] -= 1
            if not any(balance.values()):
                yield group
                group, balance = [], Counter()

    def _ordered(self, direction):
        keys = "".join(f", {position} {direction}" for position in range(1, len(self._answer.columns) + 1))
        return text_rows(self._connection.sql(_TAIL.sub("", self._sql, count=1) + keys))
