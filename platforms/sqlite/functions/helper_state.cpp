#include "helper_state.h"

#include <fmt/format.h>

#include "code_points.h"

namespace dalang::sqlite {
namespace {

/// A question takes about a thousand times as long as a row, so past this many it is better to move the rows.
constexpr size_t kMostAnswers = 1000;
/// Cases are asked for in blocks, as a script's letters are neighbours. Surrogates fill whole blocks.
constexpr char32_t kBlock = 1024;

}  // namespace

void HelperState::serve(const JobEnvironment& job) {
  stop_ = job.stop;
  duckdb_.reset();
  answers_.clear();
}

Value HelperState::evaluate(const std::string& expression, std::string_view text) {
  if (!duckdb_) duckdb_ = embedded_.connect("UTC", stop_);
  return duckdb_->rows("SELECT " + expression, {std::string(text)}).at(0).at(0);
}

const Value& HelperState::ask(const std::string& expression, std::string_view text) {
  auto question = std::pair(expression, std::string(text));
  if (const auto known = answers_.find(question); known != answers_.end()) return known->second;
  if (answers_.size() == kMostAnswers) decline("too much of its text is unusual");
  return answers_.emplace(std::move(question), evaluate(expression, text)).first->second;
}

std::string_view HelperState::in_case(Case wanted, char32_t code_point) {
  auto& known = cases_.at(static_cast<size_t>(wanted));
  if (const auto found = known.find(code_point); found != known.end()) return found->second;
  const char32_t first = code_point - code_point % kBlock;
  std::string block;
  for (char32_t each = first; each < first + kBlock; ++each) append_code_point(block, each);
  // DuckDB maps each code point to one.
  const auto mapped = std::get<std::string>(evaluate(wanted == Case::Upper ? "upper($1)" : "lower($1)", block));
  std::string_view rest = mapped;
  for (char32_t each = first; each < first + kBlock; ++each) known[each] = take_code_point(rest);
  return known.at(code_point);
}

double HelperState::random() {
  constexpr int kSpareBits = 11;
  if (!generator_) {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    generator_.emplace(seed);
  }
  return static_cast<double>((*generator_)() >> kSpareBits) * 0x1p-53;
}

void HelperState::decline(const std::string& reason) const {
  throw Declined(
      source_, kUnusualText,
      fmt::format("source {0} cannot compute this: {1}. Set sources.{0}.pushdown to filters.", source_, reason));
}

}  // namespace dalang::sqlite
