-- Text functions count code points, and patterns are case-sensitive.

-- case: length
SELECT id, length(w) FROM words;

-- case: upper-lower
SELECT id, upper(w), lower(w) FROM words;

-- case: substring
SELECT id, substring(w, 2, 3), substring(w FROM 3) FROM words;

-- case: substring-out-of-range
SELECT id, substring(w, 0, 2), substring(w, -2, 5), substring(w, 50, 1) FROM words;

-- case: left-right
SELECT id, left(w, 2), right(w, 2), left(w, -1) FROM words;

-- case: concatenation
SELECT id, w || '!', concat(w, '-', id) FROM words;

-- case: trim
SELECT id, trim(w), ltrim(w), rtrim(w), trim(w, 'ae') FROM words;

-- case: replace
SELECT id, replace(w, 'p', 'PP'), replace(w, '', 'x') FROM words;

-- case: position
SELECT id, strpos(w, 'l'), strpos(w, '') FROM words;

-- case: like
SELECT id, w LIKE 'a%', w LIKE '%e', w LIKE '_pple', w NOT LIKE '%l%e%', w LIKE '___' FROM words;

-- case: like-special-characters
SELECT id, w LIKE '%\%', w LIKE 'a*%', w LIKE '%[c]', w LIKE 'two_lines' FROM words;

-- case: like-escape
SELECT id FROM words WHERE w LIKE '%!%!_%' ESCAPE '!';

-- case: like-column-pattern
SELECT a.id, b.id FROM words a JOIN words b ON a.w LIKE b.w || '%';

-- case: ilike
SELECT id FROM words WHERE w ILIKE 'app%' OR w ILIKE 'öl%';

-- case: prefix-suffix-contains
SELECT id, starts_with(w, '50%'), ends_with(w, 'le'), contains(w, '_') FROM words;

-- case: left-right-past-the-ends
SELECT id, left(w, 0), left(w, 50), left(w, -50), right(w, 0), right(w, 50), right(w, -2), right(w, -50) FROM words;

-- case: trim-unicode-spaces
SELECT id, trim(chr(160) || chr(8195) || w || chr(9) || chr(12288)), rtrim(w, '語e'), ltrim(w, '') FROM words;
