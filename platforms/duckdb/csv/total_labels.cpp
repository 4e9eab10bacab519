#include "total_labels.h"

#include <algorithm>
#include <array>
#include <span>

#include "cells.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

constexpr auto kLabels = std::to_array<std::string_view>(
    {"total", "totals", "grand total", "subtotal",       "sub-total",     "sub total",     "sum",
     "summe", "gesamt", "gesamtsumme", "gesamtergebnis", "zwischensumme", "total général", "sous-total",
     "somme", "totale", "totaal",      "totalt",         "summa",         "suma",          "jumlah"});
constexpr auto kSummaries =
    std::to_array<std::string_view>({"average", "avg", "mean", "median", "count", "min", "max", "minimum", "maximum",
                                     "mittelwert", "durchschnitt", "anzahl", "moyenne"});
constexpr size_t kLongestLabel = 16;

bool is_among(std::span<const std::string_view> labels, std::string_view text) {
  if (text.size() > kLongestLabel) return false;
  if (text.ends_with(':')) text = without_padding(text.substr(0, text.size() - 1));
  return std::ranges::any_of(
      labels, [&](std::string_view label) { return label.size() == text.size() && equals_ignoring_case(label, text); });
}

}  // namespace

bool is_total_label(std::string_view text) { return is_among(kLabels, text); }

bool is_summary_label(std::string_view text) { return is_among(kSummaries, text); }

bool mentions_total(std::string_view text) {
  const size_t space = text.find(' ');
  return space != std::string_view::npos &&
         (is_total_label(text.substr(0, space)) || is_total_label(text.substr(text.rfind(' ') + 1)));
}

std::string total_label_initials() {
  std::string initials;
  for (const std::string_view label : kLabels) initials += {label[0], static_cast<char>(label[0] - 'a' + 'A')};
  return initials;
}

}  // namespace dalang::duck
