// The rows of a file in blocks of whole records, which threads can take apart independently.
#pragma once

#include "file_text.h"
#include "layout.h"

namespace dalang::duck {

struct CsvBlock {
  PaddedText text;
  int64_t offset = 0;  ///< In the file's UTF-8 text.
  int64_t line = 1;
  /// The last block has at least kTailBytes, unless it is the only one. So a footer lies within it.
  bool is_last = false;

  static constexpr size_t kTailBytes = size_t{16} << 10;
};

/// It throws SourceError.
class BlockReader {
 public:
  /// Blocks have about `block_bytes`. They lack the rows that `skip_footer` names.
  BlockReader(const CsvLayout& layout, const CsvOptions& options, size_t block_bytes);

  /// False after the last.
  bool next(CsvBlock& block);

 private:
  void cut_footer(CsvBlock& block) const;

  const CsvLayout& layout_;
  const CsvOptions& options_;
  size_t block_bytes_;
  FileText file_;
  std::string carried_;
  int64_t offset_;
  int64_t line_;
  bool has_ended_ = false;
};

}  // namespace dalang::duck
