-- Text functions count code points, and patterns are case-sensitive.
-- section: Text and blobs

-- case: length
-- shows: length
SELECT id, length(w) FROM words;

-- case: upper-lower
-- shows: upper, lower
SELECT id, upper(w), lower(w) FROM words;

-- case: substring
-- shows: substring
SELECT id, substring(w, 2, 3), substring(w FROM 3) FROM words;

-- case: substring-out-of-range
-- shows: substring
SELECT id, substring(w, 0, 2), substring(w, -2, 5), substring(w, 50, 1) FROM words;

-- case: left-right
-- shows: left, right
SELECT id, left(w, 2), right(w, 2), left(w, -1) FROM words;

-- case: concatenation
-- shows: ||, concat
SELECT id, w || '!', concat(w, '-', id) FROM words;

-- case: trim
-- shows: trim, ltrim, rtrim
SELECT id, trim(w), ltrim(w), rtrim(w), trim(w, 'ae') FROM words;

-- case: replace
-- shows: replace
SELECT id, replace(w, 'p', 'PP'), replace(w, '', 'x') FROM words;

-- case: position
-- shows: instr
SELECT id, strpos(w, 'l'), strpos(w, '') FROM words;

-- case: like
-- shows: LIKE
SELECT id, w LIKE 'a%', w LIKE '%e', w LIKE '_pple', w NOT LIKE '%l%e%', w LIKE '___' FROM words;

-- case: like-special-characters
-- shows: LIKE
SELECT id, w LIKE '%\%', w LIKE 'a*%', w LIKE '%[c]', w LIKE 'two_lines' FROM words;

-- case: like-escape
-- shows: LIKE with ESCAPE
SELECT id FROM words WHERE w LIKE '%!%!_%' ESCAPE '!';

-- case: like-column-pattern
-- shows: LIKE
SELECT a.id, b.id FROM words a JOIN words b ON a.w LIKE b.w || '%';

-- case: ilike
-- shows: ILIKE
SELECT id FROM words WHERE w ILIKE 'app%' OR w ILIKE 'öl%';

-- case: prefix-suffix-contains
-- shows: starts_with, ends_with, contains
SELECT id, starts_with(w, '50%'), ends_with(w, 'le'), contains(w, '_') FROM words;

-- case: left-right-past-the-ends
-- shows: left, right
SELECT id, left(w, 0), left(w, 50), left(w, -50), right(w, 0), right(w, 50), right(w, -2), right(w, -50) FROM words;

-- case: trim-unicode-spaces
-- shows: trim, ltrim, rtrim
SELECT id, trim(chr(160) || chr(8195) || w || chr(9) || chr(12288)), rtrim(w, '語e'), ltrim(w, '') FROM words;
