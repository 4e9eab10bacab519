// Rows on their way into the server.
#pragma once

#include "connection.h"
#include "dalang/platform/batch.h"

namespace dalang::postgres {

struct CopiedColumn {
  Type type;
  int least_scale = 0;   ///< A decimal loses the zeros at its end, down to so many places.
  uint32_t element = 0;  ///< The type of an array's elements, unless that is their wire type.
  bool is_jsonb = false;
};

// These two send all the data of a COPY that has begun, end it, and give the number of rows that they sent.
int64_t send_binary_rows(const std::vector<CopiedColumn>& columns, BatchReader& rows, Connection& connection,
                         const Patience& patience);
int64_t send_csv_rows(const std::vector<CopiedColumn>& columns, BatchReader& rows, Connection& connection,
                      const Patience& patience);

/// For each column, an array of its values' text. Nothing if they would have more than `most_bytes` in all.
std::optional<std::vector<Parameter>> text_arrays(const std::vector<CopiedColumn>& columns, BatchReader& rows,
                                                  size_t most_bytes);

}  // namespace dalang::postgres
