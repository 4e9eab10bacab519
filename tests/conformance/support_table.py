"""The tables of docs/support.md: what each case shows, set against each platform's gaps."""

from collections import defaultdict

# Sections that a case file names, in the page's order. Any other comes after them.
_SECTIONS = [
    "Queries",
    "Joins",
    "Subqueries",
    "Grouping",
    "Windows",
    "Conditions",
    "Numbers",
    "Text and blobs",
    "Dates and times",
    "Casts",
    "Aggregate functions",
    "Window functions",
]


def support_tables(cases, platforms):
    """Markdown with a table for each section. Features that fare alike on every platform share a row."""
    sections = {section: defaultdict(list) for section in _SECTIONS}
    for case in cases:
        for feature in case.shows:
            sections.setdefault(case.section, defaultdict(list))[feature].append(case)

    lines = []
    for section, features in sections.items():
        rows = defaultdict(list)
        for feature in sorted(features, key=str.lower):
            rows[tuple(_verdict(platform, features[feature]) for platform in platforms)].append(_label(feature))
        lines += [f"## {section}", "", _row("", *(f"`{platform.kind}`" for platform in platforms))]
        lines.append("|---" * (len(platforms) + 1) + "|")
        for verdicts in sorted(rows, key=lambda verdicts: -verdicts.count("yes")):
            lines.append(_row(", ".join(rows[verdicts]), *verdicts))
        lines.append("")
    return "\n".join(lines)


def _verdict(platform, cases):
    reasons = [platform.gap_reason(case.name) for case in cases]
    if not any(reasons):
        return "yes"
    return f"{'no' if all(reasons) else 'partly'}: {'; '.join(dict.fromkeys(filter(None, reasons)))}"


def _label(feature):
    """SQL is set as code, and a description is not."""
    return feature if " " in feature and not feature.isupper() else f"`{feature}`"


def _row(*cells):
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
