"""What the tests of CSV files share."""

# More than is surveyed before a job is planned.
BIG_BYTES = 9 << 20


def save(folder, content, name="t.csv"):
    file = folder / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())


def reader(dalang):
    """Gives a function that writes `t.csv` and queries it, through read_csv if there are options."""

    def read(content, options="", select="*", rest="", flags=()):
        save(dalang.folder, content)
        table = f"read_csv('t.csv', {options})" if options else "'t.csv'"
        return dalang.sql(f"SELECT {select} FROM {table} {rest}", *flags)

    return read


def many(line):
    """The line so many times that the file is only sampled, and that number."""
    count = BIG_BYTES // len(line) + 1
    return line * count, count


def remarked(result, *fragments):
    """Asserts that one of the notices has all the fragments."""
    notices = [line for line in result.stderr.splitlines() if line.startswith("info: ")]
    assert any(all(fragment in notice for fragment in fragments) for notice in notices), str(result)
    return result
