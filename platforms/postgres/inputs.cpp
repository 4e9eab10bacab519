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

std::string temp_table_name(size_t slot) { return fmt::format("pg_temp.dalang_input_{}", slot); }

std::vector<Type> input_types(const FragmentInput& input) { return types_of(channel_fields(input.columns)); }

void create_temp_table(const std::string& name, const std::vector<Type>& types, Connection& connection,
                       const Source& source, const Patience& patience) {
  std::vector<std::string> columns;
  for (const auto& type : types) columns.push_back(fmt::format("c{} {}", columns.size(), wire_name(type).value()));
  try {
    connection.begin_copy_in(
        fmt::format("CREATE TEMP TABLE {0} ({1}); COPY {0} FROM STDIN (FORMAT binary)", name, join(columns, ", ")),
        patience);
  } catch (const SourceError& error) {
    // More than the privilege can forbid it: an event trigger, for one.
    throw Declined(source.name, feature::kTempTables, error.what());
  }
}

void fill_temp_table(const std::vector<Type>& types, BatchReader& reader, Connection& connection,
                     const Patience& patience) {
  std::string data(kCopyHeader);
  while (const auto batch = reader.next()) {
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
}

std::vector<Parameter> read_arrays(const std::vector<Type>& types, BatchReader& reader) {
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

}  // namespace

std::string input_sql(const Fragment& fragment, size_t slot, const Source& source) {
  if (fragment.inputs[slot].channel != arrays_channel(source)) return temp_table_name(slot);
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
    const auto types = input_types(fragment.inputs[slot]);
    if (fragment.inputs[slot].channel == arrays_channel(source)) {
      std::ranges::move(read_arrays(types, *io.inputs[slot]), std::back_inserter(parameters));
      continue;
    }
    const std::string name = temp_table_name(slot);
    create_temp_table(name, types, connection, source, patience);
    fill_temp_table(types, *io.inputs[slot], connection, patience);
    connection.run(fmt::format("SET LOCAL default_statistics_target = {}; ANALYZE {}", kStatisticsTarget, name),
                   patience);
  }
  return parameters;
}

}  // namespace dalang::postgres
