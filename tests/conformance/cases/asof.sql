-- Joins to the nearest row.
-- section: Joins

-- case: latest-before
-- shows: ASOF JOIN
SELECT s.id, p.id AS person FROM sales s ASOF JOIN people p ON s.sold >= p.born WHERE s.id < 40;

-- case: keys-and-nulls
-- shows: ASOF JOIN
SELECT p.id, s.id AS sale, s.item FROM people p ASOF LEFT JOIN sales s ON p.team_id = s.person_id AND p.age >= s.id;

-- case: strictly-before
-- shows: ASOF JOIN
SELECT a.id, b.id AS other FROM sales a ASOF LEFT JOIN sales b ON a.item = b.item AND a.id > b.id;

-- case: earliest-after
-- shows: ASOF JOIN
SELECT p.id, s.id AS sale FROM people p ASOF JOIN sales s ON p.age <= s.id;

-- case: strictly-after
-- shows: ASOF JOIN
SELECT a.id, b.id AS other FROM sales a ASOF JOIN sales b ON a.item IS NOT DISTINCT FROM b.item AND b.id > a.id;

-- case: using
-- shows: ASOF JOIN
SELECT * FROM nums ASOF JOIN (SELECT id * 2 AS id, name FROM teams) USING (id);

-- case: expressions
SELECT n.id, e.id AS other FROM nums n ASOF LEFT JOIN extremes e ON n.id % 2 = e.id % 2 AND n.x * 2 >= e.x;

-- case: anti
SELECT p.id FROM people p ASOF ANTI JOIN sales s ON p.id = s.person_id AND p.age >= s.id;

-- case: filter-on-the-match
SELECT a.id FROM sales a ASOF JOIN sales b ON a.item = b.item AND a.id > b.id WHERE b.qty > 5 AND a.item = 'nut';

-- case: in-a-subquery
SELECT id, (SELECT sum(b.id) FROM (FROM sales WHERE person_id = p.id) a ASOF JOIN nums b ON a.qty >= b.id) AS n FROM people p;

-- case: count-after-a-subquery
SELECT count(*) AS n FROM (SELECT id + 1 AS next FROM people) p ASOF JOIN sales s ON p.next >= s.id;

-- case: nulls-match-in-a-later-key
SELECT a.id, b.id AS other
FROM sales a ASOF JOIN sales b ON a.id % 2 = b.id % 2 AND a.item IS NOT DISTINCT FROM b.item AND a.id > b.id;

-- case: right-side-reads-a-null-of-the-outer-query
SELECT p.id, (SELECT sum(b.id) FROM nums a ASOF LEFT JOIN (FROM sales WHERE id <> coalesce(p.team_id, 0)) b
              ON a.id % 2 = b.id % 2 AND a.id >= b.id) AS n
FROM people p;
