#include "dalang/platform/table_write.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dalang/platform/columns.h"
#include "dalang/text.h"
#include "platform/array_parts.h"

namespace dalang {
namespace {

constexpr size_t kShownBytes = 60;

bool is_plain_list(const Type& type) { return type.id() == TypeId::List && !type.children()[0].is_nested(); }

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

void add_value(ColumnBuilder& out, const Value& value, const Type& type) {
  if (const auto* text = std::get_if<std::string>(&value)) return out.add_bytes(*text);
  if (const auto* real = std::get_if<double>(&value)) {
    return type == TypeId::Float ? out.add(static_cast<float>(*real)) : out.add(*real);
  }
  const Int128 number = std::get<Int128>(value);
  switch (type.fixed_bytes()) {
    case sizeof(uint8_t):
      return out.add(static_cast<uint8_t>(number));
    case sizeof(uint16_t):
      return out.add(static_cast<uint16_t>(number));
    case sizeof(uint32_t):
      return out.add(static_cast<uint32_t>(number));
    case sizeof(uint64_t):
      return out.add(static_cast<uint64_t>(number));
    default:
      return out.add(number);
  }
}

/// Converts one column of a write.
struct ColumnConverter {
  void add(ColumnBuilder& out, const ArrowArray& array, int64_t row, const Type& from, const Type& to) const {
    const ColumnView view(array);
    if (from == TypeId::Null || view.is_null(row)) return out.add_null();
    if (from.id() == TypeId::List) {
      for (auto i = view.get<int32_t>(row); i < view.get<int32_t>(row + 1); ++i) {
        add(out.elements(), *array.children[0], i, from.children()[0], to.children()[0]);
      }
      return out.end_list();
    }
    const Value value = view.value(row, from);
    const auto converted = convert_exactly(value, from, to);
    if (!converted) write.reject(column, value, from, write.columns[column].type.sql());
    add_value(out, *converted, to);
  }

  const TableWrite& write;
  size_t column;
};

std::string shown(const Value& value, const Type& type) {
  if (type == TypeId::TimestampS || type == TypeId::TimestampMs || type == TypeId::TimestampNs) {
    if (const auto micros = convert_exactly(value, type, TypeId::Timestamp)) return shown(*micros, TypeId::Timestamp);
    if (type != TypeId::TimestampNs) return "a timestamp";
    const auto nanos = static_cast<int64_t>(std::get<Int128>(value));
    const int64_t seconds = floor_divide(nanos, 1'000'000'000);
    return fmt::format("{}.{:09}", value_text(Int128{seconds} * kMicrosPerSecond, TypeId::Timestamp),
                       nanos - Int128{seconds} * 1'000'000'000);
  }
  std::string text = value_text(value, type);
  if (!std::holds_alternative<std::string>(value)) return text;
  if (text.size() <= kShownBytes) return quote_text(text);
  text.resize(kShownBytes);
  while (!is_utf8(text)) text.pop_back();
  return quote_text(text) + "...";
}

class ConvertedRows final : public BatchReader {
 public:
  ConvertedRows(const TableWrite& write, BatchReader& rows) : write_(write), rows_(rows) {}

  std::optional<Batch> next() override {
    const auto batch = rows_.next();
    return batch ? std::optional(write_.convert(*batch)) : std::nullopt;
  }

 private:
  const TableWrite& write_;
  BatchReader& rows_;
};

}  // namespace

TableWrite TableWrite::to_new(std::string table, const std::vector<Field>& fields, const StoredType& stored_type) {
  if (fields.empty()) refuse_write(table, "the rows have no columns.");
  TableWrite write{.table = std::move(table), .fields = fields};
  std::set<std::string> names;
  for (const auto& field : fields) {
    const std::string name = quote_name(field.name);
    if (field.name.empty() || field.name.find('\0') != std::string::npos || !is_utf8(field.name)) {
      refuse_write(write.table, fmt::format("{} cannot be the name of a column.", name));
    }
    if (!names.insert(to_lower(field.name)).second) {
      refuse_write(write.table, fmt::format("two columns are called {}. Rename one.", name));
    }
    const auto type = stored_type(field.type == TypeId::Null ? field.type.carrier() : field.type);
    if (!type) {
      refuse_write(write.table,
                   fmt::format("column {} is {}, which this database cannot store. Cast it, as to VARCHAR.", name,
                               field.type.sql()));
    }
    write.positions.push_back(write.columns.size());
    write.columns.push_back({field.name, *type});
  }
  return write;
}

TableWrite TableWrite::to_existing(const SourceTable& table, const std::vector<Field>& fields, WriteMode mode) {
  if (mode == WriteMode::Create) refuse_write(table.name, "it exists already. Use the mode append or replace.");
  if (fields.empty()) refuse_write(table.name, "the rows have no columns.");
  TableWrite write{.table = table.name, .mode = mode, .fields = fields};
  for (const auto& field : fields) {
    const size_t position = position_in(table, field.name);
    const Field& column = table.fields[position];
    if (std::ranges::count(write.positions, position) > 0) {
      refuse_write(table.name, fmt::format("two columns are called {}. Leave one out.", quote_name(column.name)));
    }
    if (!may_fit(field.type, column.type)) {
      refuse_write(table.name, fmt::format("its column {} is {}, but the rows have {}. Cast it.",
                                           quote_name(column.name), column.type.sql(), field.type.sql()));
    }
    write.positions.push_back(position);
    write.columns.push_back(column);
  }
  return write;
}

Batch TableWrite::convert(const Batch& batch) const {
  const auto owner = std::make_shared<const Batch>(batch);
  ArrayParts parts{.length = batch.rows(), .buffers = {nullptr}};
  for (size_t i = 0; i < fields.size(); ++i) {
    const ArrowArray& array = batch.column(i);
    if (fields[i].type == columns[i].type) {
      parts.children.push_back(take_array(slice_array(array, 0, batch.rows(), owner)));
      continue;
    }
    ColumnBuilder out(columns[i].type);
    const ColumnConverter converter{*this, i};
    for (int64_t row = 0; row < batch.rows(); ++row) converter.add(out, array, row, fields[i].type, columns[i].type);
    parts.children.push_back(take_array(out.finish()));
  }
  return {export_array(std::move(parts)), types_of(columns)};
}

void TableWrite::reject(size_t column, const Value& value, const Type& type, std::string_view declaration) const {
  throw DataError(printable(fmt::format("cannot write {}: its column {} ({}) cannot hold {} exactly.", table,
                                        quote_name(columns[column].name), declaration, shown(value, type))));
}

std::string TableWrite::column_list() const {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const auto& column : columns) names.push_back(quote_name(column.name));
  return join(names, ", ");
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

class WriteTransaction::Writer final : public TableWriter {
 public:
  Writer(std::shared_ptr<WriteTransaction> transaction, TableWrite write, Load load)
      : transaction_(std::move(transaction)), write_(std::move(write)), load_(std::move(load)) {}

  void write(BatchReader& rows) override {
    if (transaction_->loaded_ == 0) transaction_->begin();
    ConvertedRows converted(write_, rows);
    load_(converted);
    if (++transaction_->loaded_ == transaction_->tables_.size()) transaction_->verify();
  }

  void commit() override {
    if (!std::exchange(transaction_->committed_, true)) transaction_->commit();
  }

 private:
  std::shared_ptr<WriteTransaction> transaction_;
  TableWrite write_;
  Load load_;
};

std::unique_ptr<TableWriter> WriteTransaction::writer(TableWrite write, Load load) {
  if (!tables_.insert(write.mode == WriteMode::Create ? to_lower(write.table) : write.table).second) {
    refuse_write(write.table, "two sinks of the job go to it. Make one of them with a union.");
  }
  return std::make_unique<Writer>(shared_from_this(), std::move(write), std::move(load));
}

}  // namespace dalang
