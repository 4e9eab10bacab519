// A value is a flag, and unless it is NULL: a number's bytes, a length and the bytes or items, or the members.
#include "dataflow/packed_rows.h"

#include <bit>
#include <utility>

#include "dalang/dataflow/compare.h"
#include "dalang/error.h"
#include "platform/array_parts.h"

namespace dalang::detail {
namespace {

using Kind = PackedPart::Kind;

// In this order, NULL sorts last.
constexpr char kPresent = 0;
constexpr char kAbsent = 1;
constexpr size_t kFullBytes = size_t{512} << 10;

std::vector<PackedPart> parts_of(const std::vector<Type>& types);

PackedPart part_of(const Type& type) {
  switch (type.id()) {
    case TypeId::Boolean:
      return {Kind::Boolean, 1, {}};
    case TypeId::Text:
      return {Kind::Bytes, 0, {}};
    case TypeId::List:
      return {Kind::List, 0, parts_of(type.children())};
    case TypeId::Array:
      return {Kind::Array, type.array_size(), parts_of(type.children())};
    case TypeId::Struct:
      return {Kind::Struct, 0, parts_of(type.children())};
    default:
      break;
  }
  const auto size = static_cast<size_t>(type.fixed_bytes());
  if (size == 0 || size > sizeof(uint64_t)) throw QueryError("no element has a field of the type " + type.sql());
  const bool is_unsigned = type.id() >= TypeId::UInt8 && type.id() <= TypeId::UInt64;
  return {type.is_floating() ? Kind::Floating : is_unsigned ? Kind::Unsigned : Kind::Signed, size, {}};
}

std::vector<PackedPart> parts_of(const std::vector<Type>& types) {
  std::vector<PackedPart> parts;
  for (const Type& type : types) parts.push_back(part_of(type));
  return parts;
}

/// A number's or a boolean's bits, widened with zeros.
uint64_t bits_of(const PackedPart& part, ColumnView column, int64_t row) {
  if (part.kind == Kind::Boolean) return column.boolean(row) ? 1 : 0;
  if (part.size == sizeof(uint64_t)) return column.get<uint64_t>(row);
  if (part.size == sizeof(uint32_t)) return column.get<uint32_t>(row);
  return part.size == sizeof(uint16_t) ? column.get<uint16_t>(row) : column.get<uint8_t>(row);
}

/// The rows of a list's or an array's items in its child: the first, and the end.
std::pair<int64_t, int64_t> items_of(const PackedPart& part, ColumnView column, int64_t row) {
  if (part.kind == Kind::List) return {column.get<int32_t>(row), column.get<int32_t>(row + 1)};
  const auto size = static_cast<int64_t>(part.size);
  return {column.position(row) * size, (column.position(row) + 1) * size};
}

void append_bits(uint64_t bits, size_t size, std::string& to) {
  static_assert(std::endian::native == std::endian::little);
  to.append(reinterpret_cast<const char*>(&bits), size);
}

void pack_value(const PackedPart& part, ColumnView column, int64_t row, std::string& to) {
  if (column.is_null(row)) return to.push_back(kAbsent);
  to.push_back(kPresent);
  if (part.kind == Kind::Bytes) {
    const std::string_view bytes = column.bytes(row);
    append_bits(bytes.size(), sizeof(uint32_t), to);
    to += bytes;
  } else if (part.kind == Kind::List || part.kind == Kind::Array) {
    const auto [first, end] = items_of(part, column, row);
    if (part.kind == Kind::List) append_bits(static_cast<uint64_t>(end - first), sizeof(uint32_t), to);
    for (int64_t item = first; item < end; ++item) pack_value(part.parts[0], column.child(), item, to);
  } else if (part.kind == Kind::Struct) {
    for (size_t i = 0; i < part.parts.size(); ++i) pack_value(part.parts[i], column.child(i), column.position(row), to);
  } else {
    append_bits(bits_of(part, column, row), part.size, to);
  }
}

/// Most significant byte first, and shifted so that the least number is all zeros.
void pack_number_key(const PackedPart& part, ColumnView column, int64_t row, std::string& to) {
  const size_t size = part.kind == Kind::Floating ? sizeof(double) : part.size;
  const uint64_t sign = uint64_t{1} << (8 * size - 1);
  uint64_t bits = bits_of(part, column, row);
  if (part.kind == Kind::Floating) {
    bits = canonical_bits(part.size == sizeof(double) ? column.get<double>(row) : column.get<float>(row));
    bits = (bits & sign) != 0 ? ~bits : bits | sign;
  } else if (part.kind == Kind::Signed) {
    bits ^= sign;
  }
  for (size_t byte = size; byte-- > 0;) to.push_back(static_cast<char>(bits >> (8 * byte)));
}

/// No key is a prefix of another, so whatever follows one decides only between equals.
void pack_key_value(const PackedPart& part, ColumnView column, int64_t row, std::string& to) {
  if (column.is_null(row)) return to.push_back(kAbsent);
  to.push_back(kPresent);
  if (part.kind == Kind::Bytes) {
    for (const char byte : column.bytes(row)) {
      to.push_back(byte);
      if (byte == 0) to.push_back(1);
    }
    to.append(2, 0);
  } else if (part.kind == Kind::List || part.kind == Kind::Array) {
    const auto [first, end] = items_of(part, column, row);
    for (int64_t item = first; item < end; ++item) {
      to.push_back(1);
      pack_key_value(part.parts[0], column.child(), item, to);
    }
    to.push_back(0);
  } else if (part.kind == Kind::Struct) {
    for (size_t i = 0; i < part.parts.size(); ++i) {
      pack_key_value(part.parts[i], column.child(i), column.position(row), to);
    }
  } else {
    pack_number_key(part, column, row, to);
  }
}

std::string_view take(std::string_view& bytes, size_t count) {
  if (count > bytes.size()) throw DataError("the elements that a worker was sent are damaged");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

size_t take_length(std::string_view& bytes) { return load_word<uint32_t>(take(bytes, sizeof(uint32_t)).data()); }

/// Takes a value off `bytes`, and adds it to `column` unless that is null.
void take_value(const PackedPart& part, std::string_view& bytes, ColumnBuilder* column) {
  if (take(bytes, 1)[0] != kPresent) {
    if (column != nullptr) column->add_null();
  } else if (part.kind == Kind::Bytes) {
    const std::string_view text = take(bytes, take_length(bytes));
    if (column != nullptr) column->add_bytes(text);
  } else if (part.kind == Kind::List || part.kind == Kind::Array) {
    ColumnBuilder* const items = column != nullptr ? &column->elements() : nullptr;
    for (size_t left = part.kind == Kind::List ? take_length(bytes) : part.size; left > 0; --left) {
      take_value(part.parts[0], bytes, items);
    }
    if (column != nullptr) part.kind == Kind::List ? column->end_list() : column->end_rows(1);
  } else if (part.kind == Kind::Struct) {
    for (size_t i = 0; i < part.parts.size(); ++i) {
      take_value(part.parts[i], bytes, column != nullptr ? &column->member(i) : nullptr);
    }
    if (column != nullptr) column->end_rows(1);
  } else {
    const std::string_view number = take(bytes, part.size);
    if (column != nullptr) std::memcpy(column->add_unwritten(1, part.size), number.data(), part.size);
  }
}

}  // namespace

RowPacker::RowPacker(const std::vector<Type>& types) : columns_(parts_of(types)) {}

void RowPacker::pack(const Batch& batch, int64_t row, std::string& to) const {
  for (size_t i = 0; i < columns_.size(); ++i) pack_value(columns_[i], ColumnView(batch.column(i)), row, to);
}

void RowPacker::pack_key(const Batch& batch, int64_t row, size_t columns, std::string& to) const {
  for (size_t i = 0; i < columns; ++i) pack_key_value(columns_.at(i), ColumnView(batch.column(i)), row, to);
}

std::string_view RowPacker::take_row(std::string_view& rows) const {
  const std::string_view all = rows;
  for (const PackedPart& column : columns_) take_value(column, rows, nullptr);
  return all.substr(0, all.size() - rows.size());
}

void RowPacker::pack_numbered(int64_t number, std::string_view row, bool as_struct, std::string& to) {
  to.push_back(kPresent);
  append_bits(static_cast<uint64_t>(number), sizeof number, to);
  if (as_struct) to.push_back(kPresent);
  to += row;
}

RowUnpacker::RowUnpacker(std::vector<Type> types)
    : types_(std::move(types)), columns_(parts_of(types_)), builders_(types_.begin(), types_.end()) {}

void RowUnpacker::add(std::string_view rows) {
  bytes_ += rows.size();
  for (; !rows.empty(); ++rows_) {
    for (size_t i = 0; i < columns_.size(); ++i) take_value(columns_[i], rows, &builders_[i]);
  }
}

bool RowUnpacker::is_full() const { return bytes_ >= kFullBytes; }

Batch RowUnpacker::finish() {
  bytes_ = 0;
  ArrayParts parts{.length = std::exchange(rows_, 0), .buffers = {nullptr}};
  for (ColumnBuilder& builder : builders_) parts.children.push_back(take_array(builder.finish()));
  return {export_array(std::move(parts)), types_};
}

}  // namespace dalang::detail
