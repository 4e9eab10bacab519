// Prints a text's words in groups, one to a line. Words are similar if they have the same neighbours.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <iterator>
#include <numeric>
#include <sstream>

#include <dalang/dalang.h>

constexpr int64_t kDimensions = 100;
constexpr int64_t kIterations = 10;

using Words = std::vector<std::string>;
using Vector = std::vector<double>;
using WordVector = std::pair<std::string, Vector>;

Words split(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

double dot(const Vector& a, const Vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

Vector add(Vector a, const Vector& b) {
  std::ranges::transform(a, b, a.begin(), std::plus{});
  return a;
}

Vector normalize(Vector vector) {
  const double length = std::sqrt(dot(vector, vector));
  for (double& value : vector) value /= length;
  return vector;
}

// A word's vector has a dimension for each common word, and counts how often the two stand side by side.
void count_neighbours(const Words& words, dalang::Emit<WordVector>& emit, const Words& common) {
  const auto count = [&](const std::string& word, const std::string& neighbour) {
    const auto found = std::ranges::find(common, neighbour);
    if (found == common.end()) return;
    Vector vector(common.size());
    vector[found - common.begin()] = 1;
    emit({word, std::move(vector)});
  };
  for (size_t i = 1; i < words.size(); ++i) {
    count(words[i - 1], words[i]);
    count(words[i], words[i - 1]);
  }
}

dalang::Dataset<WordVector> word_vectors(const dalang::Dataset<Words>& lines) {
  const auto common = lines.flat_map([](Words words) { return words; })
                          .map([](std::string word) { return std::pair{std::move(word), int64_t{1}}; })
                          .reduce_by_key(std::plus{})
                          .top_k(kDimensions, [](const auto& entry) { return std::pair{entry.second, entry.first}; })
                          .keys();
  return lines.flat_map(count_neighbours, dalang::broadcast(common)).reduce_by_key(add).map_values(normalize);
}

int64_t nearest(const WordVector& word, const std::vector<Vector>& centres) {
  const auto similarity = [&](const Vector& centre) { return dot(word.second, centre); };
  return std::ranges::max_element(centres, {}, similarity) - centres.begin();
}

// The word itself breaks ties, so that each run chooses alike.
std::pair<double, std::string> remoteness(const WordVector& word, const std::vector<Vector>& centres) {
  return {-dot(word.second, centres[nearest(word, centres)]), word.first};
}

dalang::Dataset<Vector> find_centres(const dalang::Dataset<WordVector>& words, int64_t groups) {
  using Centres = dalang::Dataset<Vector>;
  const auto add_remotest = [&](const Centres& centres) {
    const auto remotest = words.top_k(1, remoteness, dalang::SortOrder::Descending, dalang::broadcast(centres));
    return centres.union_all(remotest.values());
  };
  const auto move_to_means = [&](const Centres& centres) {
    return words.key_by(nearest, dalang::broadcast(centres))
        .map_values(&WordVector::second)
        .reduce_by_key(add)
        .values()
        .map(normalize);
  };
  // One loop spreads the centres out, and the next refines them by k-means.
  return words.top_k(1).values().repeat(groups - 1, add_remotest).repeat(kIterations, move_to_means);
}

Words sorted_words(const std::vector<WordVector>& group) {
  Words words;
  for (const auto& [word, vector] : group) words.push_back(word);
  std::ranges::sort(words);
  return words;
}

int main(int argc, char** argv) try {
  if (argc != 3 || std::atoi(argv[2]) < 1) {
    std::cerr << "usage: " << argv[0] << " TEXT GROUPS\n";
    return 2;
  }
  const dalang::Context context;
  const auto words = word_vectors(context.read_text(argv[1]).map(split));
  const auto centres = find_centres(words, std::stoi(argv[2]));

  const auto groups = words.group_by(nearest, dalang::broadcast(centres)).values().map(sorted_words).sort();
  groups.for_each([](const Words& group) {
    for (const std::string& word : group) std::cout << word << (&word == &group.back() ? '\n' : ' ');
  });
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
