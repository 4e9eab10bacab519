-- Sort, limit and distinct. Each ORDER BY fixes the whole order of the result.

-- case: nulls-last-both-ways
SELECT id FROM people ORDER BY team_id DESC, age, id;

-- case: nulls-first
SELECT id FROM people ORDER BY active NULLS FIRST, pay DESC NULLS FIRST, id;

-- case: text-by-bytes
SELECT w FROM words ORDER BY w;

-- case: computed-decimal
SELECT id FROM nums ORDER BY d * -1.5 + 1, id;

-- case: nan-and-infinity
SELECT id FROM nums ORDER BY a / b DESC, id;

-- case: timestamps
SELECT id, seen FROM people ORDER BY seen, id;

-- case: by-aggregate
SELECT item FROM sales GROUP BY item ORDER BY sum(price) DESC, item;

-- case: top-n
SELECT id, w FROM words ORDER BY w DESC, id LIMIT 4;

-- case: limit-offset
SELECT id FROM sales ORDER BY price, id LIMIT 5 OFFSET 7;

-- case: offset-only
SELECT id FROM people ORDER BY id OFFSET 6;

-- case: limit-zero
SELECT id, name FROM people LIMIT 0;

-- case: limit-unordered
SELECT count(*) FROM (SELECT id FROM sales LIMIT 10 OFFSET 115);

-- case: limit-of-limit
SELECT id FROM (SELECT id, qty FROM sales ORDER BY id LIMIT 20) WHERE qty > 2
ORDER BY id DESC LIMIT 3 OFFSET 1;

-- case: top-n-over-left-join
SELECT p.id, s.id FROM people p LEFT JOIN sales s ON s.person_id = p.id
ORDER BY p.id DESC, s.id LIMIT 5 OFFSET 1;

-- case: distinct
SELECT DISTINCT item, qty > 4 FROM sales;

-- case: distinct-sorted
SELECT DISTINCT w FROM words ORDER BY w LIMIT 6;

-- case: distinct-on
SELECT DISTINCT ON (team_id) team_id, id FROM people ORDER BY team_id, pay DESC, id;
