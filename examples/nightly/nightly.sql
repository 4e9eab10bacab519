-- Books a day's payments from the finance export against the shop's invoices, and hands back a spreadsheet.
-- Running it again for the same day changes nothing, and a corrected export replaces that day's rows.
--
-- With $SHOP as a PostgreSQL URL, or as sqlite:shop.db after `touch shop.db`, run these in this folder:
--
--   dalang sql -q setup.sql -a shop=$SHOP
--   dalang sql -q nightly.sql -a shop=$SHOP --param day=2025-03-14 --timeout 10min --stats stats.json

-- The export is Windows-1252, with semicolons, decimal commas, a title and a total. The reader finds those by itself.
CREATE VIEW payments (reference, invoice, payer, booked, amount) AS
FROM read_csv(
    'exports/payments-' || $day || '.csv',
    types = {'Invoice': 'VARCHAR', 'Booked': 'DATE', 'Amount': 'DECIMAL(12,2)'},
    dateformat = '%d.%m.%Y',
    rejects = 'rejects-' || $day || '.csv',
    max_rejects = 2
);

ASSERT EXISTS (FROM payments), 'the export of ' || $day || ' is empty';
ASSERT NOT EXISTS (FROM payments WHERE booked IS DISTINCT FROM $day), 'the export has payments of another day';
ASSERT NOT EXISTS (FROM payments ANTI JOIN shop.invoices ON invoice = number), 'payments name unknown invoices';

BEGIN;

CREATE TABLE IF NOT EXISTS shop.receipts (
    reference VARCHAR PRIMARY KEY,
    booked DATE NOT NULL,
    invoice VARCHAR NOT NULL,
    customer VARCHAR NOT NULL,
    amount DECIMAL(12, 2) NOT NULL
);

DELETE FROM shop.receipts WHERE booked = $day AND reference NOT IN (SELECT reference FROM payments);

INSERT OR REPLACE INTO shop.receipts BY NAME
SELECT reference, booked, invoice, customers.name AS customer, amount
FROM payments
JOIN shop.invoices ON invoice = number
JOIN shop.customers ON customers.id = customer_id;

CREATE VIEW balances AS
SELECT invoice, customer, total, sum(amount) AS paid, total - sum(amount) AS open
FROM shop.receipts
JOIN shop.invoices ON invoice = number
GROUP BY invoice, customer, total;

-- This sees the new rows. If it fails, none of them is committed.
ASSERT NOT EXISTS (FROM balances WHERE open < 0), 'invoices are overpaid';

COMMIT;

COPY (FROM balances ORDER BY invoice) TO 'balances-' || $day || '.xlsx' (SHEET 'Balances');
