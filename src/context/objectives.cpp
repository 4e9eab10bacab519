#include "context/objectives.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "context/context_state.h"
#include "dalang/text.h"

namespace dalang {
namespace {

constexpr const char* kPricePerSecond = "price_per_second";
constexpr const char* kPricePerByte = "price_per_byte";
constexpr const char* kWattsPerCore = "watts_per_core";
constexpr const char* kJoulesPerByte = "joules_per_byte";

/// What a platform charges, in money or in joules.
struct Tariff {
  double per_second = 0;
  double per_byte = 0;
};

/// By the platforms' names.
using Tariffs = std::map<std::string, Tariff>;

Tariffs read_tariffs(const ContextState& context, const Configuration& settings, const char* per_second,
                     const char* per_byte) {
  Tariffs tariffs;
  const auto read = [&](const std::string& name, const std::string& prefix) {
    tariffs[name] = {settings.number(prefix + per_second), settings.number(prefix + per_byte)};
  };
  for (const auto& plugin : context.plugins) {
    for (const auto& engine : plugin.engines) read(engine.kind, engine.kind + ".");
    for (const auto& cluster : plugin.clusters) read(cluster.kind, cluster.kind + ".");
  }
  for (const auto& source : context.schema.sources()) {
    if (has_own_prices(*source.kind, context.plugins)) read(source.name, fmt::format("sources.{}.", source.name));
  }
  return tariffs;
}

/// Holding rows and driving loops belong to no engine, and are free.
CostModel charging(Tariffs tariffs, double (*seconds)(const Usage&)) {
  return [tariffs = std::move(tariffs), seconds](const Usage& usage) {
    const auto found = usage.platform != nullptr ? tariffs.find(usage.platform->name()) : tariffs.end();
    if (found == tariffs.end()) return 0.0;
    const double price = seconds(usage) * found->second.per_second + usage.bytes * found->second.per_byte;
    return std::min(price, std::numeric_limits<double>::max());
  };
}

CostModel money(const ContextState& context, const Configuration& settings) {
  Tariffs tariffs = read_tariffs(context, settings, kPricePerSecond, kPricePerByte);
  const auto is_free = [](const auto& entry) { return entry.second.per_second == 0 && entry.second.per_byte == 0; };
  if (std::ranges::all_of(tariffs, is_free)) {
    throw UsageError(fmt::format(
        "optimizer.objective is money, but no price is set, so every plan would be free. Set {} or {} under "
        "sources.NAME for a database, or under its kind for an embedded engine or a cluster.",
        kPricePerSecond, kPricePerByte));
  }
  return charging(std::move(tariffs), [](const Usage& usage) { return usage.ms / 1e3; });
}

/// Cores that share the work end sooner but use no less, so this counts processor time.
CostModel energy(const ContextState& context, const Configuration& settings) {
  return charging(read_tariffs(context, settings, kWattsPerCore, kJoulesPerByte),
                  [](const Usage& usage) { return (usage.cost.cpu_ns + usage.cost.serial_ns) / 1e9; });
}

/// Runs a plugin's code, and says whose it is if it throws.
template <class Call>
auto naming_model(const std::string& model, const Call& call) {
  try {
    return call();
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& error) {
    throw UsageError(fmt::format("{} failed: {}", model, error.what()));
  } catch (...) {
    throw UsageError(model + " failed with an exception that is no std::exception");
  }
}

std::string describe(const Usage& usage) {
  return fmt::format("{} on {}",
                     usage.node != nullptr
                         ? "the operator " + operator_name(usage.node->op)
                         : fmt::format("the work \"{}\"", kWorkNames.at(static_cast<size_t>(usage.work))),
                     usage.platform != nullptr ? usage.platform->name() : "no platform");
}

CostModel plugin_model(const Plugin& plugin, const Objective& objective, const Configuration& settings) {
  const std::string name =
      fmt::format(R"(the objective "{}" of plugin "{}")", printable(objective.name), printable(plugin.name));
  const CostModel model = naming_model(name, [&] { return objective.make(settings); });
  if (!model) throw UsageError(name + " gave no cost model");
  return [name, model](const Usage& usage) {
    const double price = naming_model(name, [&] { return model(usage); });
    if (std::isfinite(price) && price >= 0) return price;
    throw UsageError(fmt::format("{} gave the price {} for {}. A price must be finite and not negative.", name, price,
                                 printable(describe(usage))));
  };
}

}  // namespace

std::vector<std::string> objective_names(const std::vector<Plugin>& plugins) {
  std::vector<std::string> names = {"time", "money", "energy"};
  for (const auto& plugin : plugins) {
    for (const auto& objective : plugin.objectives) names.push_back(objective.name);
  }
  return names;
}

std::vector<SettingSpec> price_settings(bool embedded) {
  using enum SettingSpec::Kind;
  return {
      {kPricePerSecond, Number, "0", "What a second of its time costs"},
      {kPricePerByte, Number, "0", "What a byte into or out of it costs"},
      {kWattsPerCore, Number, "10", "The power that one of its busy cores draws"},
      // Within the process, moving rows is processor time and nothing else.
      {kJoulesPerByte, Number, embedded ? "0" : "1e-8", "The energy of a byte into or out of it"},
  };
}

bool has_own_prices(const SourceKind& kind, const std::vector<Plugin>& plugins) {
  return std::ranges::none_of(plugins, [&](const Plugin& plugin) {
    if (std::ranges::count(plugin.sources, kind.kind, &SourceKind::kind) == 0) return false;
    return kind.prefixes.empty() || std::ranges::count(plugin.engines, kind.kind, &EmbeddedKind::kind) > 0;
  });
}

CostModel chosen_objective(const ContextState& context, const Configuration& settings, Report& report) {
  report.objective = settings.text("optimizer.objective");
  if (report.objective == "money") {
    report.objective_unit.clear();
    return money(context, settings);
  }
  if (report.objective == "energy") {
    report.objective_unit = "J";
    return energy(context, settings);
  }
  for (const auto& plugin : context.plugins) {
    const auto found = std::ranges::find(plugin.objectives, report.objective, &Objective::name);
    if (found == plugin.objectives.end()) continue;
    report.objective_unit = found->unit;
    return plugin_model(plugin, *found, settings);
  }
  return {};
}

}  // namespace dalang
