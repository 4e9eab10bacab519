-- Functions of text and blobs, one to a case. text.sql has the commonest.
-- section: Text and blobs

-- case: strlen
-- shows: strlen
SELECT id, strlen(w) FROM words;

-- case: substring-by-columns
-- shows: substring
SELECT w.id, m.id, substring(w, n), substring(w, 2, n) FROM words w, moments m;

-- case: left-right-by-columns
-- shows: left, right
SELECT w.id, m.id, left(w, n), right(w, n) FROM words w, moments m;

-- case: concat-ws
-- shows: concat_ws
SELECT id, concat_ws(', ', name, NULL, 'x'), concat_ws(name, 'a', 'b') FROM people;

-- case: lpad-rpad
-- shows: lpad, rpad
SELECT id, lpad(w, 7, '*é'), rpad(w, 7, '*é'), lpad(w, 2, ' '), rpad(w, 0, 'x') FROM words;

-- case: repeat
-- shows: repeat
SELECT id, repeat(w, 2), repeat(w, 0), repeat('é', id - 3) FROM words;

-- case: reverse
-- shows: reverse
SELECT id, reverse(w) FROM words;

-- case: split-part
-- shows: split_part
SELECT id, split_part(w, 'p', 1), split_part(w, 'p', 3), split_part(w, ' ', -1), split_part(w, 'l', 9) FROM words;

-- case: translate
-- shows: translate
SELECT id, translate(w, 'apß', 'AÖ') FROM words;

-- case: ascii-unicode
-- shows: ascii, unicode
SELECT id, ascii(w), unicode(w) FROM words;

-- case: chr
-- shows: chr
SELECT id, chr(id::INTEGER + 64), chr(id::INTEGER * 1000) FROM words;

-- case: md5
-- shows: md5
SELECT id, md5(w) FROM words;

-- case: sha256
-- shows: sha256
SELECT id, sha256(w) FROM words;

-- case: regexp-matches
-- shows: regexp_matches
SELECT id, regexp_matches(w, '^a.*e$'), regexp_matches(w, '[0-9]+'), regexp_matches(w, 'o.l') FROM words;

-- case: regexp-full-match
-- shows: SIMILAR TO, regexp_full_match
SELECT id, w SIMILAR TO '[aA]p+le', regexp_full_match(w, '.{3}') FROM words;

-- case: regexp-replace
-- shows: regexp_replace
SELECT id, regexp_replace(w, 'p+', '-'), regexp_replace(w, '([aeiou])', '<\1>', 'g') FROM words;

-- case: regexp-extract
-- shows: regexp_extract
SELECT id, regexp_extract(w, '[a-z]+'), regexp_extract(w, '(p+)(l)', 2) FROM words;

-- case: glob
-- shows: GLOB
SELECT id, w GLOB 'a*', w GLOB '?pple', w GLOB '[0-9]*' FROM words;

-- case: printf
-- shows: printf, format
SELECT id, printf('%03d %s', age, name), format('{}: {}', id, name) FROM people;

-- case: blob-length
-- shows: octet_length
SELECT id, octet_length(bytes) FROM blobs;

-- case: blob-concatenation
-- shows: ||
SELECT id, bytes || bytes FROM blobs;

-- case: hex
-- shows: hex
SELECT id, hex(bytes) FROM blobs;

-- case: encode
-- shows: encode
SELECT id, encode(w) FROM words;

-- case: negated-patterns
-- shows: ILIKE, LIKE with ESCAPE
SELECT id, w NOT ILIKE 'A%', w NOT LIKE '%!_%' ESCAPE '!', w ILIKE '%!_OFF' ESCAPE '!', w NOT ILIKE 'A!*%' ESCAPE '!'
FROM words;

-- case: part-of-a-split
-- shows: string_split(...)[n]
SELECT id, string_split(w, 'p')[1], string_split(w, ' ')[-1] FROM words;
