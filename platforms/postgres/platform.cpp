#include "platform.h"

#include <fmt/format.h>

#include "costs.h"
#include "dalang/sqlgen/writer.h"
#include "dalang/text.h"
#include "encoder.h"
#include "inputs.h"
#include "split_scan.h"

namespace dalang::postgres {

const PostgresDialect& PostgresPlatform::dialect() {
  const std::lock_guard lock(mutex_);
  if (!dialect_) dialect_.emplace(source_, pool_.server());
  return *dialect_;
}

std::optional<std::string> PostgresPlatform::refusal(const Node& node) {
  if (source_.filters_only && !node.is<Scan>()) return source_.key("pushdown") + " is filters";
  return sql_refusal(node, dialect());
}

std::vector<Method> PostgresPlatform::methods(const NodePtr& node, Estimates& estimates) {
  return relational_methods(node, source_.name, kProfile, estimates);
}

Rates PostgresPlatform::rates() { return server_rates(source_, pool_.server()); }

std::vector<Conversion> PostgresPlatform::conversions() { return server_conversions(source_, pool_.server()); }

std::string PostgresPlatform::describe(const Fragment& fragment) {
  return write_query(fragment, dialect(), source_).sql;
}

size_t PostgresPlatform::begin(const std::vector<const Fragment*>& fragments) {
  array_bytes_.clear();
  size_t wanted = 0;
  for (const Fragment* fragment : fragments) wanted += useful_connections(*fragment, source_, pool_.server());
  return pool_.prepare(fragments.size(), wanted);
}

void PostgresPlatform::admit(const FragmentInput& input, const Batch& batch) {
  for (size_t i = 0; i < input.columns.size(); ++i) {
    const Column& column = input.columns[i];
    check_values(batch.column(i), batch.rows(), {column.name, column.type}, source_, pool_.server());
  }
  if (input.channel != arrays_channel(source_)) return;
  const std::lock_guard lock(mutex_);
  array_bytes_[&input] += batch.bytes();
  if (array_bytes_[&input] > 2 * kArrayBytes) {
    throw Declined(source_.name, feature::kArrays,
                   fmt::format("too many rows to send to source {} as parameters.", quote_name(source_.name)));
  }
}

void PostgresPlatform::run(const Fragment& fragment, StageIo& io) {
  if (useful_connections(fragment, source_, pool_.server()) > 1) {
    return run_split_scan(fragment, io, dialect(), source_, pool_);
  }
  const Query query = write_query(fragment, dialect(), source_);
  Decoder decoder(query.columns, source_, io.output);
  const Patience patience{io.stop};
  const Lease lease = pool_.for_stage(io.stop);
  const auto parameters = send_inputs(fragment, io, *lease, source_);
  if (parameters.empty()) {
    decoder.copy(*lease, kReadOnly, query.sql, patience);
  } else {
    // COPY takes no parameters.
    lease->run(kReadOnly, patience);
    lease->query(query.sql, parameters, patience, [&](const Result& rows) { decoder.add_rows(rows); });
  }
  decoder.flush();
}

}  // namespace dalang::postgres
