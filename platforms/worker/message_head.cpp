#include "dalang/worker/message_head.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "dalang/platform/argument_json.h"
#include "dalang/text.h"

namespace dalang::worker {
namespace {

using Json = nlohmann::json;

/// Values are read by recursion.
constexpr int kMostDepth = 200;
/// An error may quote a value of any size, and must still fit in a head.
constexpr size_t kMostErrorBytes = 64 << 10;

[[noreturn]] void reject(const std::string& problem) { throw WireError(problem, false); }

Argument argument_of(const Json& json) {
  try {
    return argument_from_json(json.dump());
  } catch (const QueryError& error) {
    reject(error.what());
  }
}

Json object_of(const Arguments& arguments) {
  Json object = Json::object();
  for (const auto& [name, value] : arguments) object[name] = Json::parse(argument_to_json(value));
  return object;
}

Json json_of(const Call& call) {
  return {{"name", call.name},
          {"label", call.label},
          {"arguments", object_of(call.arguments)},
          {"broadcasts", call.broadcasts}};
}

/// Labels and users' messages may be any bytes.
std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string abridged(const std::string& text) {
  return text.size() > kMostErrorBytes ? text.substr(0, kMostErrorBytes) + "..." : text;
}

/// Encoders differ in whether they leave out what is missing, or write null.
const Json* member(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && !found->is_null() ? &*found : nullptr;
}

std::string text_at(const Json& object, const char* key) {
  const Json* text = member(object, key);
  if (text != nullptr && !text->is_string()) reject(fmt::format("\"{}\" is not text", key));
  return text != nullptr ? text->get<std::string>() : "";
}

int64_t count_of(const Json& number, const char* key) {
  if (!number.is_number_unsigned() || number.get<uint64_t>() > INT64_MAX) {
    reject(fmt::format("\"{}\" has something other than a count", key));
  }
  return number.get<int64_t>();
}

int64_t count_at(const Json& object, const char* key) {
  const Json* number = member(object, key);
  return number != nullptr ? count_of(*number, key) : 0;
}

const Json::array_t& list_at(const Json& object, const char* key) {
  static const Json::array_t none;
  const Json* list = member(object, key);
  if (list != nullptr && !list->is_array()) reject(fmt::format("\"{}\" is not a list", key));
  return list != nullptr ? list->get_ref<const Json::array_t&>() : none;
}

Call call_of(const Json& json) {
  Call call{.name = text_at(json, "name"),
            .label = text_at(json, "label"),
            .broadcasts = static_cast<size_t>(count_at(json, "broadcasts"))};
  if (const Json* arguments = member(json, "arguments")) {
    for (const auto& [name, value] : arguments->items()) call.arguments[name] = argument_of(value);
  }
  return call;
}

FunctionFigures figures_of(const Json& json) {
  if (!json.is_array() || json.size() != 3 || !json[2].is_number() || json[2].get<double>() < 0) {
    reject("\"figures\" must have three numbers for each function");
  }
  return {count_of(json[0], "figures"), count_of(json[1], "figures"), json[2].get<double>()};
}

MessageHead head_of(const Json& json) {
  MessageHead head{{.type = text_at(json, "type"),
                    .protocol = count_at(json, "protocol"),
                    .language = text_at(json, "language"),
                    .chain = count_at(json, "chain"),
                    .position = static_cast<size_t>(count_at(json, "position")),
                    .kind = text_at(json, "kind"),
                    .message = text_at(json, "message"),
                    .trace = text_at(json, "trace")}};
  WireMessage& message = head.message;
  if (message.type.empty()) reject("a message has no type");
  if (const Json* function = member(json, "function")) {
    if (function->is_object()) {
      message.functions.push_back(call_of(*function));
    } else {
      message.function = count_of(*function, "function");
    }
  }
  for (const Json& function : list_at(json, "functions")) message.functions.push_back(call_of(function));
  for (const Json& figures : list_at(json, "figures")) message.figures.push_back(figures_of(figures));
  for (const Json& bytes : list_at(json, "parts")) head.part_bytes.push_back(count_of(bytes, "parts"));
  return head;
}

}  // namespace

std::string write_head(const WireMessage& message) {
  const std::string& type = message.type;
  Json json = {{"type", type}};
  if (type == "hello") {
    json.update({{"protocol", message.protocol}, {"language", message.language}});
  } else if (type == "error") {
    json.update({{"kind", message.kind}, {"message", abridged(message.message)}});
    if (!message.trace.empty()) json["trace"] = abridged(message.trace);
  } else if (type == "describe") {
    json["function"] = json_of(message.functions.at(0));
  } else if (type != "rows" && type != "done") {
    json["chain"] = message.chain;
    for (const Call& call : message.functions) json["functions"].push_back(json_of(call));
    if (type == "broadcast") json["position"] = message.position;
  }
  if (message.function) json["function"] = *message.function;
  for (const auto& [in, out, ns] : message.figures) json["figures"].push_back({in, out, std::llround(ns)});
  for (const SharedBytes& part : message.parts) json["parts"].push_back(part.size());
  return text_of(json);
}

std::string arguments_text(const Arguments& arguments) { return text_of(object_of(arguments)); }

MessageHead read_head(std::string_view text) {
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kMostDepth) reject("a message's head is nested too deeply");
    return true;
  };
  const Json json = Json::parse(text, limit_depth, /*allow_exceptions=*/false);
  if (!json.is_object()) reject("a message's head is not a JSON object");
  try {
    return head_of(json);
  } catch (const Json::exception&) {
    reject("an argument is not a plain value");
  }
}

std::string printable_lines(std::string_view text) {
  std::string lines;
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    lines += printable(replace_all(text.substr(0, end), "\t", "    ")) + '\n';
  }
  return std::string(trim(lines + printable(text)));
}

void blame(const std::string& label, const Failure& failure) {
  try {
    throw failure;
  } catch (const Failure&) {
    throw FunctionError(label);
  }
}

void throw_reported(const WireMessage& error, const std::vector<Call>& calls, const std::string& title) {
  const bool is_placed = error.function && *error.function < calls.size();
  const std::string label = is_placed ? calls[*error.function].label : labels_of(calls);
  std::string message = printable_lines(error.message);
  if (error.kind == "data") throw DataError(fmt::format("{}: {}", printable(label), message));
  if (error.kind == "usage") throw QueryError(fmt::format("{} cannot run {}: {}", title, printable(label), message));
  // Whoever made a payload knows the worker's language, and shows the trace in its way.
  const bool has_payload = std::ranges::any_of(calls, [](const Call& call) { return call.payload != nullptr; });
  if (!has_payload && !error.trace.empty()) message += '\n' + printable_lines(error.trace);
  blame(label, Failure(message, error.trace, error.parts.empty() ? "" : error.parts[0].copy()));
}

std::string labels_of(const std::vector<Call>& calls) {
  std::vector<std::string> labels;
  for (const Call& call : calls) labels.push_back(call.label);
  return join(labels, " or ");
}

}  // namespace dalang::worker
