#include "duckdb_platform.h"

#include <fmt/format.h>

#include <atomic>

#include "costs.h"
#include "dalang/sqlgen/duckdb_dialect.h"
#include "dalang/sqlgen/writer.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

const DuckDbDialect& dialect() {
  static const DuckDbDialect instance;
  return instance;
}

std::string input_name(size_t slot) { return fmt::format("input_{}", slot); }

std::string write_fragment(const Fragment& fragment, const std::function<std::string(size_t slot)>& source) {
  return write_sql(fragment.root, dialect(), {.input = [&](const Input& input) { return source(input.slot); }}).sql;
}

std::optional<Cost> arrow_cost(const Shipment& shipment) {
  return Cost{.cpu_ns =
                  shipment.rows * static_cast<double>(std::max<size_t>(shipment.columns.size(), 1)) * kArrowValue};
}

EmbeddedInput to_embedded(const FragmentInput& input, BatchReader* reader) {
  std::vector<Field> fields = channel_fields(input.columns);
  for (size_t i = 0; i < fields.size(); ++i) fields[i] = {fmt::format("c{}", i), fields[i].type.carrier()};
  auto open = [reader, opened = std::make_shared<std::atomic<bool>>(false)] {
    // A second scan would find no rows, and give a wrong answer without a word.
    if (opened->exchange(true)) throw InternalError("DuckDB tried to scan a stage's input twice");
    return std::shared_ptr<BatchReader>(reader, [](BatchReader*) {});
  };
  return {std::move(fields), std::move(open), input.estimated_rows, input.ordered};
}

/// Runs a statement whose columns depend on the data, so that it cannot be described before it has run.
void stream_unknown_columns(const std::string& sql, EmbeddedConnection& connection, BatchSink& output) {
  connection.execute("CREATE TEMP TABLE dalang_result AS " + sql);
  std::vector<Field> fields = connection.describe("FROM temp.dalang_result");
  std::vector<std::string> columns;
  for (const auto& field : fields) columns.push_back(dialect().output(quote_name(field.name), field.type));
  output.declare(std::move(fields));
  connection.stream("SELECT " + join(columns, ", ") + " FROM temp.dalang_result", output);
}

class DuckDbPlatform : public Platform {
 public:
  DuckDbPlatform(EmbeddedDatabase& database, const JobEnvironment& job)
      : database_(database),
        time_zone_(job.settings.text("time_zone")),
        rates_{.cores = static_cast<double>(job.settings.count("threads"))} {}

  std::string name() const override { return kPlatform; }
  std::string kind() const override { return kPlatform; }

  std::optional<std::string> refusal(const Node& node) override { return sql_refusal(node, dialect()); }
  std::vector<Method> methods(const NodePtr& node, Estimates& estimates) override {
    return relational_methods(node, kPlatform, kProfile, estimates);
  }
  Rates rates() override { return rates_; }

  std::vector<Conversion> conversions() override {
    return {{Channel::output_of(kPlatform), Channel::stream(), true, arrow_cost, rates_},
            {Channel::stream(), Channel::input_of(kPlatform), true, arrow_cost, rates_},
            {Channel::table(), Channel::input_of(kPlatform), true, arrow_cost, rates_}};
  }

  std::string describe(const Fragment& fragment) override { return write_fragment(fragment, input_name); }

  void run(const Fragment& fragment, StageIo& io) override {
    std::vector<std::unique_ptr<InputHandle>> inputs;
    for (size_t slot = 0; slot < fragment.inputs.size(); ++slot) {
      inputs.push_back(database_.add_input(to_embedded(fragment.inputs[slot], io.inputs[slot])));
    }
    const auto connection = database_.connect(time_zone_, io.stop);
    const auto* raw = fragment.root->as<RawSql>();
    if (raw == nullptr) {
      return connection->stream(write_fragment(fragment, [&](size_t slot) { return inputs[slot]->sql(); }), io.output);
    }

    // The user's own text may read an input many times. Temporary tables spill, and go with the connection.
    const auto copy = [](size_t slot) { return "temp.main.dalang_" + input_name(slot); };
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
      connection->execute(fmt::format("CREATE TEMP TABLE {} AS FROM {}", copy(slot), inputs[slot]->sql()));
    }
    const std::string sql = write_fragment(fragment, copy);
    if (raw->columns.empty()) return stream_unknown_columns(sql, *connection, io.output);
    connection->stream(sql, io.output);
  }

 private:
  EmbeddedDatabase& database_;
  std::string time_zone_;
  Rates rates_;
};

}  // namespace

std::unique_ptr<Platform> make_platform(EmbeddedDatabase& database, const JobEnvironment& job) {
  return std::make_unique<DuckDbPlatform>(database, job);
}

}  // namespace dalang::duck
