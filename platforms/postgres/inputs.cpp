#include "inputs.h"

#include <fmt/format.h>

#include "dalang/text.h"
#include "encoder.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

constexpr size_t kCopyMessageBytes = 128 << 10;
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

std::string analyze_sql(const std::string& name) {
  return fmt::format("SET LOCAL default_statistics_target = {}; ANALYZE {}", kStatisticsTarget, name);
}

int64_t copy_into(const std::string& table, const std::string& before, const FragmentInput& input, BatchReader& reader,
                  Connection& connection, const Source& source, const Patience& patience) {
  try {
    connection.begin_copy_in(fmt::format("{}; COPY {} FROM STDIN (FORMAT binary)", before, table), patience);
  } catch (const SourceError& error) {
    // More than the privilege can forbid it: an event trigger, for one.
    throw Declined(source.name, feature::kTempTables, error.what());
  }
  const std::vector<Type> types = input_types(input);
  std::string data(kCopyHeader);
  int64_t rows = 0;
  while (const auto batch = reader.next()) {
    rows += batch->rows();
    for (int64_t row = 0; row < batch->rows(); ++row) {
      append(data, static_cast<int16_t>(types.size()));
      for (size_t i = 0; i < types.size(); ++i) append_value(data, batch->column(i), row, types[i]);
      if (data.size() < kCopyMessageBytes) continue;
      connection.copy_in(data, patience);
      data.clear();
    }
  }
  append(data, kCopyTrailer);
  connection.copy_in(data, patience);
  connection.end_copy_in(patience);
  return rows;
}

std::vector<Parameter> read_arrays(const FragmentInput& input, BatchReader& reader) {
  const std::vector<Type> types = input_types(input);
  std::vector<Parameter> arrays;
  arrays.reserve(types.size());
  for (const auto& type : types) arrays.push_back({wire_type(type)->array_oid, array_header(type, 0)});
  int64_t rows = 0;
  while (const auto batch = reader.next()) {
    rows += batch->rows();
    for (size_t i = 0; i < types.size(); ++i) {
      for (int64_t row = 0; row < batch->rows(); ++row) append_value(arrays[i].bytes, batch->column(i), row, types[i]);
    }
  }
  for (size_t i = 0; i < types.size(); ++i) std::ranges::copy(array_header(types[i], rows), arrays[i].bytes.begin());
  return arrays;
}

std::string input_sql(const Fragment& fragment, size_t slot, const Source& source, const std::string& table_prefix) {
  if (fragment.inputs[slot].channel != arrays_channel(source)) return table_prefix + std::to_string(slot);
  size_t parameter = 0;
  for (size_t i = 0; i < slot; ++i) {
    if (fragment.inputs[i].channel == arrays_channel(source)) parameter += input_types(fragment.inputs[i]).size();
  }
  // Side by side in a select list they stream, whereas the server stores the rows of a function after FROM.
  std::vector<std::string> columns;
  for (const auto& type : input_types(fragment.inputs[slot])) {
    columns.push_back(fmt::format("unnest(${}::{}[]) AS c{}", ++parameter, wire_type(type)->name, columns.size()));
  }
  return "(SELECT " + join(columns, ", ") + ")";
}

std::vector<Parameter> send_inputs(const Fragment& fragment, StageIo& io, Connection& connection,
                                   const Source& source) {
  const Patience patience{io.stop};
  std::vector<Parameter> parameters;
  for (size_t slot = 0; slot < fragment.inputs.size(); ++slot) {
    const FragmentInput& input = fragment.inputs[slot];
    if (input.channel == arrays_channel(source)) {
      std::ranges::move(read_arrays(input, *io.inputs[slot]), std::back_inserter(parameters));
      continue;
    }
    const std::string name = kInputTablePrefix + std::to_string(slot);
    copy_into(name, create_table_sql(name, input), input, *io.inputs[slot], connection, source, patience);
    connection.run(analyze_sql(name), patience);
  }
  return parameters;
}

}  // namespace dalang::postgres
