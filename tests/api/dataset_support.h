// Seeded data for the tests of datasets, and a fixture that runs each test with many threads, one, and little memory.
#pragma once

#include <dalang/dalang.h>

#include <map>
#include <numeric>
#include <random>

#include "support.h"

namespace dalang::test {

struct Resources {
  const char* name;
  const char* threads;
  const char* memory;
};

inline void PrintTo(const Resources& resources, std::ostream* out) { *out << resources.name; }

class DatasetTest : public testing::TestWithParam<Resources> {
 protected:
  /// Collects the dataset, and keeps the job's report.
  template <class T>
  std::vector<Owned<T>> run(const Dataset<T>& dataset) {
    std::vector<Owned<T>> elements;
    Job job = context.job({dataset.to_vector(elements)});
    job.run();
    report = job.report();
    return elements;
  }

  /// Checks that the last run spilled if, and only if, memory is short.
  void expect_spill() const {
    EXPECT_EQ(report.spilled_bytes > 0, std::string_view(GetParam().name) == "LittleMemory");
  }

  Context context{Settings().set("threads", GetParam().threads).set("memory.limit", GetParam().memory)};
  Report report;
};

inline auto all_resources() {
  return testing::Values(Resources{"ManyThreads", "4", "1GB"}, Resources{"OneThread", "1", "1GB"},
                         Resources{"LittleMemory", "4", "2MB"});
}

/// Enough elements for many parts.
constexpr int64_t kMany = 60'000;

inline std::vector<int64_t> counting(int64_t size) {
  std::vector<int64_t> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

inline std::vector<int64_t> random_numbers(int64_t size, int64_t bound, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<int64_t> numbers(size);
  for (int64_t& number : numbers) number = static_cast<int64_t>(random() % bound);
  return numbers;
}

/// Every other word is too long for a std::string to hold in place, so that a wrong move shows.
inline std::string word_for(int64_t number) { return std::string(number % 2 * 20, 'w') + std::to_string(number); }

inline std::vector<std::string> random_words(int64_t size, int64_t bound, uint64_t seed) {
  std::vector<std::string> words;
  for (const int64_t number : random_numbers(size, bound, seed)) words.push_back(word_for(number));
  return words;
}

template <class T, class F>
auto mapped(const std::vector<T>& items, const F& function) {
  std::vector<std::decay_t<std::invoke_result_t<F, const T&>>> results;
  for (const T& item : items) results.push_back(std::invoke(function, item));
  return results;
}

template <class T, class F>
std::vector<T> filtered(std::vector<T> items, const F& keeps) {
  std::erase_if(items, std::not_fn(keeps));
  return items;
}

}  // namespace dalang::test
