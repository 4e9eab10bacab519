-- customers is a SQLite table, orders a Parquet file and countries a CSV file.
SELECT countries.name AS country, count(*) AS orders, sum(orders.amount) AS revenue
FROM shop.customers
JOIN files.orders ON orders.customer_id = customers.id
JOIN files.countries ON countries.code = customers.country
WHERE customers.plan = 'pro' AND orders.placed >= DATE '2025-07-01'
GROUP BY countries.name
ORDER BY revenue DESC;
