#include "output/parquet_writer.h"

#include <fmt/format.h>

#include <fstream>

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

void copy_to(const TemporaryFile& file, const ResultStream& result, const OutputTools& tools, const std::string& name) {
  const std::string path = file.path();
  const auto input = register_result(result, result.ordered, tools.database);
  try {
    tools.connect()->execute(
        fmt::format("COPY (SELECT {} FROM {}) TO {} (FORMAT parquet, USE_TMP_FILE false, PRESERVE_ORDER {})",
                    select_list(result), input->sql(), quote_text(path), result.ordered));
  } catch (const SourceError& error) {
    throw SourceError(replace_all(error.what(), path, name));
  }
}

/// DuckDB writes only to a path, so the bytes for a pipe or a device go through a file.
void copy_through_file(const ResultStream& result, const OutputTools& tools, Destination& destination) {
  std::optional<TemporaryFile> file;
  try {
    std::filesystem::create_directories(tools.temp_directory);
    file.emplace(tools.temp_directory, 0600);
  } catch (const std::system_error& error) {
    throw SourceError(fmt::format("cannot write in {}: {}. Set temp.directory to another folder.",
                                  tools.temp_directory.string(), error.code().message()));
  }
  copy_to(*file, result, tools, file->path());
  std::ifstream in(file->path(), std::ios::binary);
  std::string block(size_t{1} << 20, '\0');
  while (in.read(block.data(), std::ssize(block)).gcount() > 0) {
    destination.write(std::string_view(block).substr(0, in.gcount()));
  }
  if (!in.eof()) throw SourceError(fmt::format("cannot read {}: {}", file->path().string(), errno_text()));
}

}  // namespace

void write_parquet(const ResultStream& result, const OutputTools& tools, Destination& destination) {
  if (const TemporaryFile* file = destination.staging_file()) {
    copy_to(*file, result, tools, destination.name());
  } else {
    copy_through_file(result, tools, destination);
  }
}

}  // namespace dalang
