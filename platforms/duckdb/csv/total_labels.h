// The words that mark a row as a total, in CSV files and in sheets.
#pragma once

#include <string>
#include <string_view>

namespace dalang::duck {

/// A row without a known label must sum up so many, for that to be no chance.
constexpr int64_t kConvincingRows = 3;
/// Up to so many rows below a table's last total may be no values either, as `VAT` is none.
constexpr int64_t kMostTrailingRows = 3;

/// Whether it is just a word such as `Total` or `Summe:`.
bool is_total_label(std::string_view text);
/// Whether it starts or ends with one, as `Total 2024` does, but also the name of a firm.
bool mentions_total(std::string_view text);
/// Whether it is a word such as `Average`, which below a total marks another summary.
bool is_summary_label(std::string_view text);
/// The bytes with which a total's label can start.
std::string total_label_initials();

}  // namespace dalang::duck
