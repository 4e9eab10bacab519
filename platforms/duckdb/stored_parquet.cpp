#include "stored_parquet.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "dalang/error.h"
#include "dalang/text.h"
#include "file_readers.h"

namespace dalang::duck {
namespace {

/// A column or a group of a file's schema. What it does not have is empty.
struct SchemaElement {
  std::string name;
  std::string physical;
  std::string converted;
  std::string logical;
  std::string decimal;  ///< `precision,scale`
  bool is_repeated = false;
  std::vector<SchemaElement> children;

  bool operator==(const SchemaElement&) const = default;
};

using Row = std::vector<Value>;

const std::string& text_at(const Row& row, size_t column) { return std::get<std::string>(row.at(column)); }

/// The rows list each group before its children.
SchemaElement read_element(const std::vector<Row>& rows, size_t& next) {
  const Row& row = rows.at(next++);
  SchemaElement element{text_at(row, 0), text_at(row, 1), text_at(row, 2),
                        text_at(row, 3), text_at(row, 4), text_at(row, 5) == "REPEATED"};
  for (Int128 i = 0; i < std::get<Int128>(row.at(6)); ++i) element.children.push_back(read_element(rows, next));
  return element;
}

/// Each of the files' schemas once.
std::vector<SchemaElement> read_schemas(const std::string& files, EmbeddedConnection& connection) {
  const auto rows = connection.rows(
      fmt::format("SELECT DISTINCT ON (file_name, column_id) name, coalesce(type, ''), coalesce(converted_type, ''), "
                  "coalesce(logical_type, ''), "
                  "concat_ws(',', precision, scale), coalesce(repetition_type, ''), coalesce(num_children, 0) "
                  "FROM parquet_schema({}) ORDER BY file_name, column_id",
                  files));
  std::vector<SchemaElement> schemas;
  for (size_t next = 0; next < rows.size();) {
    SchemaElement schema = read_element(rows, next);
    if (std::ranges::find(schemas, schema) == schemas.end()) schemas.push_back(std::move(schema));
  }
  return schemas;
}

bool is_standard_scalar(const SchemaElement& column, const Type& type) {
  const std::string& physical = column.physical;
  const bool has_micros_or_millis = physical == "INT64" && column.converted.starts_with("TIMESTAMP_");
  const bool has_coarse_unit = physical == "INT64" && column.logical.find("NANOS=<null>") != std::string::npos;
  switch (type.id()) {
    case TypeId::Boolean:
      return physical == "BOOLEAN";
    case TypeId::Int8:
    case TypeId::Int16:
    case TypeId::Int32:
    case TypeId::UInt8:
    case TypeId::UInt16:
    case TypeId::UInt32:
    case TypeId::Date:
      return physical == "INT32" && !column.logical.starts_with("NullType");
    case TypeId::Int64:
    case TypeId::UInt64:
      return physical == "INT64";
    case TypeId::Float:
      return physical == "FLOAT";
    case TypeId::Double:
      return physical == "DOUBLE";
    case TypeId::Decimal:
      return column.decimal == fmt::format("{},{}", type.width(), type.scale());
    case TypeId::Text:
    case TypeId::Json:
      return physical == "BYTE_ARRAY";
    case TypeId::Blob:
      return physical.ends_with("BYTE_ARRAY") && column.converted.empty() && column.logical.empty();
    case TypeId::Timestamp:
      return physical == "INT96" || has_micros_or_millis || has_coarse_unit;
    case TypeId::TimestampTz:
      return has_micros_or_millis || has_coarse_unit;
    default:
      return false;
  }
}

/// Lists and maps have older forms too, on which readers disagree.
bool is_standard(const SchemaElement& element, const Type& type) {
  if (element.is_repeated) return false;
  if (!type.is_nested()) return element.children.empty() && is_standard_scalar(element, type);
  if (type.id() == TypeId::Struct) {
    return element.converted.empty() && std::ranges::equal(element.children, type.names(), {}, &SchemaElement::name) &&
           std::ranges::equal(element.children, type.children(), is_standard);
  }
  if (element.converted != (type.id() == TypeId::Map ? "MAP" : "LIST") || element.children.size() != 1) return false;
  const SchemaElement& entries = element.children[0];
  return entries.is_repeated && entries.name != "array" && !entries.name.ends_with("_tuple") &&
         std::ranges::equal(entries.children, type.children(), is_standard);
}

void add_physical_types(const SchemaElement& element, std::set<std::string>& needs) {
  if (!element.physical.empty()) needs.insert(element.physical);
  for (const SchemaElement& child : element.children) add_physical_types(child, needs);
}

/// What DuckDB would take for the field.
std::vector<const SchemaElement*> namesakes(const std::vector<SchemaElement>& schemas, const Field& field) {
  std::vector<const SchemaElement*> found;
  for (const SchemaElement& schema : schemas) {
    for (const SchemaElement& column : schema.children) {
      if (equals_ignoring_case(column.name, field.name)) found.push_back(&column);
    }
  }
  return found;
}

/// The partition folders that a file lies in directly, outermost first, and the folder above them.
std::pair<std::string, std::vector<std::string>> partitioning_of(const fs::path& file) {
  std::vector<std::string> keys;
  fs::path folder = file.parent_path();
  for (; is_partition(folder); folder = folder.parent_path()) {
    const std::string name = folder.filename().string();
    keys.insert(keys.begin(), name.substr(0, name.find('=')));
  }
  return {folder.string(), std::move(keys)};
}

class StoredParquet final : public StoredFiles {
 public:
  StoredParquet(std::vector<DataFile> files, std::vector<Field> fields, EmbeddedDatabase& database)
      : files_(std::move(files)), fields_(std::move(fields)), database_(database) {
    std::error_code ignored;
    const fs::path here = fs::current_path(ignored);
    for (DataFile& file : files_) paths_.push_back((file.path = here / file.path).string());
  }

  Format format() const override { return Format::Parquet; }
  const std::vector<std::string>& paths() const override { return paths_; }

  const StoredLayout& layout() const override {
    const std::scoped_lock lock(mutex_);
    if (layout_) return *layout_;
    try {
      return layout_.emplace(read_layout());
    } catch (const Error&) {
      // The table's own scan says what is wrong with the file.
      return layout_.emplace(StoredLayout{.fields = std::vector<StoredField>(fields_.size())});
    }
  }

 private:
  StoredLayout read_layout() const {
    const auto connection = database_.connect("UTC", {});
    const std::string files = file_argument(files_);
    const std::vector<SchemaElement> schemas = read_schemas(files, *connection);
    StoredLayout layout;
    const auto partitioning = partitioning_of(paths_[0]);
    if (std::ranges::all_of(paths_, [&](const std::string& path) { return partitioning_of(path) == partitioning; })) {
      std::tie(layout.partition_root, layout.partition_keys) = partitioning;
    }
    for (const Field& field : fields_) layout.fields.push_back(stored_field(field, schemas, layout.partition_keys));
    add_encodings(files, *connection, layout);
    layout.has_legacy_calendar =
        !connection
             ->rows(fmt::format("SELECT 1 FROM parquet_kv_metadata({}) WHERE CAST(key AS VARCHAR) LIKE "
                                "'org.apache.spark.legacy%' OR (key = 'org.apache.spark.version' AND value < '3.1')",
                                files))
             .empty();
    return layout;
  }

  StoredField stored_field(const Field& field, const std::vector<SchemaElement>& schemas,
                           const std::vector<std::string>& keys) const {
    const std::vector<const SchemaElement*> columns = namesakes(schemas, field);
    // DuckDB takes a key from any folder of the path, even in place of a file's own column.
    const std::string key = "/" + to_lower(field.name) + "=";
    const auto is_key_in = [&](const std::string& path) { return to_lower(path).find(key) != std::string::npos; };
    const auto is_only_key_in = [&](const std::string& path) {
      return to_lower(path).find(key) == to_lower(path).rfind(key);
    };
    if (columns.empty()) {
      const bool is_key = std::ranges::count(keys, field.name) == 1 && std::ranges::all_of(paths_, is_only_key_in);
      return {is_key ? StoredField::Place::Partition : StoredField::Place::Unclear};
    }
    const SchemaElement& first = *columns[0];
    const bool are_alike = std::ranges::all_of(columns, [&](const SchemaElement* other) { return *other == first; });
    if (!are_alike || first.name != field.name || !is_standard(first, field.type)) return {};
    if (std::ranges::any_of(paths_, is_key_in)) return {};
    StoredField stored{StoredField::Place::Column};
    add_physical_types(first, stored.needs);
    return stored;
  }

  void add_encodings(const std::string& files, EmbeddedConnection& connection, StoredLayout& layout) const {
    for (const Row& row : connection.rows(fmt::format(
             "SELECT DISTINCT path_in_schema, concat_ws(',', compression, encodings) FROM parquet_metadata({})",
             files))) {
      const std::string& path = text_at(row, 0);
      for (size_t i = 0; i < fields_.size(); ++i) {
        if (path != fields_[i].name && !path.starts_with(fields_[i].name + ", ")) continue;
        for (std::string& need : split(text_at(row, 1), ',')) layout.fields[i].needs.insert(std::move(need));
      }
    }
  }

  std::vector<DataFile> files_;
  std::vector<std::string> paths_;
  std::vector<Field> fields_;
  EmbeddedDatabase& database_;
  mutable std::mutex mutex_;
  mutable std::optional<StoredLayout> layout_;
};

}  // namespace

std::shared_ptr<const StoredFiles> stored_parquet(std::vector<DataFile> files, std::vector<Field> fields,
                                                  EmbeddedDatabase& database) {
  return std::make_shared<StoredParquet>(std::move(files), std::move(fields), database);
}

}  // namespace dalang::duck
