CREATE TABLE pg.parcels (id INTEGER, zone VARCHAR, weight VARCHAR, sent DATE);
INSERT INTO pg.parcels VALUES
  (1, 'local', '800 g', '2025-03-03'),
  (2, 'local', '2,5 kg', '2025-03-04'),
  (3, 'abroad', '3 lb', '2025-03-10'),
  (4, 'abroad', '12kg', '2025-03-21'),
  (5, 'abroad', '40 g', '2025-02-27'),
  (6, 'local', '1 KG', '2025-03-30');

CREATE TABLE pg.refunds (parcel_id INTEGER);
INSERT INTO pg.refunds VALUES (6);

CREATE TABLE pg.tariffs (zone VARCHAR, base DECIMAL(8,2), per_kilo DECIMAL(8,2));
INSERT INTO pg.tariffs VALUES ('local', 3.50, 0.99), ('abroad', 9.00, 4.25);
