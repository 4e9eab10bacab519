#include "learning/run_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "learning/hashing.h"

namespace dalang {
namespace {

using nlohmann::json;

constexpr std::array<std::string_view, 6> kKindNames = {"rows", "at_least", "ratio", "share", "call_ns", "run_ms"};
constexpr size_t kChecksumBytes = 17;

std::string checksum_of(std::string_view text) { return fmt::format("{:016x} ", stable_hash(text)); }

std::string sealed(const std::string& text) { return checksum_of(text) + text + "\n"; }

bool counts_rows(Sighting::Kind kind) { return kind == Sighting::Kind::Rows || kind == Sighting::Kind::AtLeast; }

bool has_stamp(Sighting::Kind kind) { return counts_rows(kind) || kind == Sighting::Kind::Run; }

// Lines are written without the JSON library, since each run writes one, and none has text that needs escapes.

template <class Item, class Write>
std::string list_text(const std::vector<Item>& items, const Write& write) {
  std::string text;
  for (const Item& item : items) text += (text.empty() ? "" : ",") + write(item);
  return "[" + text + "]";
}

std::string work_text(const WorkFigures& figures, double usual) {
  std::string text;
  for (size_t work = 0; work < figures.size(); ++work) {
    if (figures[work] == usual) continue;
    text += fmt::format(R"({}"{}":{:.4g})", text.empty() ? "" : ",", kWorkNames[work], figures[work]);
  }
  return "{" + text + "}";
}

std::string sighting_text(const Sighting& seen) {
  std::string text = fmt::format(R"({{"key":"{:016x}","{}":{:.12g})", seen.key,
                                 kKindNames.at(static_cast<size_t>(seen.kind)), seen.value);
  if (counts_rows(seen.kind)) text += fmt::format(R"(,"guess":{:.6g},"size":{:.6g})", seen.guess, seen.size);
  if (has_stamp(seen.kind)) text += fmt::format(R"(,"stamp":"{:016x}")", seen.stamp);
  return text + (seen.opaque ? R"(,"opaque":true})" : "}");
}

std::string timing_text(const StageTiming& stage) {
  return fmt::format(R"({{"platform":"{:016x}","busy_ms":{:.4g},"weight":{:.2g},"work_ms":{}}})", stage.platform,
                     stage.busy_ms, stage.weight, work_text(stage.work_ms, 0));
}

uint64_t hash_in(const json& text) { return std::stoull(text.get<std::string>(), nullptr, 16); }

double amount_in(const json& number) {
  const auto amount = number.get<double>();
  if (!std::isfinite(amount) || amount < 0) throw std::out_of_range("not an amount");
  return amount;
}

int64_t count_in(const json& number) { return static_cast<int64_t>(std::min(amount_in(number), 1e18)); }

WorkFigures work_in(const json& object, double usual) {
  WorkFigures figures{};
  for (size_t work = 0; work < figures.size(); ++work) {
    const auto found = object.find(kWorkNames[work]);
    figures[work] = found != object.end() ? amount_in(*found) : usual;
  }
  return figures;
}

Sighting sighting_in(const json& object) {
  const size_t kind = std::ranges::find_if(kKindNames, [&](std::string_view name) { return object.contains(name); }) -
                      kKindNames.begin();
  const double value = amount_in(object.at(kKindNames.at(kind)));
  Sighting seen{static_cast<Sighting::Kind>(kind), hash_in(object.at("key")), value, object.value("opaque", false)};
  if (counts_rows(seen.kind)) {
    seen.guess = amount_in(object.at("guess"));
    seen.size = amount_in(object.at("size"));
  }
  if (has_stamp(seen.kind)) seen.stamp = hash_in(object.at("stamp"));
  return seen;
}

template <class Read>
auto parse_line(std::string_view line, const Read& read) -> std::optional<decltype(read(json()))> {
  if (!is_intact_line(line)) return std::nullopt;
  try {
    return read(json::parse(line.substr(kChecksumBytes)));
  } catch (const json::exception&) {
    return std::nullopt;
  } catch (const std::logic_error&) {
    return std::nullopt;
  }
}

}  // namespace

RunRecord with_salt(RunRecord run, uint64_t salt) {
  run.salt = salt;
  run.query = salted_hash(salt, run.query);
  for (auto& seen : run.sightings) {
    seen.key = salted_hash(salt, seen.key);
    seen.stamp = salted_hash(salt, seen.stamp);
  }
  for (auto& stage : run.timings) stage.platform = salted_hash(salt, stage.platform);
  return run;
}

std::string run_line(const RunRecord& run) {
  std::string text = fmt::format(R"({{"salt":"{:016x}","time":{},"query":"{:016x}","seen":{})", run.salt, run.time,
                                 run.query, list_text(run.sightings, sighting_text));
  if (!run.timings.empty()) text += R"(,"stages":)" + list_text(run.timings, timing_text);
  return sealed(text + "}");
}

std::optional<RunRecord> parse_run_line(std::string_view line) {
  return parse_line(line, [](const json& object) {
    RunRecord run{hash_in(object.at("salt")), count_in(object.at("time")), hash_in(object.at("query"))};
    for (const auto& seen : object.at("seen")) run.sightings.push_back(sighting_in(seen));
    if (!object.contains("stages")) return run;
    for (const auto& stage : object.at("stages")) {
      run.timings.push_back({hash_in(stage.at("platform")), work_in(stage.at("work_ms"), 0),
                             amount_in(stage.at("busy_ms")), amount_in(stage.at("weight"))});
    }
    return run;
  });
}

std::string model_line(const std::vector<FittedCosts>& model) {
  return sealed(list_text(model, [](const FittedCosts& fitted) {
    return fmt::format(R"({{"platform":"{:016x}","time":{},"runs":{},"factors":{}}})", fitted.platform, fitted.time,
                       fitted.runs, work_text(fitted.factors, 1));
  }));
}

std::optional<std::vector<FittedCosts>> parse_model_line(std::string_view line) {
  return parse_line(line, [](const json& list) {
    std::vector<FittedCosts> model;
    for (const auto& fitted : list) {
      model.push_back({hash_in(fitted.at("platform")), count_in(fitted.at("time")), count_in(fitted.at("runs")),
                       work_in(fitted.at("factors"), 1)});
    }
    return model;
  });
}

bool is_intact_line(std::string_view line) {
  return line.size() > kChecksumBytes && line.ends_with('\n') &&
         line.starts_with(checksum_of(line.substr(kChecksumBytes, line.size() - kChecksumBytes - 1)));
}

bool has_timings(std::string_view line) { return line.ends_with("}}]}\n"); }

}  // namespace dalang
