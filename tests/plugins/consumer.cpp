// A user's program, which prints the one number that a query gives.
// Its struct needs Boost.PFR, and its Arrow file needs the module beside the installed library.
#include <dalang/dalang.h>

#include <iostream>

struct Square {
  int64_t root;
  int64_t area;
};

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  dalang::Context context(dalang::Settings().read_environment());
  context.add_function("square", [](int64_t n) { return n * n; });
  context.collection<int64_t>({1, 2, 3}).map([](int64_t n) { return Square{n, n * n}; }).write("squares.arrow");
  std::cout << context.sql(argv[1]).as<int64_t>().single() << "\n";
}
