#include "written_columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dalang/platform/columns.h"
#include "dalang/text.h"

namespace dalang::mysql {
namespace {

using Kind = ServerColumn::Kind;

/// The characters that all the columns of a key may have together, less some room for those that are no text.
constexpr size_t kKeyCharacters = 750;
constexpr size_t kLongestVarchar = 16'000;

const std::map<TypeId, std::string> kDeclarations = {{TypeId::Boolean, "BOOLEAN"},
                                                     {TypeId::Int8, "TINYINT"},
                                                     {TypeId::Int16, "SMALLINT"},
                                                     {TypeId::Int32, "INT"},
                                                     {TypeId::Int64, "BIGINT"},
                                                     {TypeId::UInt8, "TINYINT UNSIGNED"},
                                                     {TypeId::UInt16, "SMALLINT UNSIGNED"},
                                                     {TypeId::UInt32, "INT UNSIGNED"},
                                                     {TypeId::UInt64, "BIGINT UNSIGNED"},
                                                     {TypeId::Float, "FLOAT"},
                                                     {TypeId::Double, "DOUBLE"},
                                                     {TypeId::Date, "DATE"},
                                                     {TypeId::Time, "TIME(6)"},
                                                     {TypeId::Timestamp, "DATETIME(6)"}};

/// The column of the replaced table that one of the write's continues, with its type and its length.
const ServerColumn* predecessor(const CheckedWrite& write, const StagedColumn& column) {
  if (!write.existing) return nullptr;
  const MysqlTable& table = own_table(*write.existing);
  const auto old = std::ranges::find_if(
      table.columns, [&](const ServerColumn& each) { return equals_ignoring_case(each.name, column.target.name); });
  if (old == table.columns.end() || stored_type(old->type) != column.target.type) return nullptr;
  const bool is_limited = old->data_type.ends_with("char");
  return !column.length || *column.length == (is_limited ? static_cast<size_t>(old->characters) : 0) ? &*old : nullptr;
}

std::string declaration(const CheckedWrite& write, const StagedColumn& column, const std::vector<std::string>& key,
                        const Server& server) {
  const Type& type = column.target.type;
  if (const ServerColumn* old = predecessor(write, column); old != nullptr && old->data_type != "timestamp") {
    return old->declaration + (old->collation.empty() ? "" : " COLLATE " + quote_name(old->collation));
  }
  if (const auto plain = kDeclarations.find(type.id()); plain != kDeclarations.end()) return plain->second;
  if (type.id() == TypeId::Decimal) return cast_type(type).value();
  // Without either, some servers would set it anew in each update.
  if (type == TypeId::TimestampTz) {
    return column.target.nullable ? "TIMESTAMP(6) NULL" : "TIMESTAMP(6) DEFAULT CURRENT_TIMESTAMP(6)";
  }
  const auto is_it = [&](const std::string& name) { return equals_ignoring_case(name, column.target.name); };
  size_t length = column.length.value_or(0);
  if (length == 0 && std::ranges::any_of(key, is_it)) length = kKeyCharacters / key.size();
  if (type == TypeId::Blob) return length == 0 ? "LONGBLOB" : fmt::format("VARBINARY({})", length);
  if (length > kLongestVarchar) {
    refuse_write(write.table, fmt::format("its VARCHAR has at most {} characters. Give {} no length.", kLongestVarchar,
                                          quote_name(column.target.name)));
  }
  // Its keys are then unique just as they are to dalang.
  return fmt::format("{} CHARACTER SET utf8mb4 COLLATE {}",
                     length == 0 ? "LONGTEXT" : fmt::format("VARCHAR({})", length),
                     server.is_mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin");
}

/// Nothing if the index loses a column.
Sql kept_index(const CheckedWrite& write, const MysqlTable::IndexDetail& index) {
  const MysqlTable& table = own_table(*write.existing);
  std::vector<std::string> parts;
  for (const auto& [field, prefix] : index.parts) {
    const ServerColumn& old = table.columns[field];
    const auto column = std::ranges::find_if(
        write.columns, [&](const StagedColumn& each) { return equals_ignoring_case(each.target.name, old.name); });
    if (column == write.columns.end()) return std::nullopt;
    const bool is_string = cast_type(column->target.type) == "BINARY";
    const bool is_long = is_string && predecessor(write, *column) == nullptr && column->length.value_or(0) == 0;
    const size_t length = is_long && index.name != "PRIMARY" ? kKeyCharacters / index.parts.size() : prefix;
    const bool is_cut = is_string && length != 0 && index.type == "BTREE";
    parts.push_back(quote_name(old.name) + (is_cut ? fmt::format("({})", length) : ""));
  }
  if (parts.empty()) return std::nullopt;
  if (index.name == "PRIMARY") return "PRIMARY KEY (" + join(parts, ", ") + ")";
  const bool is_special = index.type == "FULLTEXT" || index.type == "SPATIAL";
  const std::string kind = index.is_unique ? "UNIQUE " : is_special ? index.type + " " : "";
  return fmt::format("{}KEY {} ({})", kind, quote_name(index.name), join(parts, ", "));
}

/// Those of `enum('a','it''s')`.
std::vector<std::string> labels_of(const ServerColumn& column) {
  static const std::map<char, char> kEscapes = {{'n', '\n'}, {'r', '\r'}, {'0', '\0'}};
  const std::string& text = column.declaration;
  std::vector<std::string> labels;
  for (size_t at = text.find('\''); at < text.size(); at = text.find('\'', at + 1)) {
    std::string& label = labels.emplace_back();
    for (++at; at + 1 < text.size() && (text[at] != '\'' || text[at + 1] == '\''); ++at) {
      const bool is_escape = text[at] == '\\';
      if (is_escape || text[at] == '\'') ++at;
      label += is_escape && kEscapes.contains(text[at]) ? kEscapes.at(text[at]) : text[at];
    }
  }
  return labels;
}

/// Says whether values that are not NULL read back the same from a column.
class ValueCheck {
 public:
  explicit ValueCheck(const ServerColumn& column)
      : column_(column), labels_(column.kind == Kind::Label ? labels_of(column) : std::vector<std::string>()) {}

  bool holds(const Value& value) const {
    if (const auto* text = std::get_if<std::string>(&value)) return holds_string(*text);
    if (const auto* real = std::get_if<double>(&value)) return holds_real(*real);
    const Int128 number = std::get<Int128>(value);
    switch (column_.kind) {
      case Kind::Year:
        return number == 0 || (number >= 1901 && number <= 2155);
      case Kind::Bit:
        return number >= 0 && number >> column_.precision == 0;
      case Kind::Date:
      case Kind::Time:
        return inserted_literal(value, column_.type) &&
               (column_.type == TypeId::Date || number % power_of_ten(6 - column_.precision) == 0);
      default:
        return true;  // The server rejects a number that is out of range.
    }
  }

 private:
  bool holds_real(double real) const {
    if (!inserted_literal(real, TypeId::Double)) return false;
    if (column_.data_type == "float" && static_cast<float>(real) != real) return false;
    if (!column_.scale) return true;
    const double unit = std::pow(10.0, *column_.scale);
    const double rounded = std::rint((real - std::floor(real)) * unit) / unit + std::floor(real);
    return column_.data_type == "float" ? static_cast<float>(rounded) == real : rounded == real;
  }

  bool holds_string(const std::string& text) const {
    const auto size = static_cast<int64_t>(text.size());
    if (column_.kind == Kind::Bytes)
      return column_.data_type == "binary" ? size == column_.bytes : size <= column_.bytes;
    if (column_.data_type == "enum") return std::ranges::count(labels_, text) > 0;
    if (column_.data_type == "set") return is_set(text);
    if (column_.kind != Kind::Text) return true;
    if (column_.data_type == "char" && text.ends_with(' ')) return false;
    // The server cuts blanks that are too many, and fails on other characters.
    const bool counts_bytes = column_.data_type.ends_with("text") && column_.charset.starts_with("utf8");
    return counts_bytes ? size <= column_.bytes
                        : size <= column_.characters || static_cast<int64_t>(utf8_length(text)) <= column_.characters;
  }

  /// The server gives each member once, in the order of the declaration.
  bool is_set(const std::string& text) const {
    std::vector<std::string> members;
    std::ranges::copy_if(labels_, std::back_inserter(members), [&](const std::string& label) {
      return !label.empty() && ("," + text + ",").find("," + label + ",") != std::string::npos;
    });
    return join(members, ",") == text;
  }

  const ServerColumn& column_;
  std::vector<std::string> labels_;
};

}  // namespace

std::optional<Type> stored_type(const Type& type) {
  if (type.carrier() == TypeId::Text && type.id() != TypeId::Other) return Type(TypeId::Text);
  if (type == TypeId::Int128) return Type::decimal(Type::kMaxDecimalWidth, 0);
  if (type == TypeId::TimestampS || type == TypeId::TimestampMs || type == TypeId::TimestampNs) {
    return Type(TypeId::Timestamp);
  }
  return cast_type(type) ? std::optional(type) : std::nullopt;
}

std::string table_definition(const CheckedWrite& write, const Server& server) {
  const auto& create = std::get<CreateRows>(write.what);
  const std::vector<std::string> key = create.primary_key.empty() ? write.kept_key() : create.primary_key;
  std::string parts =
      write.definition([&](const StagedColumn& column) { return declaration(write, column, key, server); });
  if (write.existing) {
    for (const auto& index : own_table(*write.existing).index_details) {
      if (const Sql kept = kept_index(write, index)) parts += ", " + *kept;
    }
  }
  return "(" + parts + ") ENGINE = InnoDB";
}

bool keeps_definition(const CheckedWrite& write) {
  if (!write.existing || !write.existing->generated.empty() || write.key_constraint()) return false;
  return std::ranges::equal(write.columns, write.existing->fields, [&](const StagedColumn& column, const Field& old) {
    return column.target.name == old.name && column.target.type == old.type && predecessor(write, column) != nullptr &&
           (column.target.nullable || !old.nullable);
  });
}

void check_writable(const CheckedWrite& write, const MysqlTable& table) {
  for (size_t i = 0; i < write.columns.size(); ++i) {
    if (!write.stores(i)) continue;
    const size_t position = *write.columns[i].position;
    const ServerColumn& column = table.columns[position];
    const std::string name = quote_name(column.name);
    if (std::ranges::count(table.generated, position) > 0) {
      refuse_write(write.table, fmt::format("its column {} is generated, and takes no value.", name));
    }
    const bool is_respelled = column.kind == Kind::Spelled && column.type == TypeId::Text;
    const bool is_rounded = column.kind == Kind::Decimal && column.type == TypeId::Double;
    if (is_respelled || is_rounded || column.kind == Kind::Opaque || !cast_type(column.type)) {
      refuse_write(write.table, fmt::format("its column {} is {}, which is read as {} but cannot be written so.", name,
                                            column.declaration, column.type.sql()));
    }
  }
}

void check_values(const CheckedWrite& write, const MysqlTable& table, const Batch& converted) {
  const auto* change = std::get_if<ChangeRows>(&write.what);
  for (size_t i = 0; i < write.columns.size(); ++i) {
    if (!write.stores(i)) continue;
    const StagedColumn& staged = write.columns[i];
    const ServerColumn& column = table.columns[*staged.position];
    // The server puts the next number or the time in place of such a NULL.
    const bool fills_null =
        column.is_automatic || (column.data_type == "timestamp" && !table.fields[*staged.position].nullable);
    const ValueCheck check(column);
    const ColumnView values(converted.column(i));
    for (int64_t row = 0; row < converted.rows(); ++row) {
      if (!values.is_null(row)) {
        const Value value = values.value(row, staged.target.type);
        if (!check.holds(value)) write.reject(i, value, staged.target.type, column.declaration);
      } else if (fills_null &&
                 (change == nullptr ||
                  ColumnView(converted.column(change->identity_fields)).get<int32_t>(row) == staged.action)) {
        const auto [before, after] = write.rejection(i, column.declaration);
        throw DataError(printable(before + "NULL" + after + " Leave the column out to get its default."));
      }
    }
  }
}

}  // namespace dalang::mysql
