// The jobs written by hand on oneTBB: the speed that dalang is held to. harness.h gives the command line.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/enumerable_thread_specific.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include "harness.h"
#include "random.h"

namespace bench {
namespace {

using Range = tbb::blocked_range<size_t>;

/// A text file that threads read in chunks, each of which fits in a core's cache and holds only whole words.
class ChunkedText {
 public:
  explicit ChunkedText(const std::string& path)
      : size_(std::filesystem::file_size(path)), descriptor_(::open(path.c_str(), O_RDONLY)) {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), path);
  }
  ChunkedText(const ChunkedText&) = delete;
  ChunkedText& operator=(const ChunkedText&) = delete;
  ~ChunkedText() { ::close(descriptor_); }

  size_t chunks() const { return (size_ + kChunkBytes - 1) / kChunkBytes; }

  std::string_view read(size_t chunk, std::string& buffer) const {
    const size_t begin = start_of(chunk);
    buffer.resize(start_of(chunk + 1) - begin);
    read_at(begin, buffer);
    return buffer;
  }

 private:
  static constexpr size_t kChunkBytes = 256 << 10;

  size_t start_of(size_t chunk) const {
    if (chunk == 0) return 0;
    std::array<char, 64> buffer;
    for (size_t offset = chunk * kChunkBytes; offset < size_; offset += buffer.size()) {
      const std::span ahead(buffer.data(), std::min(buffer.size(), size_ - offset));
      read_at(offset, ahead);
      const auto found = std::ranges::find_if(ahead, is_separator);
      if (found != ahead.end()) return offset + (found - ahead.begin());
    }
    return size_;
  }

  void read_at(size_t offset, std::span<char> bytes) const {
    if (::pread(descriptor_, bytes.data(), bytes.size(), offset) != std::ssize(bytes)) {
      throw std::runtime_error("cannot read the text");
    }
  }

  size_t size_;
  int descriptor_;
};

struct WordHash : boost::hash<std::string_view> {
  using is_transparent = void;
  using is_avalanching = std::true_type;
};

// Words are looked up as views and copied only when new. Nearly all fit inside a std::string, and so in the table's own
// slot; a view into a mapped file would cost one more cache miss for each comparison.
using WordTable = boost::unordered_flat_map<std::string, int64_t, WordHash, std::equal_to<>>;

WordCounts count_words(const std::string& path) {
  struct Worker {
    std::string buffer;
    WordTable table;
  };
  const ChunkedText text(path);
  tbb::enumerable_thread_specific<Worker> workers;
  tbb::parallel_for(size_t{0}, text.chunks(), [&](size_t chunk) {
    Worker& worker = workers.local();
    for_each_word(text.read(chunk, worker.buffer), [&](std::string_view word) { ++worker.table[word]; });
  });

  WordTable total;
  for (Worker& worker : workers) {
    if (worker.table.size() > total.size()) total.swap(worker.table);
    for (const auto& [word, count] : worker.table) total[word] += count;
  }
  return {total.begin(), total.end()};
}

/// The body of a parallel_reduce: sums the points that are nearest to each centroid.
class ClusterSums {
 public:
  ClusterSums(std::span<const Point> points, std::span<const Point> centroids)
      : points_(points), centroids_(centroids), sums_(centroids.size()) {}
  ClusterSums(const ClusterSums& other, tbb::split) : ClusterSums(other.points_, other.centroids_) {}

  void operator()(const Range& range) {
    // Local copies stay in registers; the members would be loaded again after each store to a sum.
    const std::span centroids = centroids_;
    Sum* const sums = sums_.data();
    for (const Point point : points_.subspan(range.begin(), range.size())) {
      sums[nearest(point, centroids)] += {point.x, point.y, 1};
    }
  }

  void join(const ClusterSums& other) {
    for (size_t i = 0; i < sums_.size(); ++i) sums_[i] += other.sums_[i];
  }

  std::vector<Point> means() const {
    std::vector<Point> means(centroids_.begin(), centroids_.end());
    for (size_t i = 0; i < sums_.size(); ++i) {
      if (const Sum& sum = sums_[i]; sum.count > 0) means[i] = {sum.x / sum.count, sum.y / sum.count};
    }
    return means;
  }

 private:
  struct Sum {
    double x = 0;
    double y = 0;
    int64_t count = 0;

    void operator+=(const Sum& other) {
      x += other.x;
      y += other.y;
      count += other.count;
    }
  };

  std::span<const Point> points_;
  std::span<const Point> centroids_;
  std::vector<Sum> sums_;
};

std::vector<Point> k_means(const std::vector<Point>& points, size_t clusters, size_t iterations) {
  constexpr size_t kGrain = 4096;
  std::vector<Point> centroids = initial_centroids(points, clusters);
  for (size_t iteration = 0; iteration < iterations; ++iteration) {
    ClusterSums sums(points, centroids);
    tbb::parallel_reduce(Range(0, points.size(), kGrain), sums);
    centroids = sums.means();
  }
  return centroids;
}

/// Sums the gradients of `count` points, drawn with replacement.
Features sample_gradient(std::span<const LabelledPoint> points, const Features& weights, size_t count, Random random) {
  // Every draw misses the cache, so each point is fetched this many draws before it is used.
  constexpr size_t kAhead = 16;
  const auto draw = [&] {
    const LabelledPoint* point = &points[random.below(points.size())];
    __builtin_prefetch(&point->features);
    __builtin_prefetch(&point->label);
    return point;
  };
  std::array<const LabelledPoint*, kAhead> drawn;
  std::ranges::generate(drawn, draw);
  Features sum{};
  for (size_t i = 0; i < count; ++i) sum = add(sum, gradient(weights, *std::exchange(drawn[i % kAhead], draw())));
  return sum;
}

Features sgd(const std::vector<LabelledPoint>& points, size_t sample, size_t iterations, double rate) {
  constexpr size_t kGrain = 1024;
  Features weights{};
  for (size_t iteration = 0; iteration < iterations; ++iteration) {
    const auto add_range = [&](const Range& range, const Features& sum) {
      return add(sum, sample_gradient(points, weights, range.size(), Random(iteration * sample + range.begin())));
    };
    const Features sum = tbb::parallel_reduce(Range(0, sample, kGrain), Features{}, add_range, add);
    weights = descend(weights, scale(sum, 1.0 / sample), rate, iteration);
  }
  return weights;
}

void run_word_count(const Arguments& arguments) {
  time_runs(arguments, [&] { return count_words(arguments.text("input")); }, word_count_answer);
}

void run_k_means(const Arguments& arguments) {
  const auto points = load<Point>(arguments.text("input"));
  const auto job = [&] { return k_means(points, arguments.count("clusters"), arguments.count("iterations")); };
  time_runs(arguments, job, k_means_answer);
}

void run_sgd(const Arguments& arguments) {
  const auto points = load<LabelledPoint>(arguments.text("input"));
  const auto job = [&] {
    return sgd(points, arguments.count("sample"), arguments.count("iterations"), arguments.number("rate"));
  };
  time_runs(arguments, job, [&](const Features& weights) { return sgd_answer(weights, points); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return dispatch(argc, argv, {{"word-count", run_word_count}, {"k-means", run_k_means}, {"sgd", run_sgd}});
}
