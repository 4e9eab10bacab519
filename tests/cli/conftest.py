import pytest

from tests.support.command import attach


@pytest.fixture
def shop(lite, tmp_path):
    """Attaches `shop`, a SQLite file of customers, and `files`, a folder of their orders."""
    lite.execute(
        "CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, country TEXT)",
        "INSERT INTO customers VALUES (1, 'Ani', 'ID'), (2, 'Bo', 'SE'), (3, 'Cy', 'ID')",
    )
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "orders.csv").write_text("id,customer_id,amount\n1,1,10\n2,1,20\n3,2,5\n4,3,7\n")
    return attach(shop=lite.target, files="files")
