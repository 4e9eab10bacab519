#pragma once

#include "connection.h"
#include "dalang/sqlgen/writer.h"

namespace dalang::adbc {

/// A query's result, in the types of the plan. A driver may choose others for each query, as SQLite's does.
class ResultConverter {
 public:
  /// It refers to all three.
  ResultConverter(const Source& source, const WrittenQuery& query, const std::vector<Column>& columns)
      : source_(source), query_(query), columns_(columns) {}

  /// Takes over a batch of the driver's. Throws DataError for a value that its column's type lacks.
  void push(ArrowSchema& schema, ArrowArray& array, BatchSink& sink) const;

 private:
  Batch convert(const Batch& batch, const std::vector<Field>& given) const;
  ArrowArray convert(const Batch& batch, size_t index, const Type& given) const;
  void check_text(const Batch& batch, size_t index) const;
  [[noreturn]] void reject(size_t index, const std::string& value, const std::string& wanted) const;

  const Source& source_;
  const WrittenQuery& query_;
  const std::vector<Column>& columns_;
};

}  // namespace dalang::adbc
