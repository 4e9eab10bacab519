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

-- The same guards, for expressions that fail by overflow.

-- case: narrowing-behind-filter
SELECT id, v::INTEGER FROM extremes WHERE id > 4;

-- case: narrowing-filter-behind-filter
SELECT id FROM (FROM extremes WHERE abs(id * 2 - 1) + id * id > 30) WHERE v::INTEGER > 0;

-- case: narrowing-behind-case
SELECT id, CASE WHEN id > 4 THEN v::INTEGER ELSE -1 END FROM extremes;

-- case: narrowing-behind-join
SELECT e.id, e.v::INTEGER FROM extremes e JOIN people p ON e.id = p.id AND p.age < 20;

-- case: narrowing-filter-behind-join
SELECT id FROM (SELECT e.id, e.v FROM extremes e JOIN people p ON e.id = p.id AND p.age < 20 LIMIT 100)
WHERE v::INTEGER > 0;

-- case: narrowing-aggregate-behind-join
SELECT p.name, sum(e.v::INTEGER) FROM extremes e JOIN people p ON e.id = p.id AND p.age < 20 GROUP BY p.name;

-- case: narrowing-behind-having
SELECT v::INTEGER FROM extremes GROUP BY v HAVING min(id) > 4;

-- case: narrowing-filter-behind-having
SELECT v FROM (SELECT v FROM extremes GROUP BY v HAVING min(id) > 4 LIMIT 100) WHERE v::INTEGER > 0;

-- case: overflow-behind-limit
SELECT id FROM (FROM extremes ORDER BY id DESC LIMIT 2) WHERE v * 2 > 0;

-- case: overflowing-constant-behind-case
SELECT id, CASE WHEN id < 0 THEN 9223372036854775807 + 1 ELSE 1 END FROM entries;

-- case: narrowed-constant-behind-filter
SELECT id, 70000::SMALLINT FROM entries WHERE id < 0;

-- case: inlined-constant-behind-case
SELECT id, CASE WHEN id < 0 THEN most + 1 ELSE 1 END FROM (SELECT id, 9223372036854775807 AS most FROM entries);

-- case: arithmetic-filter-beside-join
SELECT p.id FROM people p JOIN teams t ON p.team_id = t.id WHERE p.age + p.id > 30 AND -t.id < 0;
