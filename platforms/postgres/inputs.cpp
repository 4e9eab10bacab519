#include "inputs.h"

#include <fmt/format.h>

#include "copy_rows.h"
#include "dalang/text.h"
#include "direct_inputs.h"
#include "input_joins.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

/// A quarter of the usual sample: an input is analyzed for just one query.
constexpr int kStatisticsTarget = 25;

std::vector<Type> input_types(const FragmentInput& input) { return types_of(channel_fields(input.columns)); }

}  // namespace

bool takes_temp_tables(const Source& source, const Server& server) {
  return server.allows_temp_tables && source.allows(feature::kTempTables);
}

Channel channel_taken(const FragmentInput& input, const Source& source, const Server& server) {
  return input.lasting && takes_temp_tables(source, server) ? temp_table_channel(source) : input.channel;
}

Fragment with_channels_taken(Fragment fragment, const Source& source, const Server& server) {
  for (auto& input : fragment.inputs) input.channel = channel_taken(input, source, server);
  return fragment;
}

std::string create_table_sql(const std::string& name, const FragmentInput& input) {
  std::vector<std::string> columns;
  for (const auto& type : input_types(input)) {
    columns.push_back(fmt::format("c{} {}", columns.size(), wire_name(type).value()));
  }
  return fmt::format("CREATE TEMP TABLE {} ({})", name, join(columns, ", "));
}

std::vector<std::string> analyze_sql(const std::string& name) {
  return {fmt::format("SET LOCAL default_statistics_target = {}", kStatisticsTarget), "ANALYZE " + name};
}

int64_t copy_into(const std::string& table, const std::string& before, const FragmentInput& input, BatchReader& reader,
                  Connection& connection, const Source& source, const Patience& patience) {
  try {
    connection.begin_copy_in(fmt::format("{}; COPY {} FROM STDIN (FORMAT binary)", before, table), patience);
  } catch (const TransientError&) {
    throw;
  } catch (const SourceError& error) {
    // More than the privilege can forbid it: an event trigger, for one.
    throw Declined(source.name, feature::kTempTables, error.what());
  }
  std::vector<CopiedColumn> columns;
  for (const Type& type : input_types(input)) columns.push_back({type, type.scale()});
  return send_binary_rows(columns, reader, connection, patience);
}

std::vector<std::string> input_tables(const Fragment& fragment, const Source& source) {
  std::vector<std::string> names;
  for (size_t slot = 0; slot < fragment.inputs.size(); ++slot) {
    if (fragment.inputs[slot].channel != arrays_channel(source))
      names.push_back(kInputTablePrefix + std::to_string(slot));
  }
  return names;
}

void fill_tables(const Fragment& fragment, StageIo& io, Connection& connection, const PostgresDialect& dialect,
                 Pool& pool, const std::string& written) {
  const Source& source = dialect.source();
  for (size_t slot = 0; slot < fragment.inputs.size(); ++slot) {
    const FragmentInput& input = fragment.inputs[slot];
    if (input.channel == arrays_channel(source)) continue;
    const std::string name = kInputTablePrefix + std::to_string(slot);
    if (slot < io.remote.size() && io.remote[slot]) {
      fill_directly({name, input, written, dialect, pool, connection, {io.stop}}, *io.remote[slot], io);
    } else {
      copy_into(name, create_table_sql(name, input), input, *io.inputs[slot], connection, source, {io.stop});
    }
  }
  const std::vector<std::string> names = input_tables(fragment, source);
  if (names.empty()) return;
  for (auto& statement : analyze_sql(join(names, ", "))) connection.defer(std::move(statement));
}

HeldRows hold_input(const Fragment& fragment, size_t slot, BatchReader& reader, const Source& source) {
  HeldRows rows(fragment.inputs[slot], reader);
  for (const auto& node : post_order(fragment.root)) {
    const auto join = as_input_join(*node, fragment, source);
    if (join && join->input->slot == slot && !join->keys.empty()) rows.sort_by(join->key_columns());
  }
  return rows;
}

HeldInputs hold_inputs(const Fragment& fragment, StageIo& io, const Source& source) {
  HeldInputs inputs;
  for (size_t slot = 0; slot < fragment.inputs.size(); ++slot) {
    if (fragment.inputs[slot].channel != arrays_channel(source)) continue;
    inputs.emplace(slot, hold_input(fragment, slot, *io.inputs[slot], source));
  }
  return inputs;
}

}  // namespace dalang::postgres
