-- The awkward data set: NULLs, duplicates, ties, mixed case, non-ASCII text, extreme numbers.
-- It holds only what every platform can store. NaN is not, so cases compute it (0.0 / 0).
-- A platform may read INTEGER as BIGINT: a case whose answer depends on the width casts first.

CREATE TABLE teams (id INTEGER, name VARCHAR, budget DECIMAL(12, 2), parent_id INTEGER);
INSERT INTO teams VALUES
    (1, 'core', 1000.50, NULL),
    (2, 'Core', 250.00, 1),
    (3, 'ops', NULL, 1),
    (4, 'Ünused', 0.00, 3),
    (NULL, 'ghost', -10.25, 2);

CREATE TABLE people (
    id INTEGER, name VARCHAR, team_id INTEGER, age INTEGER, pay DECIMAL(9, 2), score DOUBLE,
    active BOOLEAN, born DATE, seen TIMESTAMP
);
INSERT INTO people VALUES
    (1, 'ada', 1, 36, 100.10, 1.5, true, '1988-12-10', '2024-01-31 23:59:59.999999'),
    (2, 'Ada', 1, 36, 200.20, -2.5, false, '2000-02-29', '2024-02-29 00:00:00'),
    (3, 'bo', 2, NULL, 0.30, NULL, true, '1969-12-31', '1969-12-31 23:59:59.5'),
    (4, 'Cy', 2, 51, NULL, 0.5, NULL, NULL, '2024-03-10 02:30:00'),
    (5, 'émile', 3, 7, -50.05, 4.25, true, '2021-01-03', NULL),
    (6, NULL, NULL, 19, 100.10, 1.5, false, '1900-03-01', '2024-12-30 12:00:00.25'),
    (7, 'zed', 9, 64, 9999999.99, 100, true, '2024-01-31', '2000-01-01 00:00:00'),
    (8, '', 1, 0, 0.00, 0, false, '1999-12-31', '2024-02-29 00:00:00');

CREATE TABLE words (id INTEGER, w VARCHAR);
INSERT INTO words VALUES
    (1, 'apple'), (2, 'Apple'), (3, 'APPLE'), (4, 'apple '), (5, ' pear '), (6, ''), (7, NULL),
    (8, 'Ölmühle'), (9, 'straße'), (10, '日本語'), (11, '🙂 ok'), (12, '50%_off'),
    (13, 'back\slash'), (14, 'it''s "so", ok'), (15, 'two' || chr(10) || 'lines'), (16, '~tilde'),
    (17, 'apple'), (18, 'a*b?[c]'), (19, '10'), (20, '9');

CREATE TABLE nums (id INTEGER, a BIGINT, b BIGINT, x DOUBLE, d DECIMAL(12, 4));
INSERT INTO nums VALUES
    (1, 7, 2, 0.5, 0.1000), (2, -7, 2, 1.5, 0.2000), (3, 7, -2, 2.5, 2.5000),
    (4, 7, 0, -2.5, -2.5000), (5, 0, 0, 0, 0.0000), (6, NULL, 3, NULL, NULL),
    (7, 100, NULL, 0.1, 12345678.9999), (8, 40000, 60000, -1234.5678, -0.0005);

CREATE TABLE extremes (id INTEGER, v BIGINT, x DOUBLE);
INSERT INTO extremes VALUES
    (1, 9223372036854775807, 1.7976931348623157e308), (2, 9223372036854775806, 'inf'),
    (3, -9223372036854775808, '-inf'), (4, 9007199254740993, 1e-300), (5, 1, 1), (6, NULL, NULL);

-- `txt` is a number only where `kind` is 'number'.
CREATE TABLE entries (id INTEGER, kind VARCHAR, txt VARCHAR);
INSERT INTO entries VALUES
    (1, 'number', '12'), (2, 'number', '-3'), (3, 'word', 'twelve'), (4, 'word', ''),
    (5, 'number', NULL), (6, NULL, '1x'), (7, 'number', '400');

-- Enough rows to fill many small batches.
CREATE TABLE sales (
    id INTEGER, person_id INTEGER, item VARCHAR, qty INTEGER, price DECIMAL(7, 2), sold DATE
);
INSERT INTO sales
SELECT i, nullif(i * 7 % 6, 0), ['nut', 'Nut', 'bolt', 'écrou', NULL][i % 5 + 1],
       nullif(i * 5 % 11, 10), (i * 37 % 1000) * 0.01, DATE '2023-12-20' + (i * 3 % 80)::INTEGER
FROM range(1, 121) AS r(i);

CREATE TABLE vacant (id INTEGER, w VARCHAR);

-- Instants around the epoch, a leap day, the turn of an ISO year and a change of daylight saving time.
CREATE TABLE moments (id INTEGER, instant TIMESTAMPTZ, stamp TIMESTAMP, dt DATE, clock TIME, n INTEGER);
INSERT INTO moments VALUES
    (1, '2024-02-29 23:59:59.999999+00', '2024-01-31 12:30:45.123456', '2024-01-31', '23:59:59.999999', 1),
    (2, '1969-12-31 23:59:59.5+00', '1969-12-31 23:59:59.5', '1970-01-01', '00:00:00', -1),
    (3, '2024-03-10 02:30:00-08', '2021-01-03 00:00:00', '2020-12-31', '12:00:00.25', 13),
    (4, '2000-01-01 00:00:00+05:30', '2000-12-31 23:00:00', '2001-01-01', '06:07:08', 0),
    (5, '1900-03-01 01:02:03+00', '1899-12-31 01:02:03.004', '0987-06-05', '01:02:03.004', -400),
    (6, NULL, NULL, NULL, NULL, 2),
    (7, '2024-12-30 00:00:00+00', '2024-12-30 00:00:00', '2024-02-29', '18:45:00', NULL);

CREATE TABLE blobs (id INTEGER, bytes BLOB);
INSERT INTO blobs VALUES
    (1, 'abc'), (2, ''), (3, NULL), (4, '\x00\xFF\x00'), (5, '\x80'), (6, 'abc'), (7, 'ABC'), (8, '\x00');

-- Text that is nearly a number, a truth value or a date. Every row of the kind 'good' casts.
CREATE TABLE spellings (id INTEGER, kind VARCHAR, whole VARCHAR, fraction VARCHAR, truth VARCHAR, moment VARCHAR);
INSERT INTO spellings VALUES
    (1, 'good', '42', '1.25', 'true', '2024-02-29'), (2, 'good', ' -7 ', '-.5', 'F', '1969-12-31 23:59:59.5'),
    (3, 'good', '+3', '1e3', '1', '2024-1-5'), (4, 'good', '2.5', '2.345', 'no', '2024-03-10T02:30:00'),
    (5, 'good', NULL, NULL, NULL, NULL), (6, 'good', '1_000', ' 7. ', 'Y', '2000-01-01 00:00:00+05:30'),
    (7, 'odd', '0x1F', 'NaN', 'on', '2023-02-29'), (8, 'odd', '', 'inf', '', 'today'),
    (9, 'odd', '9223372036854775808', '1,5', 'tr', '01/02/2024'), (10, 'odd', '1e2', '1e400', '2', 'infinity');

CREATE TABLE oddities (
    "group" INTEGER, "Mixed Case" VARCHAR, "a""b" VARCHAR, "ü.{0}" INTEGER, "true" INTEGER, "false" INTEGER,
    c0 INTEGER, t1 INTEGER
);
INSERT INTO oddities VALUES (1, 'x', 'y', 2, 0, 1, 3, 4), (2, NULL, '"', 5, NULL, 7, 1, 2), (0, '', '', 6, 0, 1, -1, 9);
