-- Rows as operands.
-- section: Conditions

-- case: comparisons
-- shows: comparisons of rows
SELECT n.id, m.id AS other, (n.a, n.b) = (m.a, m.b) AS eq, (n.a, n.b) <> (m.a, m.b) AS ne, (n.a, n.b) < (m.a, m.b) AS lt,
       (n.a, n.b) <= (m.a, m.b) AS le, (n.b, n.a) > (m.b, m.a) AS gt, (n.b, n.a) >= (m.b, m.a) AS ge
FROM nums n, nums m;

-- case: comparisons-with-constants
-- shows: comparisons of rows
SELECT id, (a, b) = (7, 2) AS eq, (a, b) < (100, 5) AS lt, (a, b) <= (7, 0) AS le, (a, b) > (7, 0) AS gt,
       (a, b) >= (100, 1) AS ge, (a, b) = (100, NULL) AS eq_null, (a, b) < (NULL, 3) AS lt_null
FROM nums;

-- case: next-page
-- shows: comparisons of rows
SELECT id FROM sales WHERE (sold, item, id) > (DATE '2024-02-01', 'bolt', 50) ORDER BY sold, item, id LIMIT 7;

-- case: in-list
-- shows: comparisons of rows
SELECT id, (team_id, name) NOT IN ((1, 'ada'), (2, 'cy')) AS other FROM people
WHERE (team_id, age) IN ((1, 36), (2, NULL), (2, 51), (NULL, 19));

-- case: long-in-list
SELECT id, (person_id, qty) IN (
    (0, 0), (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (0, 6), (1, 7), (2, 8),
    (3, 9), (4, 10), (5, 0), (0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (1, NULL)
) AS listed FROM sales;

-- case: between
SELECT id, (a, b) BETWEEN (0, 0) AND (7, 0) AS inside FROM nums;

-- case: join
SELECT n.id, m.id AS other FROM nums n LEFT JOIN nums m ON (n.a, n.b) = (m.a, m.b) AND (n.id, 1) <= (m.id, m.b);

-- case: count-distinct
SELECT count(DISTINCT (team_id, age)) AS n FROM people;

-- case: grouped-and-sorted
SELECT (team_id, active) AS k, max((age, name)) AS oldest FROM people GROUP BY 1 ORDER BY 1;

-- case: in-a-case
SELECT id, CASE WHEN a > 0 THEN (a, 'x') WHEN b > 2 THEN (1, NULL) END AS r FROM nums;
