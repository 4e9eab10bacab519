#include "platform.h"

#include "dalang/platform/relational_cost.h"
#include "result.h"

namespace dalang::adbc {
namespace {

/// Nothing is known of the engine, so it is taken for a plain row store, in nanoseconds.
constexpr RelationalProfile kProfile = {
    .dialect = kKind,
    .reads_whole_rows = true,
    .scan_row = 50,
    .scan_value = 10,
    .step = 20,
    .decimal_step = 80,
    .text_step = 40,
    .hash_build = 200,
    .hash_probe = 150,
    .join_output = 100,
    .loop_pair = 60,
    .group_row = 200,
    .new_group = 400,
    .aggregate_row = 20,
    .sort_comparison = 30,
};
constexpr Rates kRates{.startup_ms = 1, .disk_ns_per_byte = 0.2, .network_ns_per_byte = 2, .run_ms = 1};
constexpr double kFetchedRow = 100;
constexpr double kFetchedValue = 50;

}  // namespace

std::optional<std::string> AdbcPlatform::refusal(const Node& node) {
  return dialect_.refusal(NodePtr(NodePtr(), &node));
}

std::vector<Method> AdbcPlatform::methods(const NodePtr& node, Estimates& estimates) {
  return relational_methods(node, name(), kProfile, estimates);
}

Rates AdbcPlatform::rates() { return kRates; }

std::vector<Conversion> AdbcPlatform::conversions() {
  const auto fetch = [](const Shipment& shipment) {
    const double row = kFetchedRow + kFetchedValue * static_cast<double>(shipment.columns.size());
    return Cost{.cpu_ns = shipment.rows * row, .network_bytes = shipment.bytes};
  };
  return {{Channel::output_of(name()), Channel::stream(), true, fetch, kRates}};
}

WrittenQuery AdbcPlatform::write(const Fragment& fragment) const {
  return write_sql(fragment.root, dialect_, {}, /*stored_outputs=*/true);
}

void AdbcPlatform::read(const Fragment& fragment, StageIo& io) {
  const WrittenQuery query = write(fragment);
  const ResultConverter converter(source_, query, fragment.root->columns);
  Connection& connection = link_.connection(source_);
  // A statement that is cancelled may take its transaction with it, so a write reads on unless the whole job stops.
  bool is_wanted = true;
  connection.with_statement(link_.is_writing ? source_.stop : io.stop, [&](AdbcStatement* statement,
                                                                           const std::stop_token& stop) {
    Released<ArrowArrayStream> stream;
    connection.call([&](AdbcError* error) { return AdbcStatementSetSqlQuery(statement, query.sql.c_str(), error); });
    connection.call([&](AdbcError* error) { return AdbcStatementExecuteQuery(statement, &stream, nullptr, error); });
    while (true) {
      if (stop.stop_requested()) throw Cancelled();
      Released<ArrowSchema> schema;
      Released<ArrowArray> array;
      if (!connection.next(stream, array)) return;
      if (!is_wanted) continue;
      connection.schema_of(stream, schema);
      try {
        converter.push(schema, array, io.output);
      } catch (const Cancelled&) {
        if (!link_.is_writing) throw;
        is_wanted = false;
      }
    }
  });
  if (!is_wanted) throw Cancelled();
}

void AdbcPlatform::run(const Fragment& fragment, StageIo& io) {
  const std::scoped_lock lock(link_.mutex);
  try {
    read(fragment, io);
  } catch (...) {
    // What a driver can do after an abandoned result is open, so a later stage connects anew.
    if (!link_.is_writing) link_.made.reset();
    throw;
  }
}

}  // namespace dalang::adbc
