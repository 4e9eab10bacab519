// One block of a file as rows of the table.
#pragma once

#include "blocks.h"
#include "dalang/platform/read_log.h"
#include "dalang/platform/scanner.h"
#include "schema.h"

namespace dalang::duck {

/// The file has something that its sample did not, and that a survey of all of it may account for.
class SampleTooShort : public DataError {
 public:
  using DataError::DataError;
};

/// What a scan does to rows by rule, and the user should hear of.
enum ScanNotice : uint8_t { kEmptyRowLeftOut, kEmptyLineAsNull, kHeaderLeftOut, kTextTrimmed };
constexpr size_t kScanNotices = 4;

/// One object serves many blocks, so that its memory does.
struct ParsedBlock {
  const CsvPart* part = nullptr;
  CsvBlock block;

  ScannedRows rows;  ///< Their text lies in this object.
  std::vector<RejectedRow> rejected;
  std::array<Sighting, kScanNotices> notices;

  std::optional<RecordReader> reader;
  std::vector<std::string_view> row_texts;
  std::vector<std::vector<CsvCell>> cells;  ///< By column.
};

/// Fills `parsed` from its part and block. Throws DataError for a row that does not fit and cannot be rejected.
void parse_block(const CsvSchema& schema, const std::vector<size_t>& fields, const Connector& connect,
                 ParsedBlock& parsed);

}  // namespace dalang::duck
