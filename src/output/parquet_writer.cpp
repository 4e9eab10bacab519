#include "output/parquet_writer.h"

#include <fmt/format.h>

#include "dalang/text.h"

namespace dalang {
namespace {

/// A condition that `value` has an interval with a part of a millisecond, at any depth. Empty if it has no interval.
std::string has_microseconds(const std::string& value, const Type& type, int depth = 0) {
  if (type.id() == TypeId::Interval) return fmt::format("microsecond({}) % 1000 <> 0", value);
  const auto any_of = [&](const std::string& list, const Type& element) {
    const std::string name = fmt::format("element{}", depth);
    const std::string test = has_microseconds(name, element, depth + 1);
    return test.empty() ? test : fmt::format("list_bool_or(list_transform({}, lambda {}: {}))", list, name, test);
  };
  std::vector<std::string> tests;
  if (type.id() == TypeId::Map) {
    tests = {any_of("map_keys(" + value + ")", type.children()[0]),
             any_of("map_values(" + value + ")", type.children()[1])};
  } else if (type.id() == TypeId::Struct) {
    for (size_t i = 0; i < type.children().size(); ++i) {
      tests.push_back(
          has_microseconds(fmt::format("struct_extract_at({}, {})", value, i + 1), type.children()[i], depth));
    }
  } else if (type.is_nested()) {
    tests = {any_of(value, type.children()[0])};
  }
  std::erase(tests, "");
  return join(tests, " OR ");
}

std::string select_list(const ResultStream& result) {
  const auto names = unique_names(result.fields, true);
  std::vector<std::string> columns;
  for (size_t i = 0; i < names.size(); ++i) {
    std::string value = restored_column(result, i);
    // DuckDB would write it as a double, and it is the type of every sum of integers.
    if (result.fields[i].type.id() == TypeId::Int128) value = fmt::format("CAST({} AS DECIMAL(38,0))", value);
    // DuckDB would cut them off.
    if (const std::string test = has_microseconds(value, result.fields[i].type); !test.empty()) {
      const std::string message = fmt::format(
          "column {} has an interval with microseconds, and Parquet stores milliseconds. Cast it to VARCHAR, or use "
          "date_trunc('millisecond', ...).",
          printable(quote_name(names[i])));
      value = fmt::format("CASE WHEN {} THEN error({}) ELSE {} END", test, quote_text(message), value);
    }
    columns.push_back(names[i].empty() ? value : value + " AS " + quote_name(names[i]));
  }
  return join(columns, ", ");
}

std::string copy_options(const ParquetOutput& options) {
  std::string sql;
  if (!options.codec.empty()) sql += ", COMPRESSION " + quote_text(options.codec);
  if (options.level) sql += fmt::format(", COMPRESSION_LEVEL {}", *options.level);
  if (options.row_group_size) sql += fmt::format(", ROW_GROUP_SIZE {}", *options.row_group_size);
  return sql;
}

}  // namespace

void write_parquet(const ResultStream& result, const ParquetOutput& options, const OutputTools& tools,
                   Destination& destination) {
  destination.write_by_path(tools.temp_directory, [&](const std::filesystem::path& path, const std::string& name) {
    const auto input = register_result(result, result.ordered, tools.database);
    try {
      tools.connect()->execute(fmt::format(
          "COPY (SELECT {} FROM {}) TO {} (FORMAT parquet, USE_TMP_FILE false, PRESERVE_ORDER {}{})",
          select_list(result), input->sql(), quote_text(path.string()), result.ordered, copy_options(options)));
    } catch (const SourceError& error) {
      // The error of a stage that gives the rows keeps its kind.
      if (std::string_view(error.what()).find(path.string()) == std::string_view::npos) throw;
      throw SourceError(replace_all(error.what(), path.string(), name));
    }
  });
}

}  // namespace dalang
