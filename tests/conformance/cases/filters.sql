-- Predicates, with three-valued logic and text compared by bytes.
-- section: Queries

-- case: all-columns
SELECT * FROM people;

-- case: comparisons
-- shows: WHERE
SELECT id FROM people WHERE age >= 19 AND age < 64 AND team_id <> 2;

-- case: or-with-nulls
-- shows: WHERE
SELECT id FROM people WHERE age > 50 OR active;

-- case: not-unknown
-- shows: WHERE
SELECT id FROM people WHERE NOT (age > 30 AND active);

-- case: is-null
-- shows: WHERE
SELECT id FROM people WHERE name IS NULL OR (age IS NULL AND pay IS NOT NULL);

-- case: distinct-from
SELECT id FROM people WHERE age IS DISTINCT FROM 36 AND NOT (team_id IS NOT DISTINCT FROM 2);

-- case: in-list
SELECT id FROM words WHERE w IN ('apple', '', 'it''s "so", ok', 'back\slash', NULL);

-- case: not-in-list-with-null
SELECT id FROM people WHERE age NOT IN (36, NULL);

-- case: between-decimals
SELECT id FROM people WHERE pay BETWEEN 0.3 AND 100.1;

-- case: integer-against-fraction
SELECT id FROM nums WHERE a > 6.5 AND a <> 7.1;

-- case: text-equality
-- shows: WHERE
SELECT id FROM words WHERE w = 'apple';

-- case: text-range
-- shows: WHERE
SELECT id FROM words WHERE w > 'Z' AND w <= 'straße';

-- case: infinities
SELECT id FROM extremes WHERE x > 1e308 OR x = '-inf'::DOUBLE;

-- case: beyond-double-precision
SELECT id FROM extremes WHERE v = 9007199254740993 OR v = 9223372036854775806;

-- case: factored-or
SELECT id FROM sales WHERE (qty = 3 AND item = 'nut') OR (qty = 3 AND price > 5);

-- case: never-true
SELECT id, name FROM people WHERE age > 10 AND age < 5;
