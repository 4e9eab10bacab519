-- Results with several consumers. Across platforms these plans are diamonds.
-- section: Queries

-- case: used-once
-- shows: WITH
WITH adults AS (FROM people WHERE age >= 18) SELECT name FROM adults WHERE active;

-- case: self-join
-- shows: WITH
WITH s AS (SELECT id, qty FROM sales WHERE price > 1) SELECT a.id, b.qty
FROM s a JOIN s b ON a.id = b.id + 1;

-- case: against-own-maximum
WITH r AS (SELECT person_id, sum(price) AS total FROM sales WHERE person_id > 0 GROUP BY 1) SELECT p.name, total
FROM people p JOIN r ON p.id = r.person_id WHERE total = (SELECT max(total) FROM r);

-- case: different-filters
-- shows: WITH
WITH s AS MATERIALIZED (FROM sales) SELECT id FROM s WHERE qty = 1 UNION ALL SELECT qty FROM s
WHERE item = 'nut';

-- case: not-materialized
-- shows: WITH
WITH s AS NOT MATERIALIZED (FROM sales) SELECT count(*) FROM s a JOIN s b USING (qty);

-- case: diamond
-- shows: WITH
WITH s AS MATERIALIZED (FROM sales),
    l AS (SELECT s.id, p.name FROM s JOIN people p ON s.person_id = p.id),
    r AS (SELECT s.id, w.w FROM s JOIN words w ON s.qty = w.id) SELECT id, name, w
FROM l JOIN r USING (id);

-- case: one-consumer-stops-early
WITH s AS MATERIALIZED (FROM sales) SELECT count(*) FROM (FROM s LIMIT 1) a, s b;

-- case: chained
-- shows: WITH
WITH a AS (SELECT id, team_id FROM people), b AS (SELECT x.id FROM a x JOIN a y USING (team_id))
SELECT count(*) FROM b x JOIN b y USING (id) JOIN a USING (id);
