// What the helper functions of one connection share.
#pragma once

#include <exception>
#include <random>
#include <unordered_map>

#include "dalang/platform/plugin.h"

namespace dalang::sqlite {

class ValueStore;

/// The feature that is declined when the helpers cannot answer for the text that they meet, or only slowly.
inline constexpr const char* kUnusualText = "unusual text";

/// Where an answer depends on Unicode's tables or on a rare spelling, the helpers get it from the embedded DuckDB.
/// A copy of its rules here would differ from it sooner or later.
class HelperState {
 public:
  enum class Case : uint8_t { Lower, Upper };

  HelperState(std::string source, EmbeddedDatabase& embedded) : source_(std::move(source)), embedded_(embedded) {}

  /// Starts afresh for a job.
  void serve(const JobEnvironment& job);

  /// DuckDB's value of an `expression` over the text `$1`.
  const Value& ask(const std::string& expression, std::string_view text);
  /// The code point in the other case, as UTF-8.
  std::string_view in_case(Case wanted, char32_t code_point);
  double random();
  [[noreturn]] void decline(const std::string& reason) const;

  std::exception_ptr failure;         ///< What a helper threw. SQLite passes on only a message.
  const ValueStore* store = nullptr;  ///< That of the write that is running.

 private:
  Value evaluate(const std::string& expression, std::string_view text);

  std::string source_;
  EmbeddedDatabase& embedded_;
  std::stop_token stop_;
  std::unique_ptr<EmbeddedConnection> duckdb_;
  std::map<std::pair<std::string, std::string>, Value> answers_;
  std::array<std::unordered_map<char32_t, std::string>, 2> cases_;
  std::optional<std::mt19937_64> generator_;
};

}  // namespace dalang::sqlite
