"""How notebooks show tables, datasets and plans. All that comes from the user or the data is escaped."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from dalang._table import Table

if TYPE_CHECKING:
    from dalang._report import OperatorReport, Report
    from dalang._rows import Rows

_MOST_ROWS = 10
_MOST_COLUMNS = 40
_MOST_CHARACTERS = 80
_TEXT = "text-align:left;white-space:pre-wrap"
_FAINT = "opacity:0.6;font-weight:normal"


def rows_html(rows: Rows) -> str:
    """The first rows, for which it runs a job."""
    from dalang._dataset import Dataset

    if isinstance(rows, Dataset):
        elements = rows.limit(_MOST_ROWS + 1).collect()
        short = reprlib.Repr(maxstring=_MOST_CHARACTERS, maxother=_MOST_CHARACTERS)
        body = [[_text_cell(short.repr(element))] for element in elements[:_MOST_ROWS]]
        return _frame(_table([], body) + _note(_how_many(len(elements), "element")))

    table = Table(rows._context, rows._flow)
    result = table.limit(_MOST_ROWS + 1)._result()
    fields, found = result.fields[:_MOST_COLUMNS], result.to_arrow()
    head = [f"{_short(name)}<br><small style='{_FAINT}'>{_short(kind)}</small>" for name, kind in fields]
    body = list(map(list, zip(*(_cells(found, position) for position in range(len(fields))), strict=True)))
    columns = _how_many(found.num_columns, "column", _MOST_COLUMNS)
    return _frame(_table(head, body) + _note(f"{_how_many(len(found), 'row')}, {columns}"))


def plan_html(text: str, report: Report) -> str:
    """A row for each stage, and the whole explanation folded under them."""
    whole = f"<pre>{escape(text)}</pre>"
    if not report.stages:
        return _frame(whole)
    has_run = report.status != "planned"
    head = ["Stage", "Runs on", "Operators", "Takes", "Estimated rows", *(["Rows", "ms"] if has_run else [])]
    body = []
    for number, stage in enumerate(report.stages):
        place = stage.platform if stage.source in ("", stage.platform) else f"{stage.platform} {stage.source}"
        inputs = (f"stage {t.from_stage} as {t.channel}" for t in report.transfers if t.to_stage == number)
        texts = (place, "\n".join(_tree(stage.root)), "\n".join(inputs))
        figures = (stage.estimated_rows, *((stage.rows, stage.ms) if has_run else ()))
        cells = (f"<td style='{_TEXT}'>{escape(each)}</td>" for each in texts)
        body.append([f"<td>{number}</td>", *cells, *(f"<td>{figure:,.0f}</td>" for figure in figures)])
    return _frame(f"{_table(head, body)}<details><summary>The whole plan</summary>{whole}</details>")


def _tree(operator: OperatorReport, depth: int = 0) -> Iterable[str]:
    yield "  " * depth + _cut(f"{operator.name} {operator.detail}".rstrip())
    for below in operator.inputs:
        yield from _tree(below, depth + 1)


def _cells(table: Any, position: int) -> list[str]:
    from dalang_worker import values
    from dalang_worker.failure import Misfit

    cells = []
    for row in range(min(len(table), _MOST_ROWS)):
        try:
            (value,) = values.to_python(table.column(position).slice(row, 1), table.field(position))
        except Misfit:  # Such as an infinite date. It must not hide the other values.
            cells.append(f"<td style='{_FAINT}'><i>no Python value</i></td>")
        else:
            cells.append(f"<td style='{_FAINT}'><i>NULL</i></td>" if value is None else _value_cell(value))
    return cells


def _value_cell(value: object) -> str:
    if isinstance(value, str):
        return _text_cell(value)
    return f"<td>{_short(reprlib.repr(value) if isinstance(value, list | dict | bytes) else str(value))}</td>"


def _text_cell(text: str) -> str:
    return f"<td style='{_TEXT}'>{_short(text)}</td>"


def _cut(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: _MOST_CHARACTERS - 1]}…"


def _short(text: str) -> str:
    return escape(_cut(text))


def _how_many(count: int, noun: str, most: int = _MOST_ROWS) -> str:
    return f"the first {most} {noun}s" if count > most else f"{count} {noun}{'' if count == 1 else 's'}"


def _table(head: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    titles = "".join(f"<th>{title}</th>" for title in head)
    rows = "".join(f"<tr>{''.join(cells)}</tr>" for cells in body)
    return f"<table>{f'<thead><tr>{titles}</tr></thead>' if head else ''}<tbody>{rows}</tbody></table>"


def _note(text: str) -> str:
    return f"<small style='{_FAINT}'>{text}</small>"


def _frame(content: str) -> str:
    # Without these classes, a notebook typesets what stands between two dollar signs.
    return f"<div class='tex2jax_ignore mathjax_ignore' style='overflow-x:auto'>{content}</div>"
