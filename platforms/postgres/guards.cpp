#include "guards.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/platform/platform.h"
#include "dalang/text.h"

namespace dalang::postgres {
namespace {

constexpr std::string_view kUndefinedObject = "42704";
// The server's message around these may be in any language.
constexpr std::string_view kDeclines = "dalang declines <";
constexpr std::string_view kFails = "dalang fails <";
constexpr std::string_view kRefuses = "dalang refuses <";

std::string stop(std::string_view opening, std::string_view reason, const Guarded& site) {
  return fmt::format("current_setting('{}{}>' || left(concat({}), 0))::{}", opening, reason, site.operands, site.type);
}

}  // namespace

std::string declining(const char* feature, const Guarded& site) { return stop(kDeclines, feature, site); }

std::string failing(std::string_view message, const Guarded& site) { return stop(kFails, message, site); }

std::string refusing(std::string_view message) {
  return fmt::format("current_setting('{}' || {} || '>') IS NULL", kRefuses, message);
}

// The message may be a constant. random() keeps the planner from evaluating the call for an estimate.
FunctionRule error_rule() {
  return {"error",
          {TypeSet{TypeId::Text}},
          fmt::format("current_setting('{}' || {{0}} || '>' || left(random()::text, 0))::int4", kFails)};
}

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
  const size_t start = std::min({message.find(kDeclines), message.find(kFails), message.find(kRefuses)});
  const size_t end = message.rfind('>');
  if (start == std::string_view::npos || end == std::string_view::npos || end < start) return;
  const std::string_view guard = message.substr(start, end - start);
  const std::string reason = printable(guard.substr(guard.find('<') + 1));
  if (guard.starts_with(kRefuses)) throw DataError(reason);
  if (guard.starts_with(kFails)) throw DataError(fmt::format("source {}: {}.", quote_name(source.name), reason));
  throw Declined(source.name, reason,
                 fmt::format("source {} met a value for which it has no exact answer ({}). Set {} to filters.",
                             quote_name(source.name), reason, source.key("pushdown")));
}

}  // namespace dalang::postgres
