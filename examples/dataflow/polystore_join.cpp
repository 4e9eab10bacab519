// Prints what one year's orders cost to ship to each country, as CSV, and on standard error where each part ran.
//
//   PostgreSQL   orders(customer_id, product_id, quantity, year)
//   SQLite       customers(id, country)
//   a CSV file   id, grams

#include <iostream>

#include <dalang/dalang.h>

struct Parcel {
  std::string country;
  int64_t grams;
};

struct Postage {
  std::string country;
  int64_t cents;
};

// A full box has a flat price. What is left over costs by each half kilogram that is begun.
Postage price(const Parcel& parcel, int64_t box_grams) {
  const int64_t boxes = parcel.grams / box_grams;
  const int64_t halves = (parcel.grams % box_grams + 499) / 500;
  return {parcel.country, boxes * 1200 + halves * 150};
}

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::cerr << "usage: " << argv[0] << " POSTGRESQL_URL CUSTOMERS.db PRODUCTS.csv YEAR\n";
    return 2;
  }
  const dalang::Context context(
      dalang::Settings().attach("shop", argv[1]).attach("crm", std::string("sqlite:") + argv[2]));

  // A binding is a table, or a value for a $name. Neither is pasted into the text.
  const dalang::Table parcels = context.sql(
      R"(SELECT country, quantity * grams AS grams
         FROM shop.orders
         JOIN crm.customers ON customers.id = customer_id
         JOIN products ON products.id = product_id
         WHERE year = $year)",
      {{"products", context.read_csv(argv[3])}, {"year", std::stoi(argv[4])}});

  const dalang::Dataset<Postage> postage = parcels.as<Parcel>().map(price, /*box_grams=*/5000).named("price");

  const dalang::Table totals = context.sql(
      "SELECT country, count(*) AS parcels, sum(cents) AS cents FROM postage GROUP BY country ORDER BY country",
      {{"postage", postage}});

  // The two queries and the function between them are one plan.
  dalang::Job job = context.job({totals.to_output({.format = dalang::Format::Csv})});
  job.run();
  std::cerr << job.explain();
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
