#include "scans_parquet.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "dalang/platform/partitions.h"
#include "dalang/platform/stored_files.h"
#include "dalang/text.h"
#include "data_queries.h"
#include "types.h"

namespace dalang::spark {
namespace {

namespace fs = std::filesystem;
using Place = StoredField::Place;

/// What a stock Spark decodes. It lacks BROTLI, and its LZ4 is not everyone's.
bool is_decoded(const std::string& need) {
  static const std::set<std::string> known = {"BOOLEAN",
                                              "INT32",
                                              "INT64",
                                              "INT96",
                                              "FLOAT",
                                              "DOUBLE",
                                              "BYTE_ARRAY",
                                              "FIXED_LEN_BYTE_ARRAY",
                                              "UNCOMPRESSED",
                                              "SNAPPY",
                                              "GZIP",
                                              "ZSTD",
                                              "LZ4_RAW",
                                              "PLAIN",
                                              "PLAIN_DICTIONARY",
                                              "RLE",
                                              "RLE_DICTIONARY",
                                              "BIT_PACKED",
                                              "DELTA_BINARY_PACKED",
                                              "DELTA_LENGTH_BYTE_ARRAY",
                                              "DELTA_BYTE_ARRAY"};
  return known.contains(need);
}

bool has_dates(const Type& type) {
  if (type.is_nested()) return std::ranges::any_of(type.children(), has_dates);
  return type == TypeId::Date || type == TypeId::Timestamp || type == TypeId::TimestampTz;
}

/// Whether Spark takes a folder's `key=text` for the value that DuckDB does.
bool is_plain_key(std::string_view text, const Type& type) {
  if (text == kNullPartition) return true;
  const std::optional<std::string> value = partition_value(text);
  if (!value) return false;
  if (type == TypeId::Text) {
    // Spark decodes each escape as a character, and not as a byte.
    const auto is_wide = [](unsigned char byte) { return byte >= 0x80; };
    return std::ranges::count_if(*value, is_wide) == std::ranges::count_if(text, is_wide);
  }
  if (type == TypeId::Boolean) return text == "true" || text == "false";
  if (type == TypeId::Date) return text.size() == std::string_view("2000-01-01").size() && parse_date(text);
  const auto number =
      type.is_integer() && text.find('.') == std::string_view::npos ? parse_decimal(text, 0) : std::nullopt;
  return number && range_of(type).contains(*number);
}

bool has_plain_keys(const StoredFiles& files, const Field& field) {
  const StoredLayout& layout = files.layout();
  return std::ranges::all_of(files.paths(), [&](const std::string& path) {
    fs::path folder = fs::path(path).parent_path();
    for (size_t i = 0; i < layout.partition_keys.size(); ++i, folder = folder.parent_path()) {
      const std::string name = folder.filename();
      const std::string key = name.substr(0, name.find('='));
      const std::string_view text = std::string_view(name).substr(key.size() + 1);
      // Spark reads all keys, whichever are wanted.
      if (text.empty() || key.find('%') != std::string::npos || std::ranges::count(layout.partition_keys, key) > 1)
        return false;
      if (key == field.name && !is_plain_key(text, field.type)) return false;
    }
    return true;
  });
}

std::optional<std::string> field_refusal(const StoredFiles& files, const Field& field, const StoredField& stored) {
  if (stored.place == Place::Partition) {
    if (has_plain_keys(files, field)) return std::nullopt;
    return "Spark would read its folders' names in another way";
  }
  if (stored.place == Place::Unclear || !natural_ddl_type(field.type)) {
    return fmt::format("Spark might not read it as the same {}", field.type.sql());
  }
  if (const auto need = std::ranges::find_if_not(stored.needs, is_decoded); need != stored.needs.end()) {
    return "Spark does not decode " + *need;
  }
  if (files.layout().has_legacy_calendar && has_dates(field.type))
    return "Spark would shift its dates to another calendar";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> parquet_refusal(const Scan& scan) {
  const StoredFiles& files = *scan.table->stored;
  for (const size_t position : scan.fields) {
    const Field& field = scan.table->fields[position];
    if (const auto reason = field_refusal(files, field, files.layout().fields.at(position))) {
      return printable(fmt::format("the column {}: {}", quote_name(field.name), *reason));
    }
  }
  return std::nullopt;
}

RelationPtr parquet_relation(ClusterJob& job, const Scan& scan, const std::vector<std::string>& paths) {
  const StoredLayout& layout = scan.table->stored->layout();
  std::vector<std::string> schema;
  std::vector<std::string> values;
  bool reads_keys = false;
  for (const size_t position : scan.fields) {
    const Field& field = scan.table->fields[position];
    const std::string name = spark_name(field.name);
    if (layout.fields[position].place == Place::Partition) {
      reads_keys = true;
      values.push_back(fmt::format("CAST({} AS {})", name, ddl_type(field.type)));
      continue;
    }
    const std::string declared = name + " " + natural_ddl_type(field.type).value();
    if (std::ranges::count(schema, declared) == 0) schema.push_back(declared);
    values.push_back(from_natural(hidden_from_statistics(name, field.type), field.type));
  }
  // Without a schema, Spark would read one from the files, and may not know all their types.
  if (schema.empty()) schema.push_back(job.unique_name() + " INT");
  if (reads_keys) {
    for (const std::string& key : layout.partition_keys) schema.push_back(spark_name(key) + " STRING");
  }
  SparkRelation::Read read = parquet_read({}, join(schema, ", "));
  std::ranges::transform(paths, std::back_inserter(read.paths), read_path);
  if (reads_keys) {
    read.options.erase("recursiveFileLookup");
    read.options["basePath"] = "file:" + hadoop_path(layout.partition_root);
  }
  return select_from(job, numbered_items(values), make_relation(std::move(read)));
}

}  // namespace dalang::spark
