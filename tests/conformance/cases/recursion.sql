-- Recursive CTEs are loops. A case that needs the whole query in DuckDB is in tests/cli/test_fallback.py.
-- section: Queries

-- case: count
WITH RECURSIVE r(n) AS (SELECT min(id) FROM teams UNION ALL SELECT n + 1 FROM r WHERE n < 12) FROM r;

-- case: hierarchy
WITH RECURSIVE tree AS (
    SELECT id, name AS path, 0 AS depth FROM teams WHERE parent_id IS NULL
    UNION ALL
    SELECT t.id, path || '/' || t.name, depth + 1 FROM teams t JOIN tree ON t.parent_id = tree.id)
FROM tree;

-- case: duplicates-stay
WITH RECURSIVE r(n) AS (SELECT team_id FROM people UNION ALL SELECT parent_id FROM r JOIN teams ON id = n) FROM r;

-- case: union-drops-duplicates-and-nulls-agree
WITH RECURSIVE r(n) AS (SELECT team_id FROM people UNION SELECT parent_id FROM r LEFT JOIN teams ON id = n) FROM r;

-- case: union-ends-a-cycle
WITH RECURSIVE r(n) AS (SELECT id FROM teams WHERE id = 1 UNION SELECT (n * 3) % 7 FROM r) FROM r;

-- case: union-compares-text-by-bytes
WITH RECURSIVE r(w) AS (
    SELECT w FROM words WHERE id = 1 UNION SELECT words.w FROM r, words WHERE length(words.w) = length(r.w))
FROM r;

-- case: union-compares-columns-that-are-not-read
WITH RECURSIVE r(a, b) AS (SELECT id, id - id FROM teams WHERE id = 1 UNION SELECT a, (b + 1) % 4 FROM r)
SELECT a FROM r;

-- case: no-column-is-read
WITH RECURSIVE r(n) AS (SELECT id FROM teams UNION ALL SELECT n + 1 FROM r WHERE n < 5) SELECT count(*) FROM r;

-- case: union-that-does-not-recurse
WITH RECURSIVE r(n) AS (SELECT id FROM teams UNION SELECT team_id FROM people) FROM r;

-- case: empty-base
WITH RECURSIVE r(n) AS (SELECT id FROM vacant UNION ALL SELECT n + 1 FROM r WHERE n < 5) FROM r;

-- case: term-that-is-never-true
WITH RECURSIVE r(n) AS (SELECT id FROM teams UNION ALL SELECT n + 1 FROM r WHERE false) FROM r;

-- case: term-is-cast-to-the-base
WITH RECURSIVE r(n, d) AS (
    SELECT id::SMALLINT, budget FROM teams WHERE id = 1 UNION ALL SELECT n + 1.6, d * 1.005 FROM r WHERE n < 9)
FROM r;

-- case: cast-to-the-base-overflows
-- error: range|overflow
WITH RECURSIVE r(n) AS (SELECT id::SMALLINT FROM teams WHERE id = 2 UNION ALL SELECT n::BIGINT * 100 FROM r) FROM r;

-- case: null-in-the-term
WITH RECURSIVE r(n, w) AS (SELECT id, w FROM words WHERE id = 1 UNION ALL SELECT n + 1, NULL FROM r WHERE n < 3) FROM r;

-- case: dates
WITH RECURSIVE days(d) AS (SELECT min(sold) FROM sales UNION ALL SELECT d + 7 FROM days WHERE d < DATE '2024-02-01')
SELECT d, count(id) FROM days LEFT JOIN sales ON sold = d GROUP BY d;

-- case: term-reads-itself-twice
-- shows: WITH RECURSIVE
WITH RECURSIVE r(a, b) AS (
    SELECT id, parent_id FROM teams UNION SELECT x.a, y.b FROM r x JOIN r y ON x.b = y.a)
FROM r;

-- case: read-twice
-- shows: WITH RECURSIVE
WITH RECURSIVE r(n) AS (SELECT min(id) FROM teams UNION ALL SELECT n + 1 FROM r WHERE n < 6)
SELECT a.n, b.n FROM r a JOIN r b ON a.n = b.n * 2;

-- case: filter-above-does-not-cut-the-recursion-short
WITH RECURSIVE r(n) AS (SELECT min(id) FROM teams UNION ALL SELECT n + 1 FROM r WHERE n < 9) FROM r WHERE n > 6;

-- case: aggregate-in-the-term
-- shows: WITH RECURSIVE
WITH RECURSIVE r(step, total) AS (
    SELECT 0, id FROM teams UNION ALL SELECT step + 1, sum(total) + step FROM r WHERE step < 4 GROUP BY step)
FROM r;

-- case: total-in-the-term
WITH RECURSIVE r(n) AS (SELECT min(id) FROM teams UNION ALL SELECT max(n) + 2 FROM r HAVING max(n) < 8) FROM r;

-- case: window-and-top-n-in-the-term
WITH RECURSIVE r(n, place) AS (
    SELECT id, 0::BIGINT FROM people
    UNION ALL
    FROM (SELECT n + 3, row_number() OVER (ORDER BY n) FROM r WHERE n < 12 ORDER BY n DESC LIMIT 2))
FROM r;

-- case: union-in-the-term
-- shows: WITH RECURSIVE
WITH RECURSIVE r(n) AS (
    SELECT id FROM teams WHERE id = 4
    UNION
    (SELECT parent_id FROM teams, r WHERE id = n UNION ALL SELECT id FROM teams, r WHERE parent_id = n))
FROM r;

-- case: variable-in-a-subquery
WITH RECURSIVE r(n) AS (
    SELECT id FROM teams WHERE id = 1 UNION ALL SELECT id FROM teams WHERE parent_id IN (FROM r))
FROM r;

-- case: variable-in-a-correlated-subquery
WITH RECURSIVE r(n) AS (
    SELECT id FROM teams WHERE id = 1 UNION ALL SELECT id FROM teams WHERE EXISTS (FROM r WHERE n = parent_id))
FROM r;

-- case: correlated-subquery-in-the-term
WITH RECURSIVE r(n, older) AS (
    SELECT min(id), 0::BIGINT FROM teams
    UNION ALL
    SELECT n + 1, (SELECT count(*) FROM people WHERE age > n * 10) FROM r WHERE n < 6)
FROM r;

-- case: correlated-subquery-reads-the-recursion
WITH RECURSIVE r(n) AS (SELECT min(id) FROM teams UNION ALL SELECT n * 2 FROM r WHERE n < 40)
SELECT id, (SELECT count(*) FROM r WHERE n < age) FROM people;

-- case: correlated-subquery-over-the-recursion
WITH RECURSIVE r(n) AS (SELECT min(id) FROM teams UNION ALL SELECT n * 2 FROM r WHERE n < 40)
SELECT n, (SELECT max(age) FROM people WHERE age < n) FROM r;

-- case: cte-read-inside-and-outside
WITH RECURSIVE edges AS (SELECT parent_id AS a, id AS b FROM teams WHERE id IS NOT NULL),
r(n) AS (SELECT min(a) FROM edges UNION ALL SELECT b FROM r JOIN edges ON a = n)
SELECT n, a FROM r LEFT JOIN edges ON b = n;

-- case: cte-in-the-term
WITH RECURSIVE r(n) AS (
    SELECT id FROM teams WHERE id < 3
    UNION
    (WITH low AS (SELECT n + 1 AS m FROM r WHERE n < 20) SELECT a.m + b.m FROM low a, low b))
FROM r;

-- case: one-recursion-feeds-another
WITH RECURSIVE a(n) AS (SELECT min(id) FROM teams UNION ALL SELECT n + 1 FROM a WHERE n < 4),
b(m) AS (SELECT max(n) FROM a UNION SELECT m * n FROM b, a WHERE m < 20)
FROM b;

-- case: recursion-in-the-term
WITH RECURSIVE outside(n) AS (
    SELECT id FROM teams WHERE id = 1
    UNION ALL
    (WITH RECURSIVE inside(m, steps) AS (
        SELECT n, 0 FROM outside WHERE n < 20
        UNION ALL
        SELECT m + id, steps + 1 FROM inside JOIN teams ON id = steps + 1 WHERE steps < 3)
     SELECT m FROM inside WHERE steps = 3))
FROM outside;

-- case: cast-in-the-term-behind-a-join
WITH RECURSIVE r(n) AS (
    SELECT id FROM entries WHERE id = 1 UNION ALL SELECT txt::INTEGER FROM r JOIN entries ON id = n)
FROM r;

-- case: limit-ends-it
-- shows: WITH RECURSIVE
WITH RECURSIVE r(n) AS (SELECT min(id) FROM teams UNION ALL SELECT n + 1 FROM r) SELECT n * 2 FROM r LIMIT 5 OFFSET 2;

-- case: limit-ends-it-behind-a-filter
WITH RECURSIVE r(n) AS (SELECT id FROM people UNION ALL SELECT n + 8 FROM r)
SELECT count(*) FROM (FROM r WHERE n % 2 = 0 LIMIT 10);
