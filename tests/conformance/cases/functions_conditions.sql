-- Comparisons and conditional functions, over each type.
-- section: Conditions

-- case: compare-numbers
-- shows: =, <>, <, <=, >, >=
SELECT id, a = b, a <> d, d < x, a <= 7, x > b, d >= 0.2 FROM nums;

-- case: compare-text
-- shows: =, <>, <, <=, >, >=
SELECT id, w = 'apple', w <> 'APPLE', w < 'a', w <= 'apple', w > 'Ö', w >= '' FROM words;

-- case: compare-times
-- shows: =, <>, <, <=, >, >=
SELECT id, instant = stamp, dt <> stamp, clock < TIME '12:00:00.25',
    instant <= TIMESTAMPTZ '2000-01-01 00:00:00+05:30', stamp > dt, instant >= dt FROM moments;

-- case: compare-blobs
-- shows: =, <, >
SELECT id, bytes = 'abc'::BLOB, bytes < 'a'::BLOB, bytes > '\x00'::BLOB FROM blobs;

-- case: compare-intervals
-- shows: =, <
SELECT id, stamp - dt = INTERVAL 24 HOUR, stamp - dt < INTERVAL 1 MONTH FROM moments;

-- case: logic
-- shows: AND, OR, NOT
SELECT id, active AND age > 30, active OR age > 30, NOT active FROM people;

-- case: null-tests
-- shows: IS NULL, IS DISTINCT FROM
SELECT id, name IS NULL, pay IS NOT NULL, age IS DISTINCT FROM 36, team_id IS NOT DISTINCT FROM age FROM people;

-- case: truth-tests
-- shows: IS TRUE
SELECT id, active IS TRUE, active IS NOT TRUE, active IS FALSE, active IS NOT FALSE FROM people;

-- case: between
-- shows: BETWEEN
SELECT id, age BETWEEN 7 AND 36, name NOT BETWEEN 'a' AND 'c', born BETWEEN DATE '1969-12-31' AND seen FROM people;

-- case: in-list
-- shows: IN (list)
SELECT id, age IN (36, 0), name NOT IN ('ada', NULL), pay IN (100.1, 0), team_id IN (id, age) FROM people;

-- case: case
-- shows: CASE, if
SELECT id, CASE WHEN active THEN name ELSE 'none' END, CASE age WHEN 36 THEN score END, if(active, born, NULL)
FROM people;

-- case: coalesce
-- shows: coalesce, ifnull
SELECT id, coalesce(age, team_id), ifnull(name, '?'), coalesce(seen, born), coalesce(score, pay) FROM people;

-- case: nullif
-- shows: nullif
SELECT id, nullif(age, 36), nullif(name, 'ada'), nullif(pay, 0), nullif(score, 1.5) FROM people;

-- case: greatest-least-of-numbers
-- shows: greatest, least
SELECT id, greatest(a, b), least(d, a), greatest(x, a / b), least(x, a / b) FROM nums;

-- case: greatest-least-of-text
-- shows: greatest, least
SELECT id, greatest(w, 'Zebra'), least(w, 'apple', NULL) FROM words;

-- case: greatest-least-of-times
-- shows: greatest, least
SELECT id, greatest(dt, stamp), least(dt, DATE '2001-01-01'),
    greatest(instant, TIMESTAMPTZ '2000-01-01 00:00:00+00') FROM moments;

-- case: error-behind-case
-- shows: error
SELECT id, CASE WHEN age < 0 THEN error('not born yet') ELSE age END FROM people;

-- case: error
-- shows: error
-- error: too young: émile
SELECT id, CASE WHEN age = 7 THEN error('too young: ' || name) ELSE age END FROM people;
