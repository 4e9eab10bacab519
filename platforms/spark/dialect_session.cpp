// What the dialect relies on in a session, and how its forms tell the platform to decline.
#include <fmt/format.h>

#include "dialect.h"
#include "types.h"

namespace dalang::spark {
namespace {

constexpr std::string_view kRaised = "[USER_RAISED_EXCEPTION] ";
constexpr std::string_view kDeclines = "dalang declines <";

}  // namespace

const std::map<std::string, std::string>& session_settings() {
  static const std::map<std::string, std::string> kSettings = {
      // How text is read.
      {"spark.sql.variable.substitute", "false"},
      {"spark.sql.parser.escapedStringLiterals", "false"},
      {"spark.sql.ansi.enforceReservedKeywords", "false"},
      {"spark.sql.caseSensitive", "true"},
      {"spark.sql.timestampType", "TIMESTAMP_LTZ"},
      // What it means.
      {"spark.sql.ansi.enabled", "true"},
      {"spark.sql.session.timeZone", "UTC"},
      {"spark.sql.decimalOperations.allowPrecisionLoss", "false"},
      {"spark.sql.icu.caseMappings.enabled", "true"},
      {"spark.sql.crossJoin.enabled", "true"},
      {"spark.sql.datetime.java8API.enabled", "true"},
      {"spark.sql.files.ignoreCorruptFiles", "false"},
      {"spark.sql.files.ignoreMissingFiles", "false"},
      {"spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED"},
      {"spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED"},
      // Spark would copy a condition to the other side of a join, where it could fail. The plan has the safe copies.
      {"spark.sql.constraintPropagation.enabled", "false"},
      // Nor may it compute a repeated expression ahead of the AND or OR that protects it.
      {"spark.sql.subexpressionElimination.skipForShortcutExpr", "true"},
      // This rewrite of EXCEPT merges the conditions of both sides.
      {"spark.sql.optimizer.replaceExceptWithFilter", "false"},
  };
  return kSettings;
}

std::string decline_sql(std::string_view feature) {
  return fmt::format("raise_error({})", spark_text(fmt::format("{}{}>", kDeclines, feature)));
}

// A user's error() cannot pass for this, since its message starts with a space.
std::optional<std::string> declined_feature(const SparkFailure& failure) {
  for (std::string_view cause : failure.causes) {
    const size_t raised = cause.find(kRaised);
    if (raised == std::string_view::npos || failure.error_class != "USER_RAISED_EXCEPTION") continue;
    cause.remove_prefix(raised + kRaised.size());
    if (!cause.starts_with(kDeclines)) return std::nullopt;
    cause.remove_prefix(kDeclines.size());
    return std::string(cause.substr(0, cause.find('>')));
  }
  return std::nullopt;
}

bool may_decline(std::string_view sql) { return sql.find(kDeclines) != std::string_view::npos; }

}  // namespace dalang::spark
