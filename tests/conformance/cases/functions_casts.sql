-- The families of casts that casts.sql leaves out.
-- section: Casts

-- case: integer-widths
-- shows: number to integer
SELECT id, age::TINYINT, age::SMALLINT, age::BIGINT, age::HUGEINT FROM people;

-- case: unsigned
-- shows: number to integer
SELECT id, age::UTINYINT, age::UINTEGER, age::UBIGINT FROM people;

-- case: to-float
-- shows: number to FLOAT
SELECT id, a::FLOAT, x::FLOAT, x::FLOAT::DOUBLE FROM nums;

-- case: wide-to-double
-- shows: number to DOUBLE
SELECT id, v::DOUBLE, v::DECIMAL(25, 3)::DOUBLE FROM extremes;

-- case: fraction-to-boolean
-- shows: number to BOOLEAN
SELECT id, d::BOOLEAN, x::BOOLEAN FROM nums;

-- case: try-narrowing
-- shows: TRY_CAST
SELECT id, TRY_CAST(a AS TINYINT), TRY_CAST(d AS DECIMAL(4, 2)), TRY_CAST(a / b AS INTEGER) FROM nums;

-- case: text-to-integer
-- shows: text to integer
SELECT id, whole::INTEGER, whole::BIGINT FROM spellings WHERE kind = 'good';

-- case: text-to-decimal
-- shows: text to DECIMAL
SELECT id, fraction::DECIMAL(9, 2) FROM spellings WHERE kind = 'good';

-- case: text-to-double
-- shows: text to DOUBLE
SELECT id, fraction::DOUBLE FROM spellings WHERE kind = 'good';

-- case: text-to-boolean
-- shows: text to BOOLEAN
SELECT id, truth::BOOLEAN FROM spellings WHERE kind = 'good';

-- case: text-to-date
-- shows: text to date or time
SELECT id, moment::DATE FROM spellings WHERE kind = 'good';

-- case: text-to-timestamp
-- shows: text to date or time
SELECT id, moment::TIMESTAMP, moment::TIMESTAMPTZ FROM spellings WHERE kind = 'good';

-- case: try-text-to-number
-- shows: TRY_CAST
SELECT id, TRY_CAST(whole AS BIGINT), TRY_CAST(fraction AS DECIMAL(9, 2)), TRY_CAST(fraction AS DOUBLE) FROM spellings;

-- case: try-text-to-others
-- shows: TRY_CAST
SELECT id, TRY_CAST(truth AS BOOLEAN), TRY_CAST(moment AS DATE), TRY_CAST(moment AS TIMESTAMP) FROM spellings;

-- case: date-to-text
-- shows: date or time to text
SELECT id, dt::VARCHAR FROM moments;

-- case: time-to-text
-- shows: date or time to text
SELECT id, stamp::VARCHAR, clock::VARCHAR, instant::VARCHAR FROM moments;

-- case: zoned-and-local
-- shows: between dates and times
SELECT id, instant::TIMESTAMP, instant::DATE, stamp::TIMESTAMPTZ, dt::TIMESTAMPTZ FROM moments;

-- case: timestamp-to-time
-- shows: between dates and times
SELECT id, stamp::TIME FROM moments;

-- case: blob-to-text
-- shows: BLOB to text
SELECT id, bytes::VARCHAR FROM blobs;
