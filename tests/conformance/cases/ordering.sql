-- Sort, limit and distinct. Each ORDER BY fixes the whole order of the result.
-- section: Queries

-- case: nulls-last-both-ways
-- shows: ORDER BY
SELECT id FROM people ORDER BY team_id DESC, age, id;

-- case: nulls-first
-- shows: ORDER BY
SELECT id FROM people ORDER BY active NULLS FIRST, pay DESC NULLS FIRST, id;

-- case: text-by-bytes
-- shows: ORDER BY
SELECT w FROM words ORDER BY w;

-- case: computed-decimal
-- shows: ORDER BY
SELECT id FROM nums ORDER BY d * -1.5 + 1, id;

-- case: nan-and-infinity
-- shows: ORDER BY
SELECT id FROM nums ORDER BY a / b DESC, id;

-- case: timestamps
-- shows: ORDER BY
SELECT id, seen FROM people ORDER BY seen, id;

-- case: by-aggregate
-- shows: ORDER BY
SELECT item FROM sales GROUP BY item ORDER BY sum(price) DESC, item;

-- case: top-n
-- shows: LIMIT, OFFSET
SELECT id, w FROM words ORDER BY w DESC, id LIMIT 4;

-- case: limit-offset
-- shows: LIMIT, OFFSET
SELECT id FROM sales ORDER BY price, id LIMIT 5 OFFSET 7;

-- case: offset-only
-- shows: LIMIT, OFFSET
SELECT id FROM people ORDER BY id OFFSET 6;

-- case: limit-zero
-- shows: LIMIT, OFFSET
SELECT id, name FROM people LIMIT 0;

-- case: limit-unordered
-- shows: LIMIT, OFFSET
SELECT count(*) FROM (SELECT id FROM sales LIMIT 10 OFFSET 115);

-- case: limit-of-limit
-- shows: LIMIT, OFFSET
SELECT id FROM (SELECT id, qty FROM sales ORDER BY id LIMIT 20) WHERE qty > 2
ORDER BY id DESC LIMIT 3 OFFSET 1;

-- case: top-n-over-left-join
SELECT p.id, s.id FROM people p LEFT JOIN sales s ON s.person_id = p.id
ORDER BY p.id DESC, s.id LIMIT 5 OFFSET 1;

-- case: distinct
-- shows: DISTINCT
SELECT DISTINCT item, qty > 4 FROM sales;

-- case: distinct-sorted
-- shows: DISTINCT
SELECT DISTINCT w FROM words ORDER BY w LIMIT 6;

-- case: distinct-on
-- shows: DISTINCT ON
SELECT DISTINCT ON (team_id) team_id, id FROM people ORDER BY team_id, pay DESC, id;

-- case: blobs
-- shows: ORDER BY
SELECT id FROM blobs ORDER BY bytes DESC, id;

-- case: instants-and-times
-- shows: ORDER BY
SELECT id FROM moments ORDER BY clock > TIME '06:00:00', instant DESC;

-- case: by-all
-- shows: ORDER BY
SELECT active, team_id, name FROM people ORDER BY ALL DESC;

-- case: top-n-nulls-first
-- shows: LIMIT
SELECT id, pay FROM people ORDER BY pay DESC NULLS FIRST, id FETCH FIRST 3 ROWS ONLY;

-- case: top-n-past-the-end
-- shows: LIMIT, OFFSET
SELECT id FROM people ORDER BY -id LIMIT 9223372036854775807 // 4 OFFSET 100;

-- case: top-n-of-empty-input
-- shows: LIMIT
SELECT DISTINCT w FROM vacant ORDER BY w LIMIT 1;

-- case: distinct-on-expressions
-- shows: DISTINCT ON
SELECT DISTINCT ON (qty % 3, item) id, price FROM sales ORDER BY price DESC, id;
