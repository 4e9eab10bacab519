// Clusters points around some first centres, and prints where those end. Both CSV files have the columns x and y.

#include <algorithm>
#include <cmath>
#include <iostream>

#include <dalang/dalang.h>
#include <dalang/worker/serve.h>

// A plain struct is an element as it stands. Its members' names choose the file's columns.
struct Point {
  double x;
  double y;
};

struct Sum {
  double x;
  double y;
  int64_t count;

  Sum operator+(const Sum& other) const { return {x + other.x, y + other.y, count + other.count}; }
};

// The point as a sum of one, under the position of the nearest centre.
constexpr auto assign = [](const Point& point, const std::vector<Point>& centres) -> std::pair<int64_t, Sum> {
  if (centres.empty()) throw std::invalid_argument("there are no centres");
  const auto distance = [&](const Point& centre) { return std::hypot(point.x - centre.x, point.y - centre.y); };
  return {std::ranges::min_element(centres, {}, distance) - centres.begin(), {point.x, point.y, 1}};
};

constexpr auto mean = [](const Sum& sum) { return Point{sum.x / sum.count, sum.y / sum.count}; };

int main(int argc, char** argv) try {
  // With this, and functions that capture nothing, the job can also run on a cluster.
  dalang::worker::serve_if_worker();
  if (argc != 4) {
    std::cerr << "usage: " << argv[0] << " POINTS.csv CENTRES.csv ITERATIONS\n";
    return 2;
  }
  const dalang::Context context(dalang::Settings().read_environment());
  const auto points = context.read_csv(argv[1]).as<Point>();
  const auto first = context.read_csv(argv[2]).as<Point>();

  // The body describes one iteration. The points do not depend on `centres`, so they are not read again for each.
  const auto last = first.repeat(std::stoi(argv[3]), [&](const dalang::Dataset<Point>& centres) {
    return points.map(assign, dalang::broadcast(centres)).reduce_by_key(std::plus{}).values().map(mean);
  });

  last.sort().for_each([](const Point& centre) { std::cout << centre.x << ' ' << centre.y << '\n'; });
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
