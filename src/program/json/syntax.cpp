#include "program/json/syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "dalang/plan/value.h"
#include "dalang/platform/argument_json.h"
#include "dalang/text.h"
#include "program/json/format.h"

namespace dalang::plans {
namespace {

using Json = nlohmann::json;

constexpr size_t kLongestComplaint = 200;

class StrictParser final : public nlohmann::json_sax<Json> {
 public:
  StrictParser(std::string_view text, size_t most_depth)
      : text_(text), most_depth_(most_depth), stream_(std::string(text)) {}

  Json parse() {
    if (trim(text_).empty()) throw QueryError("the plan is empty.");
    // The library would take it for the end.
    if (const size_t zero = text_.find('\0'); zero != std::string_view::npos) fail_at(zero, "a zero byte is not JSON");
    Json::sax_parse(stream_, this);
    return std::move(root_);
  }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override {
    if (value > INT64_MAX) fail_too_big(std::to_string(value));
    return add(static_cast<int64_t>(value));
  }
  bool number_float(double value, const std::string& spelling) override {
    if (spelling.find_first_not_of("-0123456789") == std::string::npos) fail_too_big(spelling);
    return add(value);
  }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(Json::binary_t& /*value*/) override { return false; }

  bool start_object(size_t /*size*/) override { return open(Json::object()); }
  bool start_array(size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& key) override {
    if (open_.back()->contains(key)) fail(fmt::format("the key \"{}\" is there twice", key));
    key_ = std::move(key);
    return true;
  }

  bool parse_error(size_t bytes_read, const std::string& /*token*/, const Json::exception& error) override {
    // "[json.exception...] parse error at ...: syntax error while parsing value - invalid literal; last read: '...'"
    std::string_view message = error.what();
    const size_t dash = message.find(" - ");
    message.remove_prefix(dash != std::string_view::npos ? dash + 3 : message.find("] ") + 2);
    fail_at(bytes_read - 1, message.substr(0, std::min(message.find("; last read"), kLongestComplaint)));
  }

 private:
  Json& place() {
    if (open_.empty()) return root_;
    return open_.back()->is_object() ? (*open_.back())[key_] : open_.back()->emplace_back();
  }
  bool add(Json value) {
    place() = std::move(value);
    return true;
  }
  bool open(Json container) {
    if (open_.size() == most_depth_) fail(fmt::format("lists and objects nest more than {} deep", most_depth_));
    open_.push_back(&(place() = std::move(container)));
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  [[noreturn]] void fail_too_big(const std::string& digits) {
    fail(fmt::format("the integer {:.50} does not fit in 64 signed bits. Write it as text", digits));
  }
  [[noreturn]] void fail(std::string_view problem) {
    const std::streamoff bytes_read = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    fail_at(static_cast<size_t>(bytes_read) - 1, problem);
  }
  [[noreturn]] void fail_at(size_t offset, std::string_view problem) const {
    const std::string_view before = text_.substr(0, offset);
    throw QueryError(fmt::format("line {}, column {} of the plan: {}.", std::ranges::count(before, '\n') + 1,
                                 utf8_length(before.substr(before.rfind('\n') + 1)) + 1, printable(problem)));
  }

  std::string_view text_;
  size_t most_depth_;
  std::istringstream stream_;
  Json root_;
  std::vector<Json*> open_;
  std::string key_;
};

std::optional<Argument> read_typed(const Json& type, const Json& text) {
  if (!type.is_string() || !text.is_string()) return {};
  try {
    return Argument::typed(type.get<std::string>(), text.get<std::string>());
  } catch (const UsageError&) {
    return {};
  }
}

std::optional<Argument> read_tagged(const Json& object) {
  if (object.size() == 2 && object.contains("type") && object.contains("text")) {
    return read_typed(object.at("type"), object.at("text"));
  }
  if (object.size() != 1 || !object.front().is_string()) return {};
  const auto& text = object.front().get_ref<const std::string&>();
  if (object.contains("bytes")) return from_hex(text);
  if (!object.contains("double")) return {};
  if (text == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (text == "Infinity") return std::numeric_limits<double>::infinity();
  if (text == "-Infinity") return -std::numeric_limits<double>::infinity();
  return {};
}

struct ArgumentWriter {
  std::string operator()(std::nullptr_t) const { return "null"; }
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(int64_t number) const { return std::to_string(number); }
  std::string operator()(double number) const {
    if (!std::isfinite(number)) return fmt::format(R"({{"double": "{}"}})", value_text(number, TypeId::Double));
    const std::string digits = fmt::format("{}", number);
    return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
  }
  std::string operator()(const std::string& text) const {
    return is_utf8(text) ? Json(text).dump() : fmt::format(R"({{"bytes": "{}"}})", value_text(text, TypeId::Blob));
  }
  std::string operator()(const Argument::Typed& typed) const {
    if (!is_utf8(typed.text)) throw UsageError("the text of one of its values is not UTF-8.");
    return fmt::format(R"({{"type": {}, "text": {}}})", Json(typed.type).dump(), Json(typed.text).dump());
  }
  std::string operator()(const Argument::List& list) const {
    // One more level may be needed for a value that JSON lacks.
    if (depth + 1 >= kMostDepth) throw UsageError("its lists nest too deeply.");
    std::vector<std::string> items;
    items.reserve(list.size());
    for (const auto& item : list) items.push_back(argument_json(item, depth + 1));
    return "[" + join(items, ", ") + "]";
  }

  size_t depth;
};

}  // namespace

Json parse_strictly(std::string_view text, size_t most_depth) { return StrictParser(text, most_depth).parse(); }

std::optional<std::string> from_hex(std::string_view hex) {
  std::string bytes;
  for (; hex.size() >= 2; hex.remove_prefix(2)) {
    uint8_t byte = 0;
    if (std::from_chars(hex.data(), hex.data() + 2, byte, 16).ptr != hex.data() + 2) return {};
    bytes += static_cast<char>(byte);
  }
  return hex.empty() ? std::optional(bytes) : std::nullopt;
}

Argument read_argument(const Json& json, const std::string& what) {
  if (json.is_null()) return nullptr;
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_array()) {
    Argument::List items;
    items.reserve(json.size());
    for (const auto& item : json) items.push_back(read_argument(item, what));
    return items;
  }
  if (auto value = read_tagged(json)) return *std::move(value);
  throw QueryError(what + R"( has an object, which must be {"double": "NaN"}, "Infinity" or "-Infinity", or )"
                          R"({"bytes": "HEX"}, or {"type": "DATE", "text": "2024-01-31"} with any scalar type.)");
}

std::string argument_json(const Argument& argument, size_t depth) {
  return std::visit(ArgumentWriter{depth}, argument.value());
}

}  // namespace dalang::plans

std::string dalang::argument_to_json(const Argument& argument) { return plans::argument_json(argument, 0); }

dalang::Argument dalang::argument_from_json(std::string_view json) {
  return plans::read_argument(plans::parse_strictly(json, plans::kMostDepth), "an argument");
}
