#include "output/parquet_writer.h"

#include <fmt/format.h>

#include <fstream>

#include "dalang/text.h"

namespace dalang {
namespace {

std::string select_list(const ResultStream& result) {
  const auto names = unique_names(result.fields, true);
  std::vector<std::string> columns;
  for (size_t i = 0; i < names.size(); ++i) {
    std::string value = restored_column(result, i);
    // DuckDB would write it as a double, and it is the type of every sum of integers.
    if (result.fields[i].type.id() == TypeId::Int128) value = fmt::format("CAST({} AS DECIMAL(38,0))", value);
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
