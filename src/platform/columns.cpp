#include "dalang/platform/columns.h"

#include <new>
#include <utility>

#include "dalang/error.h"
#include "platform/array_parts.h"

namespace dalang {
namespace {

/// Keeps queues of batches small when values are long, and offsets far from overflowing.
constexpr size_t kMaxBatchBytes = size_t{8} << 20;

struct Buffers {
  std::vector<uint8_t> validity;
  std::vector<uint8_t> bits;
  ByteBuffer values;
  ByteBuffer bytes;
};

bool is_unbounded(const Type& carrier) { return carrier.fixed_bytes() == 0 && carrier.id() != TypeId::Boolean; }
bool has_only_children(const Type& carrier) { return carrier.id() == TypeId::Struct || carrier.id() == TypeId::Array; }
bool has_offsets(const Type& carrier) { return is_unbounded(carrier) && !has_only_children(carrier); }

/// DuckDB reads one byte past the bits that it needs.
std::vector<uint8_t> make_bitmap(int64_t bits, uint8_t fill) { return std::vector<uint8_t>(bits / 8 + 2, fill); }

/// Takes the contents, and leaves room for about as much again, so that the next batch does not grow by copying.
ByteBuffer renew(ByteBuffer& buffer) {
  ByteBuffer full = std::exchange(buffer, {});
  full.reserve(1);  // Some readers take no null pointer, even for no bytes.
  buffer.reserve(full.size() + full.size() / 16);
  return full;
}

}  // namespace

void ByteBuffer::reserve(size_t capacity) {
  if (capacity <= capacity_) return;
  char* old = data_.release();
  auto* grown = static_cast<char*>(std::realloc(old, capacity));
  data_.reset(grown != nullptr ? grown : old);
  if (grown == nullptr) throw std::bad_alloc();
  capacity_ = capacity;
}

ColumnBuilder::ColumnBuilder(const Type& type) : type_(type.carrier()) {
  if (type_.id() == TypeId::Map) throw InternalError("cannot build a column of " + type.sql() + " value by value");
  for (const auto& child : type_.children()) children_.emplace_back(child);
  if (has_offsets(type_)) values_.append(int32_t{0});
}

void ColumnBuilder::add_null() {
  nulls_.push_back(rows_);
  if (type_.id() == TypeId::Boolean) {
    add_boolean(false);
  } else if (type_.id() == TypeId::List) {
    end_list();
  } else if (has_only_children(type_)) {
    const size_t each = type_.id() == TypeId::Array ? type_.array_size() : 1;
    for (auto& child : children_) {
      for (size_t i = 0; i < each; ++i) child.add_null();
    }
    ++rows_;
  } else if (const int width = type_.fixed_bytes(); width > 0) {
    std::memset(values_.extend(width), 0, width);
    ++rows_;
  } else {
    add_bytes({});
  }
}

// One byte each until finish() packs them.
void ColumnBuilder::add_boolean(bool value) { add(static_cast<uint8_t>(value)); }

ArrowArray ColumnBuilder::finish() {
  const size_t last_offset = type_.id() == TypeId::List ? elements().rows_ : bytes_.size();
  if (last_offset > INT32_MAX) throw DataError("a batch's column of " + type_.sql() + " exceeds 2 GiB");
  auto buffers = std::make_shared<Buffers>();
  ArrayParts parts{.length = rows_, .null_count = static_cast<int64_t>(nulls_.size()), .owner = buffers};
  if (!nulls_.empty()) buffers->validity = make_bitmap(rows_, 0xFF);
  for (int64_t row : nulls_) buffers->validity[row / 8] &= ~(1U << row % 8);
  parts.buffers.push_back(nulls_.empty() ? nullptr : buffers->validity.data());

  ByteBuffer values = renew(values_);
  if (type_.id() == TypeId::Boolean) {
    buffers->bits = make_bitmap(rows_, 0);
    for (int64_t row = 0; row < rows_; ++row) buffers->bits[row / 8] |= values.data()[row] << row % 8;
    parts.buffers.push_back(buffers->bits.data());
  } else if (!has_only_children(type_)) {
    parts.buffers.push_back(values.data());
    buffers->values = std::move(values);
  }

  for (auto& child : children_) parts.children.push_back(take_array(child.finish()));
  if (children_.empty() && has_offsets(type_)) {
    buffers->bytes = renew(bytes_);
    parts.buffers.push_back(buffers->bytes.data());
  }

  rows_ = 0;
  nulls_.clear();
  if (has_offsets(type_)) values_.append(int32_t{0});
  return export_array(std::move(parts));
}

BatchBuilder::BatchBuilder(std::vector<Type> types, size_t batch_rows, BatchSink& sink)
    : types_(std::move(types)), batch_rows_(batch_rows), sink_(sink) {
  for (const auto& type : types_) {
    if (is_unbounded(type.carrier())) unbounded_.push_back(columns_.size());
    columns_.emplace_back(type);
  }
}

void BatchBuilder::end_row() {
  size_t bytes = 0;
  for (size_t index : unbounded_) bytes += columns_[index].bytes();
  if (++rows_ >= batch_rows_ || bytes >= kMaxBatchBytes) flush();
}

void BatchBuilder::flush() {
  if (rows_ == 0) return;
  ArrayParts parts{.length = static_cast<int64_t>(std::exchange(rows_, 0)), .buffers = {nullptr}};
  for (auto& column : columns_) {
    parts.children.push_back(take_array(column.finish()));
    if (parts.children.back()->length != parts.length) throw InternalError("a row lacks a value, or has two");
  }
  sink_.push(Batch(export_array(std::move(parts)), types_));
}

Value ColumnView::value(int64_t row, const Type& type) const {
  if (is_null(row)) return {};
  switch (type.carrier().id()) {
    case TypeId::Boolean:
      return Int128{boolean(row) ? 1 : 0};
    case TypeId::Int8:
      return Int128{get<int8_t>(row)};
    case TypeId::Int16:
      return Int128{get<int16_t>(row)};
    case TypeId::Int32:
    case TypeId::Date:
      return Int128{get<int32_t>(row)};
    case TypeId::Int64:
    case TypeId::Time:
    case TypeId::Timestamp:
    case TypeId::TimestampS:
    case TypeId::TimestampMs:
    case TypeId::TimestampNs:
    case TypeId::TimestampTz:
      return Int128{get<int64_t>(row)};
    case TypeId::Int128:
    case TypeId::Decimal:
      return get<Int128>(row);
    case TypeId::UInt8:
      return Int128{get<uint8_t>(row)};
    case TypeId::UInt16:
      return Int128{get<uint16_t>(row)};
    case TypeId::UInt32:
      return Int128{get<uint32_t>(row)};
    case TypeId::UInt64:
      return Int128{get<uint64_t>(row)};
    case TypeId::Float:
      return double{get<float>(row)};
    case TypeId::Double:
      return get<double>(row);
    case TypeId::Text:
    case TypeId::Blob:
      return std::string(bytes(row));
    case TypeId::Interval: {
      const auto interval = get<ArrowInterval>(row);
      return Interval{interval.months, interval.days, interval.nanos / 1000};
    }
    default:
      throw InternalError("a value of " + type.sql() + " is not a scalar");
  }
}

}  // namespace dalang
