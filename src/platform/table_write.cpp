#include "dalang/platform/table_write.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "dalang/text.h"

namespace dalang {
namespace {

/// Of a table without a key, so many columns name a row.
constexpr size_t kShownColumns = 3;

/// DuckDB gives a bare NULL the type INTEGER, so only the values tell whether that fits.
bool may_fit(const Type& from, const Type& to) {
  if (is_plain_list(from) && is_plain_list(to)) return may_fit(from.children()[0], to.children()[0]);
  return converts(from, to) || (from.carrier() == TypeId::Int32 && (!to.is_nested() || is_plain_list(to)));
}

size_t position_in(const SourceTable& table, const std::string& name) {
  std::vector<std::string> names;
  std::vector<size_t> matches;
  for (const auto& column : table.fields) {
    if (column.name == name) return names.size();
    if (equals_ignoring_case(column.name, name)) matches.push_back(names.size());
    names.push_back(column.name);
  }
  if (matches.size() == 1) return matches[0];
  refuse_write(table.name, fmt::format("it has no column {}.{}", quote_name(name), did_you_mean(name, names)));
}

std::string quoted_list(const std::vector<std::string>& names) {
  std::vector<std::string> quoted;
  std::ranges::transform(names, std::back_inserter(quoted), quote_name);
  return join(quoted, ", ");
}

class ConvertedReader final : public BatchReader {
 public:
  ConvertedReader(const CheckedWrite& write, BatchReader& rows) : write_(write), rows_(rows) {}

  std::optional<Batch> next() override {
    const auto batch = rows_.next();
    return batch ? std::optional(write_.convert(*batch)) : std::nullopt;
  }

 private:
  const CheckedWrite& write_;
  BatchReader& rows_;
};

/// Checks each kind of request, and gives the write its columns.
struct RequestCheck {
  void operator()(CreateRows& create) const {
    if (write.existing && create.if_exists == CreateRows::IfExists::Fail) {
      refuse_write(write.table, "it exists already. Use CREATE OR REPLACE, or the mode append or replace.");
    }
    if (write.fields.empty()) refuse_write(write.table, "the rows have no columns.");
    SourceTable made;
    made.name = write.table;
    std::set<std::string> names;
    for (const auto& field : write.fields) {
      if (!names.insert(to_lower(field.name)).second) {
        refuse_write(write.table, fmt::format("two columns are called {}. Rename one.", quote_name(field.name)));
      }
      made.fields.push_back(new_column(field));
    }
    for (auto* list : {&create.primary_key, &create.not_null}) {
      for (auto& name : *list) made.fields[spell(made, name)].nullable = false;
    }
    for (size_t i = 0; i < made.fields.size(); ++i) write.columns.push_back({made.fields[i], i, i});
    for (const auto& [field, length] : create.lengths) write.columns.at(field).length = length;
    const std::vector<std::string> kept = write.kept_key();
    if (kept.empty() || create.primary_key.empty()) return;
    if (!std::ranges::is_permutation(kept, create.primary_key, equals_ignoring_case)) {
      refuse_write(write.table,
                   fmt::format("it has another primary key, ({}), which it would keep. Drop the table first.",
                               quoted_list(kept)));
    }
    create.primary_key.clear();
  }

  void operator()(InsertRows& insert) const {
    add_columns(insert.columns, std::nullopt);
    if (!write.columns.empty()) return;
    write.columns.push_back({{"", write.fields.empty() ? Type(TypeId::Boolean) : write.fields[0].type.carrier()}});
  }

  void operator()(UpsertRows& upsert) const {
    add_columns(upsert.columns, std::nullopt);
    if (upsert.keys.empty()) refuse_write(write.table, "an upsert needs keys, and the table has no primary key.");
    for (auto& key : upsert.keys) {
      if (is_staged(spell(*write.existing, key))) continue;
      refuse_write(write.table, fmt::format("the rows have no value for the key {}.", quote_name(key)));
    }
    for (auto& name : upsert.updated) spell(*write.existing, name);
  }

  void operator()(ChangeRows& change) const {
    for (size_t i = 0; i <= change.identity_fields; ++i) write.columns.push_back({{"", write.fields.at(i).type}, i});
    for (int32_t action = 0; auto& [kind, columns] : change.actions) add_columns(columns, action++);
    for (auto& key : change.keys) spell(*write.existing, key);
  }

  void operator()(DropTable& /*drop*/) const {}

  Field new_column(const Field& field) const {
    const std::string name = quote_name(field.name);
    if (field.name.empty() || field.name.find('\0') != std::string::npos || !is_utf8(field.name)) {
      refuse_write(write.table, fmt::format("{} cannot be the name of a column.", name));
    }
    const auto type = stored_type(field.type == TypeId::Null ? field.type.carrier() : field.type);
    if (type) return {field.name, *type};
    refuse_write(write.table, fmt::format("column {} is {}, which this database cannot store. Cast it, as to VARCHAR.",
                                          name, field.type.sql()));
  }

  /// Gives the name the table's spelling, and returns its position.
  static size_t spell(const SourceTable& table, std::string& name) {
    const size_t position = position_in(table, name);
    name = table.fields[position].name;
    return position;
  }

  bool is_staged(size_t position) const {
    return std::ranges::any_of(write.columns, [&](const StagedColumn& column) { return column.position == position; });
  }

  void add_columns(std::vector<Assignment>& assignments, std::optional<int32_t> action) const {
    std::set<size_t> positions;
    for (auto& [name, field] : assignments) {
      const size_t position = spell(*write.existing, name);
      if (!positions.insert(position).second) {
        refuse_write(write.table, fmt::format("two columns are called {}. Leave one out.", quote_name(name)));
      }
      if (!field) continue;
      const Field& target = write.existing->fields[position];
      if (const Type& type = write.fields.at(*field).type; !may_fit(type, target.type)) {
        refuse_write(write.table, fmt::format("its column {} is {}, but the rows have {}. Cast it.", quote_name(name),
                                              target.type.sql(), type.sql()));
      }
      write.columns.push_back({target, *field, position, action});
    }
  }

  CheckedWrite& write;
  const CheckedWrite::StoredType& stored_type;
};

}  // namespace

bool is_plain_list(const Type& type) { return type.id() == TypeId::List && !type.children()[0].is_nested(); }

std::string shown_value(const Value& value, const Type& type) {
  if (type == TypeId::TimestampS || type == TypeId::TimestampMs || type == TypeId::TimestampNs) {
    const auto micros = convert_exactly(value, type, TypeId::Timestamp);
    if (micros) return shown_value(*micros, TypeId::Timestamp);
    if (type != TypeId::TimestampNs) return "a timestamp";
    const auto nanos = static_cast<int64_t>(std::get<Int128>(value));
    const int64_t seconds = floor_divide(nanos, 1'000'000'000);
    return fmt::format("{}.{:09}", value_text(Int128{seconds} * kMicrosPerSecond, TypeId::Timestamp),
                       nanos - Int128{seconds} * 1'000'000'000);
  }
  std::string text = value_text(value, type);
  if (!std::holds_alternative<std::string>(value)) return text;
  if (utf8_length(text) <= kShownCharacters) return quote_text(text);
  text.resize(kShownCharacters);
  while (!is_utf8(text)) text.pop_back();
  return quote_text(text) + "...";
}

std::pair<std::string, std::string> unfit_value_message(std::string_view table, std::string_view column,
                                                        std::string_view declaration) {
  return {fmt::format("cannot write {}: its column {} ({}) cannot hold ", table, quote_name(column), declaration),
          " exactly."};
}

CheckedWrite::CheckedWrite(const WriteRequest& request, const std::string& new_name, const StoredType& stored_type)
    : WriteRequest(request), table(existing ? existing->name : new_name) {
  if (!existing && !std::holds_alternative<CreateRows>(what)) refuse_write(table, "there is no such table.");
  std::visit(RequestCheck{*this, stored_type}, what);
}

bool CheckedWrite::only_adds() const {
  return std::holds_alternative<CreateRows>(what) || (std::holds_alternative<InsertRows>(what) && columns[0].position);
}

bool CheckedWrite::replaces_rows() const {
  const auto* insert = std::get_if<InsertRows>(&what);
  return insert != nullptr ? insert->replaces : existing && std::holds_alternative<CreateRows>(what);
}

bool CheckedWrite::stores(size_t column) const {
  const auto& action = columns[column].action;
  if (action && std::get<ChangeRows>(what).actions[*action].kind == ChangeRows::Action::Kind::Repeat) return false;
  return columns[column].position.has_value();
}

std::vector<std::string> CheckedWrite::kept_key() const {
  if (!existing) return {};
  const auto primary = std::ranges::find_if(existing->indexes, &Index::primary);
  if (primary == existing->indexes.end()) return {};
  std::vector<std::string> names;
  for (const size_t field : primary->fields) {
    const std::string& name = names.emplace_back(existing->fields[field].name);
    const auto continues = [&](const Field& given) { return equals_ignoring_case(given.name, name); };
    if (std::ranges::none_of(fields, continues)) return {};
  }
  return names;
}

std::optional<std::string> CheckedWrite::key_constraint() const {
  const std::vector<std::string>& key = std::get<CreateRows>(what).primary_key;
  return key.empty() ? std::nullopt : std::optional("PRIMARY KEY (" + quoted_list(key) + ")");
}

std::string CheckedWrite::definition(const ColumnDeclaration& declaration) const {
  std::vector<std::string> parts;
  parts.reserve(columns.size() + 1);
  for (const auto& column : columns) {
    parts.push_back(fmt::format("{} {}{}", quote_name(column.target.name), declaration(column),
                                column.target.nullable ? "" : " NOT NULL"));
  }
  if (const auto key = key_constraint()) parts.push_back(*key);
  return join(parts, ", ");
}

std::string CheckedWrite::column_list() const {
  std::vector<std::string> names;
  for (const auto& column : columns) {
    if (column.position) names.push_back(quote_name(column.target.name));
  }
  return join(names, ", ");
}

std::vector<Type> CheckedWrite::staged_types() const {
  std::vector<Type> types;
  types.reserve(columns.size());
  for (const auto& column : columns) types.push_back(column.target.type);
  return types;
}

std::unique_ptr<BatchReader> CheckedWrite::converted(BatchReader& rows) const {
  return std::make_unique<ConvertedReader>(*this, rows);
}

std::pair<std::string, std::string> CheckedWrite::rejection(size_t column, std::string_view declaration) const {
  return unfit_value_message(table, columns[column].target.name, declaration);
}

void CheckedWrite::reject(size_t column, const Value& value, const Type& type, std::string_view declaration) const {
  const auto [before, after] = rejection(column, declaration);
  throw DataError(printable(before + shown_value(value, type) + after));
}

std::vector<Field> CheckedWrite::shown_keys(std::optional<int32_t> action) const {
  std::vector<Field> keys;
  if (action) {
    for (const auto& column : columns) {
      if (column.action == action) keys.push_back(column.target);
    }
    return keys;
  }
  if (const auto* create = std::get_if<CreateRows>(&what)) {
    for (const auto& name : create->primary_key) {
      keys.push_back(columns[std::ranges::find(fields, name, &Field::name) - fields.begin()].target);
    }
    return keys;
  }
  const auto* upsert = std::get_if<UpsertRows>(&what);
  const auto& all = existing->fields;
  for (const auto& name : upsert != nullptr ? upsert->keys : std::get<ChangeRows>(what).keys) {
    keys.push_back(all[position_in(*existing, name)]);
  }
  if (!keys.empty()) return keys;
  const auto primary = std::ranges::find_if(existing->indexes, &Index::primary);
  if (primary == existing->indexes.end())
    return {all.begin(), all.begin() + std::min<ptrdiff_t>(std::ssize(all), kShownColumns)};
  for (const size_t field : primary->fields) keys.push_back(all[field]);
  return keys;
}

void CheckedWrite::reject_repeat(const std::vector<std::optional<std::string>>& row) const {
  std::vector<std::string> parts;
  std::optional<int32_t> action;
  if (const auto& text = row.at(0)) action = std::stoi(*text);
  for (const Field& key : shown_keys(action)) {
    const auto& text = row.at(parts.size() + 1);
    const bool is_bare = !text || key.type.is_number();
    parts.push_back(quote_name(key.name) + " = " +
                    (is_bare ? text.value_or("NULL") : shown_value(*text, TypeId::Text)));
  }
  const std::string_view problem = action || !std::holds_alternative<ChangeRows>(what)
                                       ? "the rows have a duplicate key:"
                                       : "a duplicate key in the source matches one of its rows more than once:";
  throw DataError(
      printable(fmt::format("cannot write {}: {} {}. Keep one row for each key.", table, problem, join(parts, ", "))));
}

void refuse_write(std::string_view table, std::string_view problem) {
  throw QueryError(printable(fmt::format("cannot write {}: {}", table, problem)));
}

TablePtr find_written_table(Catalog& catalog, const TableName& name) {
  const std::string both = name.schema + name.text;
  if (name.kind != TableName::Kind::Name || name.text.empty() || both.find('\0') != std::string::npos ||
      !is_utf8(both)) {
    refuse_write(quote_name(name.text), "that cannot be the name of a table.");
  }
  const auto tables = catalog.find({name}).at(0);
  if (tables.size() <= 1) return tables.empty() ? nullptr : tables[0];
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const auto& table : tables) names.push_back(table->name);
  refuse_write(name.text, fmt::format("it could be {}. Give its full name.", join(names, " or ")));
}

}  // namespace dalang
