// A user's program. Its struct needs Boost.PFR, and its Arrow file needs the module beside the installed library.
#include <dalang/dalang.h>

#include <iostream>

struct Square {
  int64_t root;
  int64_t area;
};

int main() {
  const dalang::Context context;
  context.collection<int64_t>({1, 2, 3}).map([](int64_t n) { return Square{n, n * n}; }).write("squares.arrow");
  std::cout << context.sql("SELECT sum(area)::BIGINT FROM 'squares.arrow'").as<int64_t>().single() << "\n";
}
