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
  return write_query(with_channels_taken(fragment, source_, pool_.server()), dialect(), source_).sql;
}

size_t PostgresPlatform::begin(const std::vector<const Fragment*>& fragments) {
  array_bytes_.clear();
  size_t wanted = 0;
  for (const Fragment* fragment : fragments) {
    wanted += fragment->repeated ? 1 : useful_connections(*fragment, source_, pool_.server());
    if (fragment->repeated) bodies_.try_emplace(fragment, *fragment, ++bodies_made_, dialect(), source_, pool_);
  }
  return pool_.prepare(fragments.size(), wanted);
}

void PostgresPlatform::end() {
  pool_.end_loops([&](Connection& connection, const Patience& patience) {
    for (const auto& [fragment, body] : bodies_) body.drop_tables(connection, patience);
  });
  bodies_.clear();
}

void PostgresPlatform::admit(const FragmentInput& input, const Batch& batch) {
  for (size_t i = 0; i < input.columns.size(); ++i) {
    const Column& column = input.columns[i];
    check_values(batch.column(i), batch.rows(), {column.name, column.type}, source_, pool_.server());
  }
  if (channel_taken(input, source_, pool_.server()) != arrays_channel(source_)) return;
  const std::lock_guard lock(mutex_);
  array_bytes_[&input] += batch.bytes();
  if (array_bytes_[&input] > 2 * kArrayBytes) {
    throw Declined(source_.name, feature::kArrays,
                   fmt::format("too many rows to send to source {} as parameters.", quote_name(source_.name)));
  }
}

void PostgresPlatform::run(const Fragment& fragment, StageIo& io) {
  if (fragment.repeated) return run_repeated(fragment, io);
  if (useful_connections(fragment, source_, pool_.server()) > 1) {
    return run_split_scan(fragment, io, dialect(), source_, pool_);
  }
  const Query query = write_query(fragment, dialect(), source_);
  const Lease lease = pool_.for_stage(io.stop);
  run_query(query, send_inputs(fragment, io, *lease, source_), *lease, source_, io);
}

bool PostgresPlatform::may_decline(const Fragment& fragment) {
  Source cautious = source_;
  cautious.avoids_all = true;
  return !writes_all(fragment.root, PostgresDialect(cautious, pool_.server()));
}

void PostgresPlatform::run_repeated(const Fragment& fragment, StageIo& io) {
  {
    const std::lock_guard lock(mutex_);
    for (const auto& input : fragment.inputs) array_bytes_.erase(&input);
  }
  bodies_.at(&fragment).run(io);
}

}  // namespace dalang::postgres
