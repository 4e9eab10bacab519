#include "copy_rows.h"

#include <utility>

#include "dalang/text.h"
#include "dialect.h"
#include "encoder.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

constexpr size_t kMessageBytes = 128 << 10;
/// An array has its elements' type after its length, its dimensions and its flags.
constexpr size_t kElementTypeOffset = 3 * sizeof(int32_t);
constexpr uint8_t kJsonbVersion = 1;

std::string scalar_text(const Value& value, const Type& type) {
  if (const auto* interval = std::get_if<Interval>(&value)) return interval_text(*interval);
  return (type == TypeId::Blob ? "\\x" : "") + value_text(value, type);
}

/// A value that is not NULL, as the input function of its type takes it.
std::string input_text(const ArrowArray& array, int64_t row, const Type& type) {
  const ColumnView view(array);
  if (type.id() != TypeId::List) return scalar_text(view.value(row, type), type);
  std::vector<std::string> elements;
  for (auto i = view.get<int32_t>(row); i < view.get<int32_t>(row + 1); ++i) {
    if (ColumnView(*array.children[0]).is_null(i)) {
      elements.emplace_back("NULL");
      continue;
    }
    const std::string text = input_text(*array.children[0], i, type.children()[0]);
    const bool is_nested = type.children()[0].is_nested();
    elements.push_back(is_nested ? text : '"' + replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"") + '"');
  }
  return "{" + join(elements, ",") + "}";
}

std::string input_text(const ArrowArray& array, int64_t row, const CopiedColumn& column) {
  if (column.type.id() != TypeId::Decimal) return input_text(array, row, column.type);
  auto unscaled = ColumnView(array).get<Int128>(row);
  int scale = column.type.scale();
  for (; scale > column.least_scale && unscaled % 10 == 0; --scale) unscaled /= 10;
  return decimal_text(unscaled, scale);
}

/// Writes the common types straight into one buffer, so that the server never waits for it.
class BinaryEncoder {
 public:
  explicit BinaryEncoder(const std::vector<CopiedColumn>& columns) : columns_(columns) { put_raw(kCopyHeader); }

  void start(const Batch& batch) {
    sources_.clear();
    for (size_t i = 0; i < columns_.size(); ++i) {
      const ColumnView view(batch.column(i));
      sources_.push_back({view, view.may_have_nulls(), columns_[i].type.id(), &batch.column(i), &columns_[i]});
    }
  }

  void add_row(int64_t row) {
    put(static_cast<int16_t>(sources_.size()));
    for (const ColumnSource& source : sources_) {
      if (source.has_nulls && source.view.is_null(row)) {
        put(kNullLength);
      } else {
        add_value(source, row);
      }
    }
  }

  void finish() { put(kCopyTrailer); }
  size_t size() const { return size_; }
  /// It is valid until the next row.
  std::string_view take() { return {buffer_.data(), std::exchange(size_, 0)}; }

 private:
  struct ColumnSource {
    ColumnView view;
    bool has_nulls;
    TypeId id;
    const ArrowArray* array;
    const CopiedColumn* column;
  };

  char* room(size_t bytes) {
    if (size_ + bytes > buffer_.size()) [[unlikely]] {
      buffer_.resize(size_ + bytes + kMessageBytes);
    }
    return buffer_.data() + size_;
  }

  template <class T>
  void put(T value) {
    store(room(sizeof value), value);
    size_ += sizeof value;
  }

  template <class T>
  void put_value(T value) {
    char* out = room(sizeof(int32_t) + sizeof value);
    store<int32_t>(out, sizeof value);
    store(out + sizeof(int32_t), value);
    size_ += sizeof(int32_t) + sizeof value;
  }

  void put_raw(std::string_view bytes) {
    bytes.copy(room(bytes.size()), bytes.size());
    size_ += bytes.size();
  }

  void put_numeric(Int128 unscaled, const CopiedColumn& column) {
    char* out = room(sizeof(int32_t) + kMostNumericBytes);
    const size_t size = store_numeric(out + sizeof(int32_t), unscaled, column.type.scale(), column.least_scale);
    store(out, static_cast<int32_t>(size));
    size_ += sizeof(int32_t) + size;
  }

  void put_text(std::string_view text, bool is_jsonb) {
    put(static_cast<int32_t>(text.size() + (is_jsonb ? sizeof kJsonbVersion : 0)));
    if (is_jsonb) put(kJsonbVersion);
    put_raw(text);
  }

  void put_uncommon(const ColumnSource& source, int64_t row) {
    scratch_.clear();
    append_value(scratch_, *source.array, row, source.column->type);
    if (source.column->element != 0) store(scratch_.data() + kElementTypeOffset, source.column->element);
    put_raw(scratch_);
  }

  void add_value(const ColumnSource& source, int64_t row) {
    const ColumnView& view = source.view;
    switch (source.id) {
      case TypeId::Boolean:
        return put_value<uint8_t>(view.boolean(row) ? 1 : 0);
      case TypeId::Int16:
        return put_value(view.get<int16_t>(row));
      case TypeId::Int32:
      case TypeId::Float:
        return put_value(view.get<int32_t>(row));
      case TypeId::Int64:
      case TypeId::Double:
        return put_value(view.get<int64_t>(row));
      case TypeId::Decimal:
        return put_numeric(view.get<Int128>(row), *source.column);
      case TypeId::Date:
        return put_value(since_2000(view.get<int32_t>(row), kEpochDays));
      case TypeId::Timestamp:
      case TypeId::TimestampTz:
        return put_value(since_2000(view.get<int64_t>(row), kEpochMicros));
      case TypeId::Text:
      case TypeId::Json:
        return put_text(view.bytes(row), source.column->is_jsonb);
      default:
        return put_uncommon(source, row);
    }
  }

  const std::vector<CopiedColumn>& columns_;
  std::vector<ColumnSource> sources_;
  std::string buffer_;
  size_t size_ = 0;
  std::string scratch_;
};

}  // namespace

int64_t send_binary_rows(const std::vector<CopiedColumn>& columns, BatchReader& rows, Connection& connection,
                         const Patience& patience) {
  BinaryEncoder encoder(columns);
  int64_t count = 0;
  while (const auto batch = rows.next()) {
    count += batch->rows();
    encoder.start(*batch);
    for (int64_t row = 0; row < batch->rows(); ++row) {
      encoder.add_row(row);
      if (encoder.size() >= kMessageBytes) connection.copy_in(encoder.take(), patience);
    }
  }
  encoder.finish();
  connection.copy_in(encoder.take(), patience);
  connection.end_copy_in(patience);
  return count;
}

int64_t send_csv_rows(const std::vector<CopiedColumn>& columns, BatchReader& rows, Connection& connection,
                      const Patience& patience) {
  std::string data;
  int64_t count = 0;
  while (const auto batch = rows.next()) {
    count += batch->rows();
    for (int64_t row = 0; row < batch->rows(); ++row) {
      for (size_t i = 0; i < columns.size(); ++i) {
        if (!ColumnView(batch->column(i)).is_null(row))
          data += quote_name(input_text(batch->column(i), row, columns[i]));
        data += i + 1 < columns.size() ? ',' : '\n';
      }
      if (data.size() < kMessageBytes) continue;
      connection.copy_in(data, patience);
      data.clear();
    }
  }
  connection.copy_in(data, patience);
  connection.end_copy_in(patience);
  return count;
}

std::optional<std::vector<Parameter>> text_arrays(const std::vector<CopiedColumn>& columns, BatchReader& rows,
                                                  size_t most_bytes) {
  std::vector<Parameter> arrays(columns.size(), {wire_type(TypeId::Text)->array_oid});
  int64_t count = 0;
  while (const auto batch = rows.next()) {
    count += batch->rows();
    size_t bytes = 0;
    for (size_t i = 0; i < columns.size(); ++i) {
      for (int64_t row = 0; row < batch->rows(); ++row) {
        const bool is_null = ColumnView(batch->column(i)).is_null(row);
        const std::string text = is_null ? "" : input_text(batch->column(i), row, columns[i]);
        append(arrays[i].bytes, is_null ? kNullLength : static_cast<int32_t>(text.size()));
        arrays[i].bytes += text;
      }
      bytes += arrays[i].bytes.size();
    }
    if (bytes > most_bytes) return std::nullopt;
  }
  for (Parameter& array : arrays) array.bytes.insert(0, array_header(TypeId::Text, count));
  return arrays;
}

}  // namespace dalang::postgres
