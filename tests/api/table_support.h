// What the tests of tables share.
#pragma once

#include "dalang/dalang.h"
#include "support.h"

namespace dalang::test {

/// Valid in SQLite and in PostgreSQL.
inline constexpr const char* kShop = R"(
  CREATE TABLE orders (id BIGINT PRIMARY KEY, customer BIGINT, total DOUBLE PRECISION, state TEXT, note TEXT);
  INSERT INTO orders VALUES (1, 1, 50, 'paid', 'a'), (2, 1, 150, 'sent', NULL), (3, 2, 250, 'paid', 'it''s'),
                            (4, 2, 120, 'open', 'b'), (5, 9, 300, 'paid', 'c'), (6, NULL, 10, 'open', NULL);
  CREATE TABLE customers (id BIGINT PRIMARY KEY, name TEXT);
  INSERT INTO customers VALUES (1, 'Ann'), (2, 'Bob'), (3, 'Cy');
)";

class TableTest : public testing::Test {
 protected:
  /// The header and the rows, as lines of CSV.
  std::vector<std::string> lines(const Rows& rows) const {
    rows.write(folder / "result.csv");
    std::istringstream text(folder.read("result.csv"));
    std::vector<std::string> all;
    for (std::string line; std::getline(text, line);) all.push_back(line.substr(0, line.find('\r')));
    return all;
  }

  void expect_rows(const Table& table, const std::string& query) const {
    EXPECT_EQ(sorted(lines(table)), sorted(lines(context.sql(query)))) << query;
    expect_types(table, query);
  }
  void expect_ordered_rows(const Table& table, const std::string& query) const {
    EXPECT_EQ(lines(table), lines(context.sql(query))) << query;
  }
  void expect_types(const Table& table, const std::string& query) const {
    EXPECT_EQ(types(table), types(context.sql(query))) << query;
  }
  static std::vector<std::string> types(const Table& table) {
    std::vector<std::string> all;
    for (const auto& field : table.fields()) all.push_back(field.type.sql());
    return all;
  }

  /// Why no job for these rows can be planned.
  static std::string fault(const Rows& rows) {
    return message_of<QueryError>([&] { rows.explain(); });
  }

  Report report_of(const Rows& rows) const {
    Job job = context.job({rows.to_file(folder / "reported.csv")});
    job.run();
    return job.report();
  }

  TempFolder folder;
  Context context{Settings().attach("shop", sqlite_database(folder / "shop.db", kShop))};
  const Table orders = context.table("shop.orders");
  const Table customers = context.table("customers");
};

using Lines = std::vector<std::string>;

inline int64_t count_operators(const OperatorReport& op, const std::string& name) {
  int64_t found = op.name == name ? 1 : 0;
  for (const auto& input : op.inputs) found += count_operators(input, name);
  return found;
}

}  // namespace dalang::test
