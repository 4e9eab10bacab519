// The numbers of the fields are those in Apache Parquet's parquet.thrift.
#include "parquet_footer.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "thrift.h"

namespace dalang::duck {
namespace {

constexpr int64_t kTrailerBytes = 8;  // The footer's length, and "PAR1".
constexpr size_t kPageHeaderBytes = 128;

void read_time_unit(ThriftReader& in, ParquetColumn& column) {
  enum : uint8_t { Time = 7, Timestamp = 8, Unit = 2, Millis = 1, Nanos = 3 };
  in.fields([&](int64_t logical_type) {
    if (logical_type != Time && logical_type != Timestamp) return;
    in.fields([&](int64_t id) {
      if (id != Unit) return;
      in.fields([&](int64_t unit) { column.micros_per_unit = unit == Millis ? 1e3 : unit == Nanos ? 1e-3 : 1; });
    });
  });
}

void read_schema_element(ThriftReader& in, ParquetFooter& footer) {
  enum : uint8_t { Name = 4, ConvertedType = 6, LogicalType = 10, TimeMillis = 7, TimestampMillis = 9 };
  std::string name;
  ParquetColumn column;
  in.fields([&](int64_t id) {
    if (id == Name) name = in.binary();
    if (id == LogicalType) read_time_unit(in, column);
    if (id == ConvertedType) {
      const int64_t type = in.integer();
      if (type == TimeMillis || type == TimestampMillis) column.micros_per_unit = 1e3;
    }
  });
  footer.columns.emplace(std::move(name), std::move(column));
}

void read_statistics(ThriftReader& in, ColumnChunk& chunk) {
  enum : uint8_t { OldMax = 1, OldMin = 2, Nulls = 3, Max = 5, Min = 6 };
  in.fields([&](int64_t id) {
    if (id == OldMax || id == Max) chunk.max = in.binary();
    if (id == OldMin || id == Min) chunk.min = in.binary();
    if (id == Nulls) chunk.nulls = in.integer();
  });
}

void read_column_metadata(ThriftReader& in, ParquetFooter& footer) {
  enum : uint8_t { Type = 1, Path = 3, Values = 5, UncompressedBytes = 6, DictionaryOffset = 11, Statistics = 12 };
  ColumnChunk chunk;
  std::vector<std::string_view> path;
  in.fields([&](int64_t id) {
    if (id == Type) chunk.type = static_cast<PhysicalType>(in.integer());
    if (id == Path) in.items([&] { path.push_back(in.binary()); });
    if (id == Values) chunk.values = in.integer();
    if (id == UncompressedBytes) chunk.uncompressed_bytes = in.integer();
    if (id == DictionaryOffset) chunk.dictionary_offset = in.integer();
    if (id == Statistics) read_statistics(in, chunk);
  });
  const auto column = path.size() == 1 ? footer.columns.find(path[0]) : footer.columns.end();
  if (column != footer.columns.end()) column->second.chunks.push_back(std::move(chunk));
}

void read_row_group(ThriftReader& in, ParquetFooter& footer, int64_t& next_row) {
  enum : uint8_t { Columns = 1, Rows = 3, Metadata = 3 };
  footer.group_starts.push_back(next_row);
  const auto read_chunk = [&] {
    in.fields([&](int64_t id) {
      if (id == Metadata) read_column_metadata(in, footer);
    });
  };
  in.fields([&](int64_t id) {
    if (id == Columns) in.items(read_chunk);
    if (id == Rows) next_row += std::clamp<int64_t>(in.integer(), 0, std::numeric_limits<int32_t>::max());
  });
}

}  // namespace

ParquetFooter read_footer(const DataFile& file) {
  const int64_t end = static_cast<int64_t>(file.bytes) - kTrailerBytes;
  const std::string trailer = read_bytes(file.path, end, kTrailerBytes);
  uint32_t length = 0;
  if (trailer.size() == kTrailerBytes) std::memcpy(&length, trailer.data(), sizeof length);
  if (!trailer.ends_with("PAR1") || length > end) throw DataError("no Parquet footer");

  enum : uint8_t { Schema = 2, Rows = 3, RowGroups = 4 };
  const std::string bytes = read_bytes(file.path, end - length, length);
  ThriftReader in(bytes);
  ParquetFooter footer;
  int64_t next_row = 0;
  in.fields([&](int64_t id) {
    if (id == Schema) in.items([&] { read_schema_element(in, footer); });
    if (id == Rows) footer.rows = std::max<int64_t>(in.integer(), 0);
    if (id == RowGroups) in.items([&] { read_row_group(in, footer, next_row); });
  });
  return footer;
}

Dictionary read_dictionary(const DataFile& file, const ColumnChunk& chunk) {
  enum : uint8_t { UncompressedBytes = 2, DictionaryHeader = 7, Values = 1 };
  const std::string bytes = read_bytes(file.path, chunk.dictionary_offset, kPageHeaderBytes);
  ThriftReader in(bytes);
  Dictionary dictionary;
  in.fields([&](int64_t id) {
    if (id == UncompressedBytes) dictionary.bytes = in.integer();
    if (id != DictionaryHeader) return;
    in.fields([&](int64_t inner) {
      if (inner == Values) dictionary.values = in.integer();
    });
  });
  return dictionary;
}

}  // namespace dalang::duck
