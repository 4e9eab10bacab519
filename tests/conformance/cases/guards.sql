-- An expression that can raise stays above the filter, CASE or join that protects it.

-- case: cast-behind-filter
SELECT id, txt::INTEGER FROM entries WHERE kind = 'number';

-- case: filter-behind-filter
SELECT id FROM (FROM entries WHERE kind = 'number') WHERE txt::INTEGER > 0;

-- case: cast-behind-case
SELECT id, CASE WHEN kind = 'number' THEN txt::INTEGER ELSE -1 END FROM entries;

-- case: overflow-behind-case
SELECT id FROM extremes WHERE CASE WHEN v BETWEEN 0 AND 9 THEN v * 1000 > 0 ELSE false END;

-- case: constant-behind-case
SELECT id, CASE WHEN id < 0 THEN 'never'::INTEGER ELSE 1 END FROM entries;

-- case: overflow-behind-coalesce
SELECT id, coalesce(id, v + 1) FROM extremes WHERE v > 0;

-- case: cast-behind-join
SELECT e.id, e.txt::INTEGER FROM entries e JOIN teams t ON e.id = t.id AND t.budget > 100;

-- case: aggregate-behind-join
SELECT t.name, sum(e.txt::INTEGER) FROM entries e JOIN teams t ON e.id = t.id AND t.budget > 100
GROUP BY t.name;

-- case: overflow-behind-semi-join
SELECT v + 1 FROM extremes WHERE id IN (SELECT id FROM people WHERE age < 10);

-- case: cast-behind-limit
SELECT id FROM (FROM entries ORDER BY id LIMIT 2) WHERE txt::INTEGER > 0;
