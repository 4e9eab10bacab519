-- A small stand-in for the production database that nightly.sql reads.

BEGIN;

CREATE OR REPLACE TABLE shop.customers (id INTEGER PRIMARY KEY, name VARCHAR NOT NULL) AS
VALUES (1, 'Müller & Söhne'), (2, 'Café Zoë'), (3, 'Nordlicht AB');

CREATE OR REPLACE TABLE shop.invoices (number VARCHAR PRIMARY KEY, customer_id INTEGER NOT NULL, total DECIMAL(12, 2)) AS
VALUES ('00417', 1, 1250.00), ('00418', 2, 89.90), ('00419', 3, 12000.00), ('00420', 1, 310.40);

COMMIT;
