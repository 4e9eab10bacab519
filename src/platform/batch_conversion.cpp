// A batch in the types of a write's columns. The loops here settle the common values, and convert_exactly() the rest.

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "dalang/platform/columns.h"
#include "dalang/platform/table_write.h"
#include "platform/array_parts.h"

namespace dalang {
namespace {

/// A double tells all numbers of 15 digits apart, and holds the powers of ten up to the 22nd.
constexpr int64_t kShortNumbers = 1'000'000'000'000'000;
constexpr int kExactPowers = 22;

Int128 number_at(const ColumnView& view, int64_t row, TypeId type) {
  switch (type) {
    case TypeId::Int8:
      return view.get<int8_t>(row);
    case TypeId::Int16:
      return view.get<int16_t>(row);
    case TypeId::Int32:
      return view.get<int32_t>(row);
    case TypeId::Int64:
      return view.get<int64_t>(row);
    case TypeId::UInt8:
      return view.get<uint8_t>(row);
    case TypeId::UInt16:
      return view.get<uint16_t>(row);
    case TypeId::UInt32:
      return view.get<uint32_t>(row);
    case TypeId::UInt64:
      return view.get<uint64_t>(row);
    default:
      return view.get<Int128>(row);
  }
}

void add_number(ColumnBuilder& out, Int128 number, int bytes) {
  switch (bytes) {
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

void add_value(ColumnBuilder& out, const Value& value, const Type& type) {
  if (const auto* text = std::get_if<std::string>(&value)) return out.add_bytes(*text);
  if (const auto* real = std::get_if<double>(&value)) {
    return type == TypeId::Float ? out.add(static_cast<float>(*real)) : out.add(*real);
  }
  add_number(out, std::get<Int128>(value), type.fixed_bytes());
}

/// Converts some rows of one array.
class RowsConverter {
 public:
  RowsConverter(const CheckedWrite& write, size_t column, const ArrowArray& array, const Type& from, const Type& to,
                ColumnBuilder& out)
      : write_(write), column_(column), array_(array), view_(array), from_(from), to_(to), out_(out) {}

  void add(int64_t first, int64_t end) {
    first_ = first;
    end_ = end;
    const bool has_short_scales = std::max(from_.scale(), to_.scale()) <= kExactPowers;
    if (from_ == TypeId::Null) {
      for (int64_t row = first; row < end; ++row) out_.add_null();
    } else if (from_.id() == TypeId::List) {
      add_lists();
    } else if (from_.is_exact_number() && to_.is_exact_number()) {
      add_rescaled();
    } else if (from_.is_exact_number() && to_ == TypeId::Double && has_short_scales) {
      add_as_doubles();
    } else if (from_ == TypeId::Double && to_.is_exact_number() && has_short_scales) {
      add_from_doubles();
    } else if (from_ == TypeId::Float && to_ == TypeId::Double) {
      each([&](int64_t row) { return out_.add<double>(view_.get<float>(row)), true; });
    } else {
      each([](int64_t) { return false; });
    }
  }

 private:
  /// `quickly` adds a value that is not NULL, or returns false.
  template <class Quick>
  void each(const Quick& quickly) {
    for (int64_t row = first_; row < end_; ++row) {
      if (view_.is_null(row)) {
        out_.add_null();
      } else if (!quickly(row)) {
        add_slowly(row);
      }
    }
  }

  void add_slowly(int64_t row) {
    const Value value = view_.value(row, from_);
    const auto converted = convert_exactly(value, from_, to_);
    if (!converted) write_.reject(column_, value, from_, write_.columns[column_].target.type.sql());
    add_value(out_, *converted, to_);
  }

  void add_lists() {
    RowsConverter elements(write_, column_, *array_.children[0], from_.children()[0], to_.children()[0],
                           out_.elements());
    each([&](int64_t row) {
      elements.add(view_.get<int32_t>(row), view_.get<int32_t>(row + 1));
      out_.end_list();
      return true;
    });
  }

  void add_rescaled() {
    const Int128 factor = power_of_ten(std::max(to_.scale() - from_.scale(), 0));
    const Int128 divisor = power_of_ten(std::max(from_.scale() - to_.scale(), 0));
    const IntegerRange range{range_of(to_).min / factor, range_of(to_).max / factor};
    const int bytes = to_.fixed_bytes();
    each([&](int64_t row) {
      const Int128 number = number_at(view_, row, from_.id());
      const Int128 kept = divisor == 1 ? number : number / divisor;
      if (kept * divisor != number || !range.contains(kept)) return false;
      add_number(out_, kept * factor, bytes);
      return true;
    });
  }

  void add_as_doubles() {
    const auto unit = static_cast<double>(power_of_ten(from_.scale()));
    each([&](int64_t row) {
      const Int128 number = number_at(view_, row, from_.id());
      if (number <= -kShortNumbers || number >= kShortNumbers) return false;
      out_.add(static_cast<double>(static_cast<int64_t>(number)) / unit);
      return true;
    });
  }

  /// A short number whose nearest double is the value has the digits that the value prints as.
  void add_from_doubles() {
    const auto unit = static_cast<double>(power_of_ten(to_.scale()));
    const IntegerRange range = range_of(to_);
    const int bytes = to_.fixed_bytes();
    each([&](int64_t row) {
      const auto real = view_.get<double>(row);
      const double whole = std::nearbyint(real * unit);
      const bool is_short = std::abs(whole) < static_cast<double>(kShortNumbers);
      if (!is_short || whole / unit != real || !range.contains(static_cast<int64_t>(whole))) return false;
      add_number(out_, static_cast<int64_t>(whole), bytes);
      return true;
    });
  }

  const CheckedWrite& write_;
  size_t column_;
  const ArrowArray& array_;
  ColumnView view_;
  const Type& from_;
  const Type& to_;
  ColumnBuilder& out_;
  int64_t first_ = 0;
  int64_t end_ = 0;
};

/// Whether the array can stand for the other type as it is.
bool fits_unchanged(const ArrowArray& array, const Type& from, const Type& to) {
  if (from == to) return true;
  if (from.carrier() != TypeId::Text || !converts(from, to) || to == TypeId::Uuid) return false;
  if (to.id() != TypeId::Enum) return true;
  const std::unordered_set<std::string_view> labels(to.names().begin(), to.names().end());
  const ColumnView view(array);
  for (int64_t row = 0; row < array.length; ++row) {
    if (!view.is_null(row) && !labels.contains(view.bytes(row))) return false;
  }
  return true;
}

/// The array with NULL in the rows of other actions.
OwnedArray only_for(int32_t action, const ColumnView& actions, OwnedArray array) {
  struct Owner {
    OwnedArray array;
    std::vector<uint8_t> validity;
  };
  const ColumnView view(*array);
  ArrayParts parts{.length = array->length,
                   .offset = array->offset,
                   .buffers = std::vector<const void*>(array->buffers, array->buffers + array->n_buffers)};
  std::vector<uint8_t> validity(view.position(array->length) / 8 + 2);  // DuckDB reads one byte more than it needs.
  for (int64_t row = 0; row < array->length; ++row) {
    if (actions.get<int32_t>(row) != action || view.is_null(row)) {
      ++parts.null_count;
    } else {
      validity[view.position(row) / 8] |= 1U << view.position(row) % 8;
    }
  }
  const auto owner = std::make_shared<const Owner>(Owner{std::move(array), std::move(validity)});
  parts.buffers[0] = owner->validity.data();
  for (int64_t i = 0; i < owner->array->n_children; ++i) {
    const ArrowArray& child = *owner->array->children[i];
    parts.children.push_back(take_array(slice_array(child, 0, child.length, owner)));
  }
  parts.owner = owner;
  return take_array(export_array(std::move(parts)));
}

}  // namespace

Batch CheckedWrite::convert(const Batch& batch) const {
  const auto owner = std::make_shared<const Batch>(batch);
  ArrayParts parts{.length = batch.rows(), .buffers = {nullptr}};
  for (size_t i = 0; i < columns.size(); ++i) {
    const StagedColumn& column = columns[i];
    OwnedArray array = take_array(slice_array(batch.column(column.field), 0, batch.rows(), owner));
    if (column.action) {
      const ColumnView actions(batch.column(std::get<ChangeRows>(what).identity_fields));
      array = only_for(*column.action, actions, std::move(array));
    }
    if (column.position && !fits_unchanged(*array, fields[column.field].type, column.target.type)) {
      ColumnBuilder out(column.target.type);
      RowsConverter(*this, i, *array, fields[column.field].type, column.target.type, out).add(0, batch.rows());
      array = take_array(out.finish());
    }
    parts.children.push_back(std::move(array));
  }
  return {export_array(std::move(parts)), staged_types()};
}

}  // namespace dalang
