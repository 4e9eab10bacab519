"""However a table is spelled, it reads as the clean file does, or fails with the place and an option."""

import datetime
import gzip
import random
import re
from decimal import Decimal

from tests.cli.csv_support import save
from tests.support.runner import Runner

WORDS = ["Ann", "Zoë", "Smith, Jo", 'the "big" one', "a;b", "x|y", "two\nlines", "O'Neil", "€uro", "tab\tbed", "#1 fan"]
DATE_FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%B %-d, %Y"]
MARKS = [(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\u00a0")]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]


def make_table(rng):
    makers = {
        "name": lambda: rng.choice(WORDS),
        "zip": lambda: f"0{rng.randrange(10_000):04}",
        "count": lambda: rng.randrange(-5, 10 ** rng.randint(1, 7)),
        "amount": lambda: Decimal(rng.randrange(-(10**4), 10 ** rng.randint(2, 9))).scaleb(-2),
        "weight": lambda: Decimal(rng.randrange(10**3, 10**6)).scaleb(-3),
        "day": lambda: datetime.date(2024, 1, 1) + datetime.timedelta(rng.randrange(366)),
        "paid": lambda: rng.random() < 0.5,
    }
    names = rng.sample(sorted(makers), rng.randint(2, len(makers)))
    rows = [[makers[name]() for name in names] for _ in range(rng.choice([2, 3, 5, 30]))]
    for row in rows[2:]:
        if rng.random() < 0.2:
            row[rng.randrange(1, len(names))] = None
    return names, rows


class Spelling:
    """Without `rng`, it is that of the clean file."""

    def __init__(self, rng=None):
        def pick(choices):
            return rng.choice(choices) if rng else choices[0]

        self.pick = pick
        self.delimiter = pick(",;\t|")
        # Where nothing else shows it, 1.234 is a plain number unless semicolons part the values.
        self.mark, self.group = pick([marks for marks in MARKS if marks[1] != "." or self.delimiter == ";"])
        self.date_format = pick(DATE_FORMATS)
        self.quotes_all, self.pads, self.has_title, self.has_total, self.has_gaps, self.trails, self.brackets = (
            pick([False, False, True]) for _ in range(7)
        )

    def text(self, value):
        if isinstance(value, bool):
            return self.pick([str.lower, str.upper])(str(value))
        if isinstance(value, datetime.date):
            return value.strftime(self.date_format)
        if isinstance(value, int | Decimal):
            digits = f"{abs(value):,}".translate({ord(","): self.group, ord("."): self.mark})
            return digits if value >= 0 else f"({digits})" if self.brackets else f"-{digits}"
        return value or ""

    def line(self, values):
        cells = []
        for text in map(self.text, values):
            is_quoted = self.quotes_all or any(special in text for special in (self.delimiter, '"', "\n"))
            cell = '"' + text.replace('"', '""') + '"' if is_quoted else text
            cells.append(f" {cell}{self.pick(['', '  '])}" if self.pads else cell)
        return self.delimiter.join(cells + [""] * self.trails)

    def file(self, names, rows):
        blank = [None] * len(names)
        lines = [self.line(names), *map(self.line, rows)]
        sums = [
            sum(row[i] or 0 for row in rows) if name in ("count", "amount") else None for i, name in enumerate(names)
        ]
        if self.has_total and any(sums[1:]):
            lines.append(self.line(["Total", *sums[1:]]))
        if self.has_gaps:
            lines.insert(self.pick(range(1, len(lines) + 1)), self.pick(["", "  ", self.line(blank)]))
        if self.has_title:
            lines[:0] = [
                self.pick(["Monthly report", self.line(["Monthly report", *blank[1:]])]),
                *self.pick([[], [""]]),
            ]
        ends = self.pick([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
        text = "".join(line + self.pick(ends) for line in lines)
        content = self.pick([text, text.rstrip("\r\n")]).encode(self.pick(ENCODINGS))
        return self.pick([content, content, gzip.compress(content)])


def test_messy_files_read_as_the_clean_one(tmp_path, request):
    tables = 1000 if request.config.getoption("--full") else 100
    rng = random.Random(0)
    query = "SELECT *, typeof(COLUMNS(*)) FROM "
    refused = 0
    with Runner(tmp_path) as runner:
        for _ in range(tables):
            names, rows = make_table(rng)
            spelling = Spelling(rng)
            content = spelling.file(names, rows)
            save(tmp_path, Spelling().file(names, rows), "clean.csv")
            save(tmp_path, content, "messy.csv")
            clean, messy = (runner.sql(f"{query} '{name}.csv'") for name in ("clean", "messy"))
            assert (clean.columns[: len(names)], len(clean.rows)) == (names, len(rows))
            if messy.status != 0:
                assert re.search(
                    r"messy.csv: line \d+: .* may be .* (dateformat|decimal_separator) = ", messy.stderr
                ), content
                refused += 1
                options = f"dateformat = '{spelling.date_format}', decimal_separator = '{spelling.mark}'"
                messy = runner.sql(f"{query} read_csv('messy.csv', {options})")
            assert (messy.columns, messy.rows) == (clean.columns, clean.rows), content
    assert refused < tables / 5
