#include "pin/document.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "dalang/context.h"
#include "dalang/text.h"
#include "program/json/syntax.h"

namespace dalang::pinning {
namespace {

constexpr std::string_view kFormat = "dalang pinned plan";
constexpr int64_t kVersion = 1;
/// Each level of an expression takes two, and DuckDB allows 1,000.
constexpr size_t kDeepest = 4000;
constexpr size_t kLineWidth = 120;
/// Below it, a double holds every integer.
constexpr double kExactIntegers = 1e15;

/// Keys come in this order, so that what a reviewer looks for is first. Others follow by name, and then the
/// checksums.
constexpr auto kKeyOrder = std::to_array<std::string_view>(
    {"format", "version", "written_by", "program", "parameters", "id",    "op",      "about",     "call",
     "cast",   "name",    "platform",   "source",  "column",     "value", "type",    "sql",       "tables",
     "stages", "stage",   "from",       "channel", "inputs",     "rows",  "results", "constants", "operators"});

bool is_integral(double number) { return std::abs(number) < kExactIntegers && number == std::trunc(number); }

/// FNV-1a. It guards against accidents, and is no signature.
class Hasher {
 public:
  void add(const Json& json) {
    if (json.is_object()) {
      add_bytes("{");
      for (const auto& member : json.items()) {
        add_text(member.key());
        add(member.value());
      }
      add_bytes("}");
    } else if (json.is_array()) {
      add_bytes("[");
      for (const Json& item : json) add(item);
      add_bytes("]");
    } else if (json.is_string()) {
      add_text(json.get_ref<const std::string&>());
    } else {
      add_bytes((json.is_number_float() ? fmt::format("{:.17g}", json.get<double>()) : json.dump()) + ",");
    }
  }
  uint64_t value() const { return state_; }

 private:
  void add_text(const std::string& text) {
    add_bytes(std::to_string(text.size()) + ":");
    add_bytes(text);
  }
  void add_bytes(std::string_view bytes) {
    for (const unsigned char byte : bytes) state_ = (state_ ^ byte) * 0x100000001b3;
  }

  uint64_t state_ = 0xcbf29ce484222325;
};

/// Each with what goes before its value.
std::vector<std::pair<std::string, const Json*>> members_in_order(const Json& json) {
  std::vector<std::pair<std::string, const Json*>> members;
  for (const auto& member : json.items()) members.emplace_back(json.is_object() ? member.key() : "", &member.value());
  if (!json.is_object()) return members;
  std::ranges::stable_sort(members, {}, [](const auto& member) {
    return std::pair(member.first == "checksums", std::ranges::find(kKeyOrder, member.first));
  });
  for (auto& member : members) member.first = Json(member.first).dump() + ": ";
  return members;
}

/// False, with part of it written, if the text would pass `end`.
bool write_on_line(const Json& json, size_t end, std::string& out) {
  if (!json.is_structured()) return (out += json.dump()).size() <= end;
  if (out.size() + json.size() > end) return false;
  out += json.is_object() ? '{' : '[';
  const char* separator = "";
  for (const auto& [label, value] : members_in_order(json)) {
    out += std::exchange(separator, ", ") + label;
    if (!write_on_line(*value, end, out)) return false;
  }
  out += json.is_object() ? '}' : ']';
  return out.size() <= end;
}

void write(const Json& json, size_t depth, std::string& out) {
  const size_t start = out.size();
  if (write_on_line(json, out.rfind('\n') + kLineWidth, out) || !json.is_structured()) return;
  out.resize(start);
  out += json.is_object() ? '{' : '[';
  const char* separator = "\n";
  for (const auto& [label, value] : members_in_order(json)) {
    out += std::exchange(separator, ",\n") + std::string(2 * depth + 2, ' ') + label;
    write(*value, depth + 1, out);
  }
  out += '\n' + std::string(2 * depth, ' ') + (json.is_object() ? '}' : ']');
}

void check_version(const Json& document) {
  const Json& version = document.at("version");
  if (!version.is_number_integer() || version < 1) throw DamagedPin("there is no version " + version.dump());
  if (version <= kVersion) return;
  throw QueryError(fmt::format("the pinned plan's version is {}, but dalang {} reads only up to {}. Upgrade dalang.",
                               version.dump(), dalang::version(), kVersion));
}

void check_sums(const Json& document) {
  const Json& sums = document.at("checksums");
  const auto fail = [](const std::string& key) {
    throw QueryError(fmt::format(
        R"(the pinned plan was edited or damaged: "{}" is not as it was saved. Pin the job again.)", printable(key)));
  };
  for (const auto& member : document.items()) {
    if (member.key() != "checksums" && sums.value(member.key(), "") != digest(member.value())) fail(member.key());
  }
  for (const auto& sum : sums.items()) {
    if (!document.contains(sum.key())) fail(sum.key());
  }
}

}  // namespace

std::string write_document(const Json& contents) {
  // Names and comments, which are only for people, need not be UTF-8.
  Json document = Json::parse(contents.dump(-1, ' ', false, Json::error_handler_t::replace));
  document["format"] = kFormat;
  document["version"] = kVersion;
  document["written_by"] = fmt::format("dalang {}", version());
  Json sums;
  for (const auto& member : document.items()) sums[member.key()] = digest(member.value());
  document["checksums"] = std::move(sums);
  std::string text = "\n";
  write(document, 0, text);
  return text.substr(1) + '\n';
}

Json read_document(std::string_view text) {
  Json document;
  try {
    document = plans::parse_strictly(text, kDeepest);
  } catch (const QueryError& error) {
    throw QueryError(fmt::format("the pinned plan is damaged: {}", error.what()));
  }
  if (!document.is_object() || document.value("format", Json()) != kFormat) {
    throw QueryError(fmt::format(R"(this is no pinned plan: it lacks "format": "{}".)", kFormat));
  }
  reading("its head", [&] {
    check_version(document);  // First, since a later version may have other checksums.
    check_sums(document);
  });
  return document;
}

bool claims_to_be_document(std::string_view text) {
  if (text.find(fmt::format("\"{}\"", kFormat)) == std::string_view::npos) return false;
  try {
    return plans::parse_strictly(text, kDeepest).contains("format");
  } catch (const QueryError&) {
    return true;
  }
}

std::string digest(const Json& json) {
  Hasher hasher;
  hasher.add(json);
  return fmt::format("{:016x}", hasher.value());
}

Json estimate_json(double number) {
  constexpr double kGreatest = 1e300;
  const std::string digits = fmt::format("{:.6g}", number > 0 ? std::min(number, kGreatest) : 0);
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return is_integral(number) ? Json(static_cast<int64_t>(number)) : Json(number);
}

double read_estimate(const Json& json) {
  if (json.get<double>() < 0) throw DamagedPin("an estimate is negative");
  return json.get<double>();
}

Json lines_json(std::string_view text) {
  Json lines = Json::array();
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

const Json& list_at(const Json& object, const char* key) {
  static const Json empty = Json::array();
  const auto found = object.find(key);
  if (found == object.end()) return empty;
  if (!found->is_array()) throw DamagedPin(fmt::format("\"{}\" is no list", key));
  return *found;
}

void reading(const std::string& place, const std::function<void()>& read) {
  const auto fail = [&](std::string_view problem) {
    throw QueryError(fmt::format("the pinned plan is damaged, in {}: {}.", place, printable(problem)));
  };
  try {
    read();
  } catch (const DamagedPin& error) {
    fail(error.what());
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail(message.substr(message.find("] ") + 2));
  }
}

void no_longer_applies(const std::string& cause) {
  throw QueryError(fmt::format("the pinned plan no longer applies: {}.", printable(cause)));
}

}  // namespace dalang::pinning
