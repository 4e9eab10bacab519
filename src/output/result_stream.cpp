#include "output/result_stream.h"

#include <fmt/format.h>

#include <set>

#include "dalang/sqlgen/duckdb_dialect.h"
#include "dalang/text.h"

namespace dalang {

std::unique_ptr<InputHandle> register_result(const ResultStream& result, bool ordered, EmbeddedDatabase& database) {
  EmbeddedInput input{.estimated_rows = result.estimated_rows, .ordered = ordered};
  for (const auto& field : result.fields)
    input.fields.push_back({carried_column(input.fields.size()), field.type.carrier()});
  input.open = [&reader = result.reader] { return std::shared_ptr<BatchReader>(&reader, [](BatchReader*) {}); };
  return database.add_input(std::move(input));
}

std::string carried_column(size_t index) { return fmt::format("c{}", index); }

std::string restored_column(const ResultStream& result, size_t index) {
  static const DuckDbDialect dialect;
  const Type& type = result.fields[index].type;
  return type.id() == TypeId::Null ? carried_column(index) : dialect.input(carried_column(index), type);
}

std::vector<std::string> unique_names(const std::vector<Field>& fields, bool ignore_case) {
  const auto key = [&](const std::string& name) { return ignore_case ? to_lower(name) : name; };
  std::set<std::string> taken;
  for (const auto& field : fields) taken.insert(key(field.name));
  std::set<std::string> seen;
  std::vector<std::string> names;
  for (const auto& field : fields) {
    std::string name = field.name;
    if (!seen.insert(key(name)).second) {
      for (int suffix = 1; !taken.insert(key(name)).second; ++suffix) name = fmt::format("{}_{}", field.name, suffix);
    }
    names.push_back(std::move(name));
  }
  return names;
}

}  // namespace dalang
