"""What notebooks and terminals show: previews, plans and progress bars."""

import io
import itertools
import re
import sys
import time
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest

import dalang
from dalang import _progress

MARKUP = "<script>alert('$x$ & \"y\"')</script>"
OUR_TAGS = {"div", "table", "thead", "tbody", "tr", "th", "td", "br", "small", "i", "pre", "details", "summary"}


class Page(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(shown._repr_html_())
        assert set(self.tags) <= OUR_TAGS

    def handle_starttag(self, tag, _):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_a_table_shows_names_types_and_values_as_text(ctx):
    table = ctx.sql("SELECT ? AS \"<b>\", NULL::INT AS n, 1.50 AS d, 'infinity'::DATE AS far", [MARKUP])
    assert Page(table).texts == [
        *("<b>", "VARCHAR", "n", "INTEGER", "d", "DECIMAL(3,2)", "far", "DATE"),
        *(MARKUP, "NULL", "1.50", "no Python value", "1 row, 4 columns"),
    ]


def test_a_preview_is_bounded_every_way(ctx):
    columns = ", ".join(f"range AS c{number}" for number in range(100))
    page = Page(ctx.sql(f"SELECT repeat('x', 10000) AS long, {columns} FROM range(1000000000000)"))
    assert (page.tags.count("td"), page.texts[-1]) == (400, "the first 10 rows, the first 40 columns")
    assert max(map(len, page.texts)) == 80
    assert Page(ctx.sql("FROM range(0)")).texts == ["range", "BIGINT", "0 rows, 1 column"]


def test_a_dataset_shows_its_objects(ctx):
    assert Page(ctx.collection(["<b>", ("a", None)])).texts == ["'<b>'", "('a', None)", "2 elements"]


@pytest.mark.parametrize("analyze", [False, True])
def test_a_plan_shows_its_stages_as_text(lite, analyze):
    lite.execute('CREATE TABLE "<b>" (s TEXT)', "INSERT INTO \"<b>\" VALUES ('a')")
    with dalang.Context({"db": lite.target}) as attached:
        plan = attached.sql('FROM db."<b>" WHERE s <> ?', [MARKUP]).explain(analyze=analyze)
    texts = Page(plan).texts
    assert "sqlite db" in texts
    assert ("Rows" in texts) == analyze
    assert texts[-1] == plan


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def quick_clock(monkeypatch):
    """Each look at it takes a second."""
    monkeypatch.setattr(_progress, "monotonic", itertools.count().__next__)
    monkeypatch.setenv("TERM", "xterm")


@pytest.mark.usefixtures("quick_clock")
@pytest.mark.parametrize(
    ("stream", "progress", "shows"),
    [(Terminal, None, True), (Terminal, False, False), (io.StringIO, None, False), (io.StringIO, True, True)],
)
def test_a_job_that_lasts_has_a_bar_where_it_is_wanted(monkeypatch, stream, progress, shows):
    monkeypatch.setattr(sys, "stderr", stream())
    with dalang.Context(progress=progress) as context:
        context.sql("SELECT 1").to_batch_callback(lambda _: time.sleep(0.4)).job().run()
    drawn = sys.stderr.getvalue()
    assert ("% 0:01" in drawn, bool(drawn)) == (shows, shows)
    assert not shows or drawn.split("\r")[-2].isspace()


def test_a_short_job_has_no_bar(monkeypatch, capsys):
    monkeypatch.setattr(_progress, "monotonic", lambda: 0)
    with _progress.watching(True) as bar:
        bar.update(0.5)
    assert capsys.readouterr().err == ""


@pytest.mark.usefixtures("quick_clock")
def test_only_one_job_draws_at_a_time(capsys):
    with _progress.watching(True) as second:
        with _progress.watching(True) as first:
            first.update(0.25)
            second.update(0.5)
        second.update(0.75)
    assert re.findall(r"\d+%", capsys.readouterr().err) == ["25%", "75%"]


@pytest.mark.usefixtures("quick_clock")
def test_a_notebook_gets_one_output_which_is_updated_and_then_emptied(monkeypatch):
    shown = []

    def display(content, **_):
        shown.append(("new", content["text/html"]))
        return SimpleNamespace(update=lambda content, **_: shown.append(("update", content["text/html"])))

    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None)))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    with _progress.watching(None) as bar:
        bar.update(0.25)
        bar.update(0.5)
    assert shown == [
        ("new", '<progress value="0.250"></progress>  25% 0:01'),
        ("update", '<progress value="0.500"></progress>  50% 0:02'),
        ("update", ""),
    ]
