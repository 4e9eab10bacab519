#include "functions_shim.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <random>

#include "dalang/text.h"
#include "dalang/worker/message_head.h"
#include "functions.h"
#include "types.h"

namespace dalang::spark {
namespace {

using Json = nlohmann::json;

/// What starts a report of the shim's. A report may hold a pickle, and Spark's messages quote users' data, so data
/// must not be able to pass for one.
const std::string& marker() {
  static const std::string text = [] {
    std::random_device random;
    return fmt::format("dalang-report-{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  }();
  return text;
}

/// Takes hexadecimal digits up to a colon from the front. Nothing if they are cut short.
std::optional<std::string> take_bytes(std::string_view& text) {
  std::string bytes;
  for (; !text.starts_with(':'); text.remove_prefix(2)) {
    uint8_t byte = 0;
    if (text.size() < 2 || std::from_chars(text.data(), text.data() + 2, byte, 16).ptr != text.data() + 2) {
      return std::nullopt;
    }
    bytes += static_cast<char>(byte);
  }
  text.remove_prefix(1);
  return bytes;
}

/// Writes `(function, type)` in the opcodes of Python's pickletools. PySpark's worker only checks that type's class.
class CommandPickle {
 public:
  void name(std::string_view module, std::string_view name) { bytes_ += fmt::format("c{}\n{}\n", module, name); }
  void begin_arguments() { bytes_ += '('; }
  void text(std::string_view text) { counted('X', text); }
  void bytes(std::string_view bytes) { counted('B', bytes); }
  void call() { bytes_ += "tR"; }

  std::string finish() && {
    name("pyspark.sql.types", "StructType");
    begin_arguments();
    call();
    return std::move(bytes_) + "\x86.";
  }

 private:
  void counted(char opcode, std::string_view bytes) {
    bytes_ += opcode;
    for (int shift = 0; shift < 32; shift += 8) bytes_ += static_cast<char>(bytes.size() >> shift);
    bytes_ += bytes;
  }

  std::string bytes_ = "\x80\x04";
};

std::string file_of(const ShimPart& part) { return "dalang-part-" + part.digest; }

/// The bytes that follow the order in a command.
class CommandParts {
 public:
  /// These give what the order calls them.
  Json add(const ShimPart& part) {
    if (!part.bytes) return file_of(part);
    all_.push_back(part.bytes);
    return all_.size() - 1;
  }
  Json add(const std::vector<Field>& fields) {
    return add(ShimPart{std::make_shared<const std::string>(ArrowIpc::get().write_stream(fields, {}).copy())});
  }

  const std::vector<std::shared_ptr<const std::string>>& all() const { return all_; }

 private:
  std::vector<std::shared_ptr<const std::string>> all_;
};

double seconds_of(const Configuration& settings, const std::string& key) {
  return std::chrono::duration<double>(settings.duration(key)).count();
}

Json program_json(const ShippedWorker& shipped, bool is_named, const Configuration& settings) {
  using enum worker::Outfit::Start;
  const worker::Outfit& outfit = shipped.outfit;
  Json command = Json::array();
  for (const auto& [text, is_place] : outfit.command) command.push_back(Json::array({text, is_place}));
  const char* elsewhere = outfit.start == Python ? "python" : "installed";
  return {{"title", title_of(*shipped.program)},
          {"setting", is_named ? fmt::format("workers.{}.cluster_command", shipped.program->name) : ""},
          {"package", shipped.package},
          {"start", outfit.start == Shipped ? "shipped" : elsewhere},
          {"command", std::move(command)},
          {"folder", outfit.folder},
          {"environment", shipped.program->environment},
          {"start_timeout", seconds_of(settings, "worker.start_timeout")}};
}

}  // namespace

std::string title_of(const worker::Program& program) {
  return fmt::format(R"(the worker "{}")", printable(program.name));
}

ShimPart make_shim_part(std::shared_ptr<const std::string> bytes, size_t most_inline, Client& client,
                        const std::stop_token& stop) {
  if (!bytes) bytes = std::make_shared<const std::string>();
  ShimPart part{.digest = worker::digest_of(*bytes)};
  if (bytes->size() <= most_inline) {
    part.bytes = std::move(bytes);
  } else {
    client.add_artifact_bytes("files/" + file_of(part), *bytes, stop);
  }
  return part;
}

RelationPtr shim_relation(RelationPtr input, const ShimChain& chain, const ShippedWorker& worker,
                          const Configuration& settings) {
  const std::vector<worker::Link>& links = chain.fused.links;
  std::vector<Type> types;
  for (const size_t field : chain.gives) types.push_back(links.back().output[field].type);
  if (types.empty()) types = types_of(channel_fields({}));

  CommandParts parts;
  std::vector<std::string> labels;
  Json open_parts = Json::array();
  bool has_payload = false;
  for (size_t i = 0; i < links.size(); ++i) {
    labels.push_back(links[i].call.label);
    has_payload |= links[i].call.payload != nullptr;
    open_parts.push_back(parts.add(chain.payloads[i]));
    open_parts.push_back(parts.add(links[i].input));
    open_parts.push_back(parts.add(links[i].output));
  }
  Json broadcasts = Json::array();
  for (const auto& [function, position, rows] : chain.broadcasts) {
    broadcasts.push_back(Json::array({function, position, rows.digest, parts.add(rows)}));
  }
  const Json order = {{"marker", marker()},
                      {"program", program_json(worker, !links[0].call.name.empty(), settings)},
                      {"timeout", seconds_of(settings, "worker.timeout")},
                      {"job", chain.job},
                      {"chain", chain.name},
                      {"labels", labels},
                      {"has_payload", has_payload},
                      {"open", Json::parse(worker::write_head({.type = "open", .functions = chain.fused.calls()}))},
                      {"open_parts", open_parts},
                      {"broadcasts", std::move(broadcasts)},
                      {"whole_runs", chain.fused.functions[0]->whole_runs},
                      {"keeps_order", chain.fused.keeps_order()},
                      {"input", open_parts[1]},
                      {"output", open_parts.back()},
                      {"gives", chain.gives},
                      {"most_rows", chain.most_rows ? Json(*chain.most_rows) : Json()},
                      {"held", parts.add(held_fields(types))}};

  std::vector<std::string> columns;
  while (columns.size() < links[0].input.size()) columns.push_back(fmt::format("c{}", columns.size()));
  if (std::ranges::any_of(chain.fused.functions, &worker::Function::gives_from_nothing)) columns.emplace_back("idle");

  CommandPickle pickle;
  pickle.name("dalang_shim", "Task");
  pickle.begin_arguments();
  pickle.text(order.dump(-1, ' ', false, Json::error_handler_t::replace));
  for (const auto& bytes : parts.all()) pickle.bytes(*bytes);
  pickle.call();
  return make_relation(SparkRelation::MapInArrow{.input = std::move(input),
                                                 .label = mended_utf8(join(labels, " -> ")),
                                                 .command = std::move(pickle).finish(),
                                                 .schema = ddl_schema(types),
                                                 .python_version = worker.python_version,
                                                 .columns = std::move(columns)});
}

RelationPtr python_trial(const std::string& python_version) {
  CommandPickle pickle;
  pickle.name("builtins", "iter");
  return make_relation(
      SparkRelation::MapInArrow{.input = make_relation(SparkRelation::Query{"SELECT id AS c0 FROM range(0, 1, 1, 1)"}),
                                .label = "trial",
                                .command = std::move(pickle).finish(),
                                .schema = "c0 BIGINT",
                                .python_version = python_version});
}

void throw_if_from_function(std::string_view message) {
  const size_t start = message.find(marker() + ":");
  if (start == std::string_view::npos) return;
  message.remove_prefix(start + marker().size() + 1);
  const std::optional<std::string> text = take_bytes(message);
  if (!text) return;
  const Json report = Json::parse(*text, nullptr, /*allow_exceptions=*/false);
  if (!report.is_object()) return;
  const auto title = report.at("title").get<std::string>();

  worker::WireMessage error;
  try {
    error = worker::read_head(report.at("head").get<std::string>()).message;
  } catch (const worker::WireError& wrong) {
    throw Error(fmt::format("{} broke the protocol: {}", title, wrong.what()));
  }
  if (error.kind == "host") throw Error(worker::printable_lines(error.message));
  if (error.kind == "query") throw QueryError(printable(error.message));
  error.parts = {SharedBytes::of(std::make_shared<const std::string>(take_bytes(message).value_or("")))};
  const auto payload = report.at("has_payload").get<bool>() ? std::make_shared<const std::string>() : nullptr;
  std::vector<worker::Call> calls;
  for (const Json& label : report.at("labels"))
    calls.push_back({.label = label.get<std::string>(), .payload = payload});
  worker::throw_reported(error, calls, title);
}

}  // namespace dalang::spark
