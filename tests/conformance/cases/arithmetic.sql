-- Division is floating, decimals are exact and overflow is an error.
-- section: Numbers

-- case: integers
-- shows: +, -, *, unary -
SELECT id, a + b, a - b, a * b, -a, abs(a), a - (b - 1), a - -1 FROM nums;

-- case: division
-- shows: /
SELECT id, a / b FROM nums;

-- case: integer-division
-- shows: //
SELECT id, a // b FROM nums;

-- case: remainder
-- shows: %
SELECT id, a % b, 3 * (a % b) FROM nums;

-- case: decimals
-- shows: +, -, *, unary -
SELECT id, d + 0.2, d - a, d * 1.05, -d, abs(d) FROM nums;

-- case: decimal-product
-- shows: *
SELECT id, d * d, d * d * 0.5 FROM nums WHERE id <> 7;

-- case: decimal-equality
SELECT id FROM nums WHERE d + 0.2 = 0.3;

-- case: decimal-division
-- shows: /
SELECT id, d / 3, d / b FROM nums;

-- case: doubles
-- shows: +, -, *
SELECT id, x + 0.25, x * a, x - d, x / 4 FROM nums;

-- case: round-doubles
-- shows: round
SELECT id, round(x), round(x, 1), floor(x), ceil(x) FROM nums;

-- case: round-decimals
-- shows: round
SELECT id, round(d), round(d, 3), floor(d), ceil(d) FROM nums;

-- case: powers
SELECT id, sqrt(abs(x)), power(x, 2), sign(a) FROM nums;

-- case: nan-is-greatest
SELECT id, a / b > 1e308, a / b = a / b, a / b IS NULL FROM nums;

-- case: double-overflows-to-infinity
-- shows: *
SELECT id, x * 10 FROM extremes;

-- case: add-overflow
-- shows: +
-- error: overflow|range
SELECT v + 1 FROM extremes;

-- case: multiply-overflow
-- shows: *
-- error: overflow|range
SELECT a::INTEGER * b::INTEGER FROM nums;

-- case: negate-overflow
-- shows: unary -
-- error: overflow|range
SELECT -v FROM extremes;

-- case: decimal-overflow
-- shows: *
-- error: overflow|range
SELECT d * d FROM nums;
