#pragma once

#include "xlsx/number_cells.h"
#include "xlsx/package.h"

namespace dalang::xlsx {

/// What the cells of all sheets refer to.
struct SharedParts {
  std::vector<std::string> strings;
  std::vector<NumberShape> styles;
  bool counts_from_1904 = false;
  /// Whether the writer asks for all formulas to be computed on opening, as those do that compute none.
  bool wants_computing = false;
};

/// Gathers the text of a shared or an inline string from its runs, without its phonetic guide.
class StringParts {
 public:
  void open(std::string_view name);
  void close(std::string_view name);
  void text(std::string_view piece);
  std::string take();

 private:
  bool in_text_ = false;
  bool in_guide_ = false;
  std::string run_;
  std::string text_;
};

std::unique_ptr<SheetReader> read_sheet(const Package& package, const std::string& part, const SharedParts& shared);

}  // namespace dalang::xlsx
