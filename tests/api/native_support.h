// What the tests of the native platform share.
#pragma once

#include <numeric>

#include "dalang/dalang.h"
#include "support.h"

namespace dalang::test::on_native {

using Numbers = std::vector<int64_t>;
using Lines = std::vector<std::string>;

inline Settings native_settings(int threads = 2) {
  return Settings().set("prefer", "native").set("threads", std::to_string(threads));
}

/// Native operators and channels get a quarter of it.
inline Settings tight_settings(int threads = 2) { return native_settings(threads).set("memory.limit", "4MB"); }

inline Numbers numbers_below(int64_t count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

template <class T>
struct Outcome {
  std::vector<T> elements;
  Report report;
};

/// Runs it, and checks that no other platform had a part.
template <class T>
Outcome<T> run_natively(const Context& context, const Dataset<T>& dataset) {
  Outcome<T> outcome;
  Job job = context.job({dataset.to_vector(outcome.elements)});
  job.run();
  outcome.report = job.report();
  for (const auto& stage : outcome.report.stages) EXPECT_NE(stage.platform, "duckdb") << job.explain();
  return outcome;
}

template <class T>
std::vector<T> elements_of(const Context& context, const Dataset<T>& dataset) {
  return run_natively(context, dataset).elements;
}

}  // namespace dalang::test::on_native
