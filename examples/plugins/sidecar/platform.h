// What the engine can run, at what cost, and how. The shared SQL writer and cost formulas do most of it.
#pragma once

#include <dalang/platform/relational_cost.h>
#include <dalang/sqlgen/duckdb_dialect.h>
#include <dalang/sqlgen/writer.h>

#include "engine.h"

namespace sidecar {

constexpr const char* kKind = "sidecar";

/// Nanoseconds on one core.
constexpr dalang::RelationalProfile kProfile = {
    .dialect = "duckdb",
    .scan_row = 0.5,
    .scan_value = 3,
    .step = 1.5,
    .decimal_step = 3,
    .text_step = 12,
    .hash_build = 35,
    .hash_probe = 12,
    .join_output = 8,
    .loop_pair = 2,
    .group_row = 15,
    .new_group = 60,
    .aggregate_row = 3,
    .sort_comparison = 4,
    .window_row = 40,
};
constexpr double kFetchValue = 4;
constexpr double kInsertValue = 25;

class Dialect : public dalang::DuckDbDialect {
 public:
  explicit Dialect(Engine& engine) : engine_(engine) {}

  dalang::Sql other_function(const dalang::CallSite& call, bool aggregate) const override {
    if (!aggregate && !engine_.has_function(call.function)) return std::nullopt;
    return DuckDbDialect::other_function(call, aggregate);
  }

 private:
  Engine& engine_;
};

class Platform : public dalang::Platform {
 public:
  explicit Platform(Engine& engine) : engine_(engine), dialect_(engine) {}

  std::string name() const override { return engine_.source(); }
  std::string kind() const override { return kKind; }

  std::optional<std::string> refusal(const dalang::Node& node) override {
    if (node.is<dalang::RawSql>()) return "the query may need what only the context's own DuckDB has";
    return dalang::sql_refusal(node, dialect_);
  }

  std::vector<dalang::Method> methods(const dalang::NodePtr& node, dalang::Estimates& estimates) override {
    return dalang::relational_methods(node, name(), kProfile, estimates);
  }

  dalang::Rates rates() override { return {.cores = static_cast<double>(engine_.threads())}; }

  /// Rows stream out. They come in through a channel of its own.
  std::vector<dalang::Conversion> conversions() override {
    using dalang::Channel;
    const Channel temp_table{.owner = name(), .name = "temp_table", .reusable = true};
    return {{Channel::output_of(name()), Channel::stream(), /*keeps_order=*/true, for_each_value(kFetchValue), rates()},
            {Channel::table(), temp_table, false, for_each_value(kInsertValue), rates()},
            {temp_table, Channel::input_of(name()), false, for_each_value(kProfile.scan_value), rates()}};
  }

  std::string describe(const dalang::Fragment& fragment) override {
    const auto name_input = [](const dalang::Input& input) { return input_table(input.slot); };
    return dalang::write_sql(fragment.root, dialect_, {.input = name_input}).sql;
  }

  void run(const dalang::Fragment& fragment, dalang::StageIo& io) override {
    // The temporary tables go with the connection.
    const auto connection = engine_.connect(io.stop);
    for (size_t slot = 0; slot < fragment.inputs.size(); ++slot) {
      const auto rows = engine_.database().add_input(as_function(fragment.inputs[slot], io.inputs[slot]));
      connection->execute("CREATE TEMP TABLE " + input_table(slot) + " AS FROM " + rows->sql());
    }
    connection->stream(describe(fragment), io.output);
  }

 private:
  static std::string input_table(size_t slot) { return "input_" + std::to_string(slot); }

  static decltype(dalang::Conversion::cost) for_each_value(double nanoseconds) {
    return [nanoseconds](const dalang::Shipment& shipment) {
      return dalang::Cost{.cpu_ns = nanoseconds * shipment.rows * static_cast<double>(shipment.columns.size())};
    };
  }

  static dalang::EmbeddedInput as_function(const dalang::FragmentInput& input, dalang::BatchReader* reader) {
    std::vector<dalang::Field> fields = dalang::channel_fields(input.columns);
    for (size_t i = 0; i < fields.size(); ++i) fields[i] = {"c" + std::to_string(i), fields[i].type.carrier()};
    const std::shared_ptr<dalang::BatchReader> borrowed(reader, [](dalang::BatchReader*) {});
    return {.fields = std::move(fields), .open = [borrowed] { return std::shared_ptr(borrowed); }};
  }

  Engine& engine_;
  Dialect dialect_;
};

}  // namespace sidecar
