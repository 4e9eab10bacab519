// The examples of docs/dataflow.md.
#include <dalang/dalang.h>

#include <cmath>

#include "support.h"

namespace {

using dalang::test::sorted;

struct Order {
  int64_t id;
  std::string customer;
  double total;
};

struct Customer {
  std::string name;
  std::string country;
};

class DataflowGuide : public testing::Test {
 protected:
  dalang::Context context;
  dalang::test::TempFolder folder;
  dalang::Dataset<Order> orders = context.collection<Order>({{1, "Ann", 10}, {2, "Bo", 200}, {3, "Ann", 120}});
  dalang::Dataset<Customer> customers = context.collection<Customer>({{"Ann", "NO"}, {"Bo", "SE"}});
};

TEST_F(DataflowGuide, CountsWords) {
  const auto path = folder.write("book.txt", "to be or\nnot to be\n");
  const auto split = [](const std::string& line, dalang::Emit<std::string_view>& emit) {
    for (size_t start = 0, end = 0; start < line.size(); start = end + 1) {
      end = std::min(line.find(' ', start), line.size());
      if (end > start) emit(std::string_view(line).substr(start, end - start));
    }
  };
  auto counts = context.read_text(path)
                    .flat_map(split)
                    .map([](std::string_view word) { return std::pair{word, int64_t{1}}; })
                    .reduce_by_key(std::plus{})
                    .collect();  // std::vector<std::pair<std::string, int64_t>>
  EXPECT_EQ(sorted(counts), (decltype(counts){{"be", 2}, {"not", 1}, {"or", 1}, {"to", 2}}));
}

TEST_F(DataflowGuide, MixesWithSql) {
  auto by_country = orders.join(customers, &Order::customer, &Customer::name)
                        .map([](const auto& match) { return std::pair{match.second.country, match.first.total}; })
                        .as_table({"country", "total"});
  double best = context.sql("SELECT max(total) FROM sales", {{"sales", by_country}}).as<double>().single();
  EXPECT_EQ(best, 200);
}

TEST_F(DataflowGuide, PassesArguments) {
  const auto is_large = [](const Order& order, double sum, double share) { return order.total > share * sum; };
  auto sum = orders.map(&Order::total).reduce(std::plus{});
  auto large = orders.filter(is_large, dalang::broadcast_one(sum), 0.5);
  EXPECT_EQ(large.single().id, 2);
}

TEST_F(DataflowGuide, Loops) {
  const auto newton = [](const dalang::Dataset<double>& guess) {
    auto better = guess.map([](double x) { return (x + 2 / x) / 2; });
    return std::pair{better, better.map([](double x) { return std::abs(x * x - 2); })};
  };
  const auto is_rough = [](const std::vector<double>& errors) { return errors[0] > 1e-12; };
  double root = context.collection({1.0}).do_while(newton, is_rough, 100).single();
  EXPECT_NEAR(root, std::sqrt(2), 1e-12);
}

TEST_F(DataflowGuide, RunsSeveralSinks) {
  const auto path = folder / "large.csv";
  auto large = orders.filter([](const Order& order) { return order.total > 100; })
                   .hint({.name = "large orders", .selectivity = 0.01});
  std::vector<int64_t> ids;
  dalang::Job job = context.job({large.to_file(path), large.map(&Order::id).to_vector(ids)});
  job.run();
  EXPECT_EQ(ids, (std::vector<int64_t>{2, 3}));
  EXPECT_EQ(folder.read("large.csv"), "id,customer,total\n2,Bo,200.0\n3,Ann,120.0\n");
}

}  // namespace
