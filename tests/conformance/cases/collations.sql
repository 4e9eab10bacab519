-- Text that is compared by a collation.
-- section: Text and blobs

-- case: equality
-- shows: COLLATE
SELECT id FROM words WHERE w COLLATE nocase = 'APPLE' OR w COLLATE nocase.noaccent IN ('olmuhle');

-- case: binary
-- shows: COLLATE
SELECT w FROM words WHERE w COLLATE "C" > 'a' ORDER BY w COLLATE "C", id;

-- case: order
-- shows: COLLATE
SELECT w FROM words ORDER BY w COLLATE nocase, id;

-- case: order-of-a-language
-- shows: COLLATE
SELECT w FROM words ORDER BY w COLLATE de, id;

-- case: grouping
-- shows: COLLATE
SELECT count(*) AS n, min(id) AS first_id FROM words GROUP BY w COLLATE nocase;

-- case: distinct
-- shows: COLLATE
SELECT upper(w) AS w FROM (SELECT DISTINCT w COLLATE nocase AS w FROM words);

-- case: union
SELECT count(*) AS n FROM (SELECT name COLLATE nocase FROM people UNION SELECT name FROM teams);

-- case: join-and-subquery
SELECT a.id, b.id AS other, a.w COLLATE nocase IN (SELECT 'APPLE') AS listed
FROM words a JOIN words b ON a.w COLLATE nocase = b.w;

-- case: aggregates-and-windows
SELECT id, count(*) OVER (PARTITION BY name COLLATE nocase) AS n, rank() OVER (ORDER BY name COLLATE noaccent) AS r,
       (SELECT min(name COLLATE nocase) FROM teams WHERE id > 1) AS least_name
FROM people;

-- case: searches
SELECT id, w COLLATE nocase LIKE 'APP%' AS a, contains(w COLLATE nocase, 'PP') AS b, starts_with(w COLLATE noaccent, 'Ol') AS c
FROM words;
