#include "held_rows.h"

#include <algorithm>

#include "encoder.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

template <class T>
void append_integer(std::string& out, int64_t number) {
  append<int32_t>(out, sizeof(T));
  append(out, static_cast<T>(number));
}

}  // namespace

HeldRows::HeldRows(const FragmentInput& input, BatchReader& reader) : types_(types_of(channel_fields(input.columns))) {
  std::vector<Batch> batches;
  size_t count = 0;
  while (auto batch = reader.next()) count += batches.emplace_back(std::move(*batch)).rows();
  batches_ = std::make_shared<const std::vector<Batch>>(std::move(batches));
  rows_.reserve(count);
  for (const Batch& batch : *batches_) {
    for (int64_t index = 0; index < batch.rows(); ++index) rows_.push_back({&batch, index});
  }
}

Value HeldRows::value(size_t row, size_t column) const {
  const ColumnView view(rows_[row].batch->column(column));
  return view.is_null(rows_[row].index) ? Value() : view.value(rows_[row].index, types_[column]);
}

Parameter HeldRows::array(size_t column) const {
  const Type& type = types_[column];
  Parameter array{wire_type(type)->array_oid, array_header(type, std::ssize(rows_))};
  for (const Row& row : rows_) append_value(array.bytes, row.batch->column(column), row.index, type);
  return array;
}

HeldRows::Rank HeldRows::rank(const Row& row, size_t column) const {
  const ColumnView view(row.batch->column(column));
  if (view.is_null(row.index)) return {INT64_MIN};
  switch (types_[column].id()) {
    case TypeId::Int8:
      return {view.get<int8_t>(row.index)};
    case TypeId::UInt8:
      return {view.get<uint8_t>(row.index)};
    case TypeId::Int16:
      return {view.get<int16_t>(row.index)};
    case TypeId::UInt16:
      return {view.get<uint16_t>(row.index)};
    case TypeId::Int32:
    case TypeId::Date:
      return {view.get<int32_t>(row.index)};
    case TypeId::UInt32:
      return {view.get<uint32_t>(row.index)};
    case TypeId::Int64:
    case TypeId::UInt64:
    case TypeId::Time:
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return {view.get<int64_t>(row.index)};
    case TypeId::Int128:
    case TypeId::Decimal:
      return {static_cast<int64_t>(view.get<Int128>(row.index))};
    case TypeId::Text:
    case TypeId::Blob:
    case TypeId::Uuid:
    case TypeId::Enum:
      return {.text = view.bytes(row.index)};
    default:
      return {};
  }
}

void HeldRows::sort_by(const std::vector<size_t>& key) {
  first_key_ = key.at(0);
  for (Row& row : rows_) row.first = rank(row, first_key_);
  const auto less = [&](const Row& a, const Row& b) {
    auto order = a.first <=> b.first;
    for (size_t i = 1; std::is_eq(order) && i < key.size(); ++i) order = rank(a, key[i]) <=> rank(b, key[i]);
    return std::is_lt(order);
  };
  if (!std::ranges::is_sorted(rows_, less)) std::ranges::sort(rows_, less);
  is_unique_ = std::ranges::adjacent_find(rows_, std::not_fn(less)) == rows_.end();
}

std::vector<HeldRows> HeldRows::cut(size_t count) const {
  std::vector<HeldRows> parts;
  for (size_t start = 0, end = 0; start < size(); start = end) {
    end = start + std::max<size_t>((size() - start) / (count - parts.size()), 1);
    while (end < size() && rows_[end].first == rows_[end - 1].first) ++end;
    HeldRows part;
    part.types_ = types_;
    part.batches_ = batches_;
    part.rows_.assign(rows_.data() + start, rows_.data() + end);
    part.first_key_ = first_key_;
    part.is_unique_ = is_unique_;
    parts.push_back(std::move(part));
  }
  return parts;
}

HeldRows::Keys HeldRows::keys(const Type& stored, bool padded) const {
  Keys keys{{wire_type(stored)->array_oid, array_header(stored, 0)}};
  std::string& bytes = keys.array.bytes;
  const auto range = stored.is_integer() ? std::optional(range_of(stored)) : std::nullopt;
  const Row* last = nullptr;
  for (const Row& row : rows_) {
    const ArrowArray& column = row.batch->column(first_key_);
    if (ColumnView(column).is_null(row.index) || (last != nullptr && last->first == row.first)) continue;
    last = &row;
    // The server would ignore the blanks, and a value of char(n) has none at its end.
    if ((range && !range->contains(row.first.number)) || (padded && row.first.text.ends_with(' '))) continue;
    ++keys.count;
    if (stored == TypeId::Int16) {
      append_integer<int16_t>(bytes, row.first.number);
    } else if (stored == TypeId::Int32) {
      append_integer<int32_t>(bytes, row.first.number);
    } else if (stored == TypeId::Int64) {
      append_integer<int64_t>(bytes, row.first.number);
    } else {
      append_value(bytes, column, row.index, stored);
    }
  }
  std::ranges::copy(array_header(stored, keys.count), bytes.begin());
  return keys;
}

}  // namespace dalang::postgres
