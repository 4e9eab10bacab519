// Writes a job's input from a fixed seed, and prints the answer that the contenders must give.
//
//   dataflow_generate word-count output=FILE size=BYTES
//   dataflow_generate k-means    output=FILE size=POINTS clusters=K iterations=N
//   dataflow_generate sgd        output=FILE size=POINTS sample=N iterations=N rate=X
//
// Words are counted as they are drawn. The other answers come from plain loops on one thread.

#include <algorithm>
#include <unordered_set>

#include "harness.h"
#include "random.h"

namespace bench {
namespace {

constexpr uint64_t kSeed = 1;
constexpr size_t kVocabularySize = 300'000;
constexpr Features kPlantedWeights = {1.5, -1.2, 0.9, -0.7, 0.5, -0.3, 0.2, 0};

class Output {
 public:
  explicit Output(const Arguments& arguments) : path_(arguments.text("output")), file_(path_, std::ios::binary) {}

  template <class Range>
  void write(const Range& values) {
    file_.write(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(values[0]));
    if (!file_) throw std::runtime_error("cannot write " + path_);
  }

  void close() {
    file_.close();
    if (!file_) throw std::runtime_error("cannot write " + path_);
  }

 private:
  std::string path_;
  std::ofstream file_;
};

/// Distinct words with counts of zero, the most frequent first. As in a natural language, rarer words are longer.
WordCounts make_vocabulary(Random& random) {
  WordCounts vocabulary;
  std::unordered_set<std::string> seen;
  while (vocabulary.size() < kVocabularySize) {
    const double rarity = std::log(vocabulary.size() + 1.0);
    std::string word(static_cast<size_t>(2 + rarity * (0.4 + 0.17 * random.exponential())), ' ');
    for (char& letter : word) letter = static_cast<char>('a' + random.below(26));
    if (seen.insert(word).second) vocabulary.emplace_back(word, 0);
  }
  return vocabulary;
}

/// Zipf's law: a word's frequency falls as one over its rank.
size_t draw_rank(Random& random) {
  const auto rank = static_cast<size_t>(std::exp(random.uniform() * std::log(kVocabularySize + 1.0)));
  return std::min(rank, kVocabularySize) - 1;
}

/// The rare tabs and double spaces catch a contender that splits wrongly.
std::string_view draw_gap(Random& random) {
  const uint64_t choice = random.below(100);
  return choice == 0 ? "\t" : choice == 1 ? "  " : " ";
}

void generate_text(const Arguments& arguments) {
  Random random(kSeed);
  WordCounts counts = make_vocabulary(random);
  Output output(arguments);
  std::string line;
  for (size_t written = 0, size = arguments.count("size"); written < size; written += line.size()) {
    line.clear();
    for (size_t left = 4 + random.below(17); left > 0; --left) {
      auto& [word, count] = counts[draw_rank(random)];
      ++count;
      line += word;
      line += left > 1 ? draw_gap(random) : "\n";
    }
    output.write(line);
  }
  output.close();
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
  std::cout << word_count_answer(counts) << '\n';
}

std::vector<Point> reference_k_means(const std::vector<Point>& points, size_t clusters, size_t iterations) {
  std::vector<Point> centroids = initial_centroids(points, clusters);
  for (size_t iteration = 0; iteration < iterations; ++iteration) {
    std::vector<Point> sums(clusters);
    std::vector<size_t> counts(clusters);
    for (const Point& point : points) {
      const size_t cluster = nearest(point, centroids);
      sums[cluster].x += point.x;
      sums[cluster].y += point.y;
      ++counts[cluster];
    }
    for (size_t i = 0; i < clusters; ++i) {
      if (counts[i] > 0) centroids[i] = {sums[i].x / counts[i], sums[i].y / counts[i]};
    }
  }
  return centroids;
}

/// Overlapping Gaussian clusters in a square of side 100, in random order.
void generate_points(const Arguments& arguments) {
  Random random(kSeed);
  std::vector<Point> centres(arguments.count("clusters"));
  for (Point& centre : centres) centre = {100 * random.uniform(), 100 * random.uniform()};
  std::vector<Point> points(arguments.count("size"));
  for (Point& point : points) {
    const Point centre = centres.at(random.below(centres.size()));
    point = {centre.x + 5 * random.normal(), centre.y + 5 * random.normal()};
  }
  Output output(arguments);
  output.write(points);
  output.close();
  std::cout << k_means_answer(reference_k_means(points, centres.size(), arguments.count("iterations"))) << '\n';
}

Features reference_sgd(const std::vector<LabelledPoint>& points, const Arguments& arguments, Random& random) {
  const size_t sample = arguments.count("sample");
  Features weights{};
  for (size_t iteration = 0; iteration < arguments.count("iterations"); ++iteration) {
    Features sum{};
    for (size_t i = 0; i < sample; ++i) sum = add(sum, gradient(weights, points.at(random.below(points.size()))));
    weights = descend(weights, scale(sum, 1.0 / sample), arguments.number("rate"), iteration);
  }
  return weights;
}

/// Standard normal features, with labels drawn from a logistic model.
void generate_labelled_points(const Arguments& arguments) {
  Random random(kSeed);
  std::vector<LabelledPoint> points(arguments.count("size"));
  for (LabelledPoint& point : points) {
    for (double& feature : point.features) feature = random.normal();
    point.label = random.uniform() < probability(kPlantedWeights, point.features) ? 1 : 0;
  }
  Output output(arguments);
  output.write(points);
  output.close();
  std::cout << sgd_answer(reference_sgd(points, arguments, random), points) << '\n';
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return dispatch(argc, argv,
                  {{"word-count", generate_text}, {"k-means", generate_points}, {"sgd", generate_labelled_points}});
}
