#include "dalang/dataflow/codec.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/error.h"
#include "dalang/platform/columns.h"
#include "dalang/text.h"
#include "dataflow/element_part.h"
#include "platform/array_parts.h"

namespace dalang::detail {
namespace {

using Kind = ObjectLayout::Kind;

/// So many objects stay in the cache while each of their columns is visited.
constexpr size_t kBlockRows = 512;

Strided slice(const Strided& objects, size_t first, size_t count) { return {objects.at(first), objects.stride, count}; }
Strided inside(const Strided& objects, const ElementPart& part) {
  return {objects.first + part.layout.offset, objects.stride, objects.count};
}

template <class Visit>
void for_each_block(const Strided& objects, const Visit& visit) {
  for (size_t first = 0; first < objects.count; first += kBlockRows) {
    visit(first, slice(objects, first, std::min(kBlockRows, objects.count - first)));
  }
}

/// Calls `visit(first, count)` for each stretch of equal flags.
template <class Visit>
void for_each_run(const bool* flags, size_t count, const Visit& visit) {
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && flags[end] == flags[first]) ++end;
    visit(first, end - first);
  }
}

/// Calls `visit(row, items)` for the items of each array, or once for all if nothing lies between them.
template <class Visit>
void for_each_array(const ElementPart& part, const Strided& arrays, const Visit& visit) {
  const size_t item_size = part.parts[0].layout.size;
  const size_t length = part.type.array_size();
  if (arrays.stride == length * item_size) return visit(0, Strided{arrays.first, item_size, arrays.count * length});
  for (size_t i = 0; i < arrays.count; ++i) visit(i, Strided{arrays.at(i), item_size, length});
}

/// Calls `visit` with an unsigned integer of that size, which can carry any number's bits.
template <class Visit>
void with_word(size_t size, const Visit& visit) {
  if (size == sizeof(uint64_t)) return visit(uint64_t{});
  if (size == sizeof(uint32_t)) return visit(uint32_t{});
  return size == sizeof(uint16_t) ? visit(uint16_t{}) : visit(uint8_t{});
}

class Encoder {
 public:
  explicit Encoder(bool checked) : checked_(checked) {}

  void encode(const ElementPart& part, Strided objects, ColumnBuilder& column) const {
    switch (part.layout.kind) {
      case Kind::Boolean:
      case Kind::Signed:
      case Kind::Unsigned:
      case Kind::Floating:
      case Kind::Timestamp:
        return with_word(part.layout.size, [&](auto word) { numbers<sizeof word>(objects, column); });
      case Kind::Date:
        return dates(part, objects, column);
      case Kind::String:
        return text<std::string>(part, objects, column);
      case Kind::View:
        return text<std::string_view>(part, objects, column);
      case Kind::Optional:
        return for_each_block(objects, [&](size_t, const Strided& block) { optionals(part, block, column); });
      case Kind::Vector:
        for (size_t i = 0; i < objects.count; ++i) {
          encode(part.parts[0], part.layout.items(objects.at(i)), column.elements());
          column.end_list();
        }
        return;
      case Kind::Bits:
        for (size_t i = 0; i < objects.count; ++i) {
          for (const bool bit : objects.as<const std::vector<bool>>(i)) column.elements().add_boolean(bit);
          column.end_list();
        }
        return;
      case Kind::Array:
        for_each_array(part, objects,
                       [&](size_t, const Strided& items) { encode(part.parts[0], items, column.elements()); });
        return column.end_rows(objects.count);
      case Kind::Pair:
      case Kind::Tuple:
      case Kind::Struct:
        for (size_t i = 0; i < part.parts.size(); ++i) {
          encode(part.parts[i], inside(objects, part.parts[i]), column.member(i));
        }
        return column.end_rows(objects.count);
    }
  }

 private:
  template <size_t Width>
  static void numbers(Strided objects, ColumnBuilder& column) {
    char* const values = column.add_unwritten(objects.count, Width);
    for (size_t i = 0; i < objects.count; ++i) std::memcpy(values + i * Width, objects.at(i), Width);
  }

  static void dates(const ElementPart& part, Strided objects, ColumnBuilder& column) {
    for (size_t i = 0; i < objects.count; ++i) {
      const int64_t days = objects.as<std::chrono::sys_days>(i).time_since_epoch().count();
      if (days < -kInfiniteDate || days > kInfiniteDate) {
        throw DataError(fmt::format("{} is {} days from 1970, which a DATE cannot hold", part.place, days));
      }
      column.add(static_cast<int32_t>(days));
    }
  }

  template <class Text>
  void text(const ElementPart& part, Strided objects, ColumnBuilder& column) const {
    for (size_t i = 0; i < objects.count; ++i) {
      const std::string_view value = objects.as<Text>(i);
      if (checked_ && !is_utf8(value)) {
        // The text is all that tells which line of a file it is.
        constexpr size_t kShownBytes = 80;
        throw DataError(
            fmt::format("{} is not valid UTF-8, in the text that starts {:?}. Convert it, or in C++ keep "
                        "binary data in a std::vector<uint8_t>",
                        part.place, value.substr(0, kShownBytes)));
      }
      column.add_bytes(value);
    }
  }

  void optionals(const ElementPart& part, const Strided& objects, ColumnBuilder& column) const {
    const ElementPart& value = part.parts[0];
    bool present[kBlockRows];
    part.layout.get_present(objects, present);
    for_each_run(present, objects.count, [&](size_t first, size_t count) {
      if (!present[first]) {
        for (size_t i = 0; i < count; ++i) column.add_null();
        return;
      }
      encode(value, inside(slice(objects, first, count), value), value.is_optional() ? column.member(0) : column);
      if (value.is_optional()) column.end_rows(count);
    });
  }

  bool checked_;
};

void decode_part(const ElementPart& part, ColumnView column, int64_t row, Strided objects);

/// Sets each object, of type T, to `read` of its row.
template <class T, class Read>
void assign_each(Strided objects, int64_t row, const Read& read) {
  for (size_t i = 0; i < objects.count; ++i) objects.as<T>(i) = read(row + static_cast<int64_t>(i));
}

/// The same by bytes, since the object may be an enum or another type with that representation.
template <class Read>
void copy_each(Strided objects, int64_t row, const Read& read) {
  for (size_t i = 0; i < objects.count; ++i) {
    const auto value = read(row + static_cast<int64_t>(i));
    std::memcpy(objects.at(i), &value, sizeof value);
  }
}

void decode_optionals(const ElementPart& part, ColumnView column, int64_t row, const Strided& objects);

void decode_lists(const ElementPart& part, ColumnView column, int64_t row, const Strided& lists) {
  for (size_t i = 0; i < lists.count; ++i, ++row) {
    const auto start = column.get<int32_t>(row);
    const auto size = static_cast<size_t>(column.get<int32_t>(row + 1) - start);
    if (part.layout.kind == Kind::Vector) {
      decode_part(part.parts[0], column.child(), start, part.layout.resize(lists.at(i), size));
      continue;
    }
    auto& bits = lists.as<std::vector<bool>>(i);
    bits.resize(size);
    for (size_t j = 0; j < size; ++j) {
      bool bit = false;
      decode_part(part.parts[0], column.child(), start + static_cast<int64_t>(j),
                  {reinterpret_cast<char*>(&bit), 1, 1});
      bits[j] = bit;
    }
  }
}

/// Only an optional's rows may be NULL here.
void decode_values(const ElementPart& part, ColumnView column, int64_t row, Strided objects) {
  using std::chrono::days;
  using std::chrono::sys_days;
  switch (part.layout.kind) {
    case Kind::Boolean:
      return copy_each(objects, row, [&](int64_t at) { return column.boolean(at); });
    case Kind::Signed:
    case Kind::Unsigned:
    case Kind::Floating:
    case Kind::Timestamp:
      return with_word(part.layout.size, [&](auto word) {
        copy_each(objects, row, [&](int64_t at) { return column.get<decltype(word)>(at); });
      });
    case Kind::Date:
      return assign_each<sys_days>(objects, row, [&](int64_t at) { return sys_days(days(column.get<int32_t>(at))); });
    case Kind::String:
      return assign_each<std::string>(objects, row, [&](int64_t at) { return column.bytes(at); });
    case Kind::View:
      return assign_each<std::string_view>(objects, row, [&](int64_t at) { return column.bytes(at); });
    case Kind::Optional:
      return for_each_block(objects, [&](size_t first, const Strided& block) {
        decode_optionals(part, column, row + static_cast<int64_t>(first), block);
      });
    case Kind::Vector:
    case Kind::Bits:
      return decode_lists(part, column, row, objects);
    case Kind::Array:
      return for_each_array(part, objects, [&](size_t index, const Strided& items) {
        const auto first = (column.position(row) + index) * part.type.array_size();
        decode_part(part.parts[0], column.child(), static_cast<int64_t>(first), items);
      });
    case Kind::Pair:
    case Kind::Tuple:
    case Kind::Struct:
      for (size_t i = 0; i < part.parts.size(); ++i) {
        decode_part(part.parts[i], column.child(i), column.position(row), inside(objects, part.parts[i]));
      }
  }
}

// What lies under a NULL may be anything, so it is never read.
void decode_optionals(const ElementPart& part, ColumnView column, int64_t row, const Strided& objects) {
  const ElementPart& value = part.parts[0];
  bool present[kBlockRows];
  for (size_t i = 0; i < objects.count; ++i) present[i] = !column.is_null(row + static_cast<int64_t>(i));
  part.layout.set_present(objects, present);
  for_each_run(present, objects.count, [&](size_t first, size_t count) {
    if (!present[first]) return;
    const int64_t at = row + static_cast<int64_t>(first);
    const Strided values = inside(slice(objects, first, count), value);
    if (value.is_optional()) return decode_values(value, column.child(), column.position(at), values);
    decode_values(value, column, at, values);
  });
}

void decode_part(const ElementPart& part, ColumnView column, int64_t row, Strided objects) {
  if (!part.is_optional() && column.may_have_nulls()) {
    for (size_t i = 0; i < objects.count; ++i) {
      if (!column.is_null(row + static_cast<int64_t>(i))) continue;
      throw DataError(fmt::format("{} is NULL, which {} cannot hold; use std::optional<{}>", part.place, part.cpp_name,
                                  part.cpp_name));
    }
  }
  decode_values(part, column, row, objects);
}

class LayoutCodec final : public Codec {
 public:
  explicit LayoutCodec(ObjectLayout layout) : layout_(std::move(layout)), whole_(describe_element(layout_)) {
    columns_ = whole_.has_members() ? std::span(whole_.parts) : std::span(&whole_, 1);
    for (const auto& column : columns_) fields_.push_back({column.name, column.type, column.is_optional()});
    types_ = types_of(fields_);
  }

  const std::vector<Field>& fields() const override { return fields_; }

  void describe(ElementType& type) const override {
    using Shape = ElementType::Shape;
    type.name = whole_.cpp_name;
    type.size = layout_.size;
    type.shape = layout_.kind == Kind::Struct ? Shape::Named : whole_.has_members() ? Shape::Positional : Shape::Single;
    type.fields = fields_;
  }

  Batch encode(const Elements& objects, bool checked) const override {
    std::vector<ColumnBuilder> builders(types_.begin(), types_.end());
    for_each_block(strided(objects), [&](size_t, const Strided& block) {
      for (size_t i = 0; i < columns_.size(); ++i) {
        Encoder(checked).encode(columns_[i], inside(block, columns_[i]), builders[i]);
      }
    });
    ArrayParts parts{.length = static_cast<int64_t>(objects.size), .buffers = {nullptr}};
    for (auto& builder : builders) parts.children.push_back(take_array(builder.finish()));
    return {export_array(std::move(parts)), types_};
  }

  void decode(const Batch& batch, int64_t first, const Elements& objects) const override {
    if (first < 0 || first + static_cast<int64_t>(objects.size) > batch.rows()) {
      throw InternalError("the rows to decode are not all in the batch");
    }
    for_each_block(strided(objects), [&](size_t done, const Strided& block) {
      for (size_t i = 0; i < columns_.size(); ++i) {
        const int64_t row = first + static_cast<int64_t>(done);
        decode_part(columns_[i], ColumnView(batch.column(i)), row, inside(block, columns_[i]));
      }
    });
  }

 private:
  Strided strided(const Elements& objects) const {
    return {static_cast<char*>(objects.data), layout_.size, objects.size};
  }

  const ObjectLayout layout_;
  const ElementPart whole_;
  std::span<const ElementPart> columns_;
  std::vector<Field> fields_;
  std::vector<Type> types_;
};

}  // namespace

const Codec* Codec::make(ObjectLayout layout) { return new LayoutCodec(std::move(layout)); }

}  // namespace dalang::detail
