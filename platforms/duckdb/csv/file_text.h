// The text of a file in UTF-8, without a byte-order mark.
#pragma once

#include <iconv.h>

#include "byte_finder.h"
#include "file_bytes.h"
#include "options.h"

namespace dalang::duck {

/// Tells a file in a legacy encoding from one in UTF-8 that is damaged or mixed.
struct EncodingEvidence {
  int64_t invalid_line = 0;  ///< The first that is not UTF-8.
  bool has_utf8 = false;     ///< Whether a line is UTF-8, and more than ASCII.

  /// `text` has whole lines of a PaddedText, from `first_line` on.
  void add(std::string_view text, int64_t first_line);
  bool suggests_legacy() const { return invalid_line > 0 && !has_utf8; }
};

/// Bytes that are taken for UTF-8 come as they are, and are not checked.
class FileText {
 public:
  /// Unless the options or its first bytes name the encoding, it is UTF-8, or Windows-1252 if `is_legacy`.
  /// These throw SourceError.
  FileText(const std::filesystem::path& path, const CsvOptions& options, bool is_legacy);
  FileText(const FileText&) = delete;
  FileText& operator=(const FileText&) = delete;
  ~FileText();

  /// Appends until `text` has that size. False if the file ended first.
  bool fill(PaddedText& text, size_t size);
  bool is_encoding_named() const { return is_named_; }

 private:
  void decode_more();
  void refuse_utf8_lines(std::string_view bytes);
  [[noreturn]] void fail(const std::string& cause) const;

  const std::filesystem::path& path_;
  const CsvOptions& options_;
  std::unique_ptr<FileBytes> bytes_;
  std::string encoding_;
  bool is_named_ = true;
  std::optional<iconv_t> converter_;
  std::string undecoded_;
  std::string decoded_;
  size_t taken_ = 0;  ///< Of `decoded_`.
  int64_t line_ = 1;  ///< At the end of `decoded_`, if there is a converter.
  bool has_ended_ = false;
};

}  // namespace dalang::duck
