#include "guards.h"

#include <fmt/format.h>

#include "dalang/platform/platform.h"
#include "dalang/text.h"

namespace dalang::postgres {
namespace {

constexpr std::string_view kUndefinedObject = "42704";
// The server's message around these may be in any language.
constexpr std::string_view kDeclines = "dalang declines <";
constexpr std::string_view kFails = "dalang fails <";

std::string stop(std::string_view opening, std::string_view reason, const Guarded& site) {
  return fmt::format("current_setting('{}{}>' || left(concat({}), 0))::{}", opening, reason, site.operands, site.type);
}

std::optional<std::string> reason_in(std::string_view message, std::string_view opening) {
  const size_t start = message.find(opening);
  if (start == std::string_view::npos) return std::nullopt;
  message.remove_prefix(start + opening.size());
  return std::string(message.substr(0, message.find('>')));
}

}  // namespace

std::string declining(const char* feature, const Guarded& site) { return stop(kDeclines, feature, site); }

std::string failing(std::string_view message, const Guarded& site) { return stop(kFails, message, site); }

Sql decline_if(const Source& source, const char* feature, std::string_view condition, std::string_view form,
               const Guarded& site) {
  if (!source.allows(feature)) return std::nullopt;
  return fmt::format("(CASE WHEN {} THEN {} ELSE {} END)", condition, declining(feature, site), form);
}

std::string fail_if(std::string_view condition, std::string_view message, std::string_view form, const Guarded& site) {
  return fmt::format("(CASE WHEN {} THEN {} ELSE {} END)", condition, failing(message, site), form);
}

void throw_if_guard(const Source& source, std::string_view state, std::string_view message) {
  if (state != kUndefinedObject) return;
  if (const auto feature = reason_in(message, kDeclines)) {
    throw Declined(source.name, *feature,
                   fmt::format("source {} met a value on which it would not give the exact answer ({}). Run the query "
                               "with -p duckdb.",
                               quote_name(source.name), printable(*feature)));
  }
  if (const auto reason = reason_in(message, kFails)) {
    throw DataError(fmt::format("source {}: {}.", quote_name(source.name), printable(*reason)));
  }
}

}  // namespace dalang::postgres
