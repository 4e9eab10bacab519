#include "totals.h"

#include <fmt/format.h>

#include <cmath>

#include "cells.h"
#include "dalang/error.h"
#include "total_labels.h"

namespace dalang::duck {
namespace {

constexpr double kRounding = 1e-9;

/// The last two are kept like values, with a remark.
enum class Verdict : uint8_t { Values, Total, Note, Unclear, KeptWithSum, KeptWithLabel };

/// What one suspect looks like beside the other rows.
struct Looks {
  std::string_view label;  ///< Its first value.
  size_t filled = 0;
  bool has_numbers = false;
  bool adds_up = false;       ///< One of its numbers is the sum of its column, or of the part since the last total.
  bool describes = false;     ///< It has other values than the label and numbers.
  bool is_sparse = false;     ///< It is empty where no other row is.
  bool is_misplaced = false;  ///< Its label is text in a column that has none.
};

class SuspectJudge {
 public:
  SuspectJudge(const std::vector<ColumnEvidence>& columns, const CsvOptions& options)
      : columns_(columns), options_(options), kept_(columns.size()), at_last_total_(columns.size()) {}

  Verdict judge(const SuspectRow& row, bool is_below_table, bool is_only_unlabelled) {
    const Looks looks = looks_of(row);
    const bool follows_break = row.follows_gap || follows_left_out_;
    Verdict verdict = Verdict::Values;
    if (is_total_label(looks.label) || mentions_total(looks.label)) {
      verdict = is_below_table ? judge_last_total(row, looks) : judge_subtotal(row, looks);
    }
    if (verdict == Verdict::Values && is_below_table) {
      const bool has_label = std::ranges::any_of(row.cells, is_total_label);
      const bool is_summary = follows_left_out_ && has_totals_ && is_summary_label(looks.label) && !looks.describes;
      if (is_summary || (has_label && looks.adds_up && !keeps_labels_ && rows_above(row) >= kConvincingRows)) {
        verdict = Verdict::Total;
      }
      if (is_note(row, looks, follows_break)) verdict = Verdict::Note;
      if (is_only_unlabelled && row.cells[0].empty() && is_bare_total(row, looks)) {
        verdict = rows_above(row) >= kConvincingRows ? Verdict::Total : Verdict::Unclear;
      }
    }
    // A label in any language.
    const bool sums_up = verdict == Verdict::Values && is_below_table && looks.adds_up && !looks.describes &&
                         !looks.label.empty() && !keeps_labels_ && rows_above(row) > 1;
    if (sums_up && looks.is_misplaced) verdict = Verdict::Total;
    const bool stands_out = rows_above(row) >= kConvincingRows || looks.is_sparse || follows_break;
    const bool is_called_total = is_below_table && !keeps_labels_ && !row.is_ragged && !looks.is_misplaced &&
                                 looks.has_numbers && rows_above(row) > 1 &&
                                 (is_total_label(looks.label) || mentions_total(looks.label));
    remember(row, looks, verdict);
    if (verdict != Verdict::Values) return verdict;
    return sums_up && stands_out ? Verdict::KeptWithSum : is_called_total ? Verdict::KeptWithLabel : verdict;
  }

  bool keeps_labels() const { return keeps_labels_; }
  /// `rows` are those that are not suspect.
  int64_t kept_below_last_total(int64_t rows) const {
    return has_totals_ ? rows + kept_rows_ - rows_at_last_total_ : 0;
  }

 private:
  int64_t rows_above(const SuspectRow& row) const { return row.rows_above + kept_rows_; }

  Looks looks_of(const SuspectRow& row) const {
    Looks looks;
    for (size_t i = 0; i < std::max(row.cells.size(), columns_.size()); ++i) {
      const std::string_view cell = i < row.cells.size() ? std::string_view(row.cells[i]) : "";
      const ColumnEvidence* column = i < columns_.size() ? &columns_[i] : nullptr;
      if (cell.empty() || cell == "-") {
        looks.is_sparse |= column != nullptr && column->empties == 0 && column->has_values();
      } else if (looks.filled++ == 0 && !is_typed_value(cell)) {
        looks.label = cell;
        looks.is_misplaced = column != nullptr && column->has_values() && !column->text;
      } else if (column == nullptr || !weigh_number(row, i, looks)) {
        looks.describes = true;
      }
    }
    return looks;
  }

  /// False if the cell is no number.
  bool weigh_number(const SuspectRow& row, size_t column, Looks& looks) const {
    bool is_number = false;
    for (size_t mark = 0; mark < kDecimalMarks.size(); ++mark) {
      const auto number = read_number(row.cells[column], kDecimalMarks[mark], options_.thousands);
      const auto value = number ? number->real() : std::nullopt;
      if (!number || !value) continue;
      is_number = true;
      // Sums in a reading that fails on some values are sums of the others only.
      if (!columns_[column].numbers || columns_[column].by_mark[1 - mark].only || *value == 0) continue;
      const double all = row.sums_above[column][mark] + kept_[column][mark];
      const double slack = 0.5 * std::pow(10, -number->scale) + kRounding * std::abs(*value);
      looks.adds_up |=
          std::abs(all - *value) <= slack || std::abs(all - at_last_total_[column][mark] - *value) <= slack;
    }
    looks.has_numbers |= is_number;
    return is_number;
  }

  Verdict judge_last_total(const SuspectRow& row, const Looks& looks) const {
    const bool is_label = is_total_label(looks.label);
    if ((looks.is_misplaced || row.is_ragged) && (looks.adds_up || !looks.describes)) {
      // With rejects, a row that cannot be one of values is left out in any case, and then listed.
      return looks.adds_up || (!options_.takes_rejects() && (is_label || looks.is_misplaced)) ? Verdict::Total
                                                                                              : Verdict::Values;
    }
    if (is_label && keeps_labels_) {
      // The word is a value here, as the name of a firm is, and may be a label too.
      if (!looks.adds_up || looks.describes || rows_above(row) < 2) return Verdict::Values;
      return looks.is_sparse ? Verdict::Total : Verdict::Unclear;
    }
    if (looks.adds_up && (!looks.describes || rows_above(row) >= (is_label ? 2 : kConvincingRows)))
      return Verdict::Total;
    return is_label && !looks.describes && looks.has_numbers && rows_above(row) > 0 ? Verdict::Unclear
                                                                                    : Verdict::Values;
  }

  Verdict judge_subtotal(const SuspectRow& row, const Looks& looks) const {
    const bool cannot_be_values = looks.is_misplaced || row.is_ragged;
    const bool sums_several = !looks.describes && rows_above(row) - rows_at_last_total_ > 1;
    if (looks.adds_up && (cannot_be_values || looks.is_sparse || sums_several || (has_totals_ && !looks.describes))) {
      return Verdict::Total;
    }
    const bool is_sure = looks.is_misplaced && is_total_label(looks.label) && !looks.describes;
    return is_sure && !options_.takes_rejects() ? Verdict::Total : Verdict::Values;
  }

  /// A last row that was cut short must not pass for a note.
  bool is_note(const SuspectRow& row, const Looks& looks, bool follows_break) const {
    if (looks.label.starts_with("```")) return true;
    if (columns_.size() == 1 || std::ranges::none_of(looks.label, is_letter)) return false;
    const bool is_phrase = looks.label.find_first_of(" :") != std::string_view::npos;
    if (!follows_break) return looks.filled == 1 && is_phrase && looks.is_misplaced && !options_.takes_rejects();
    if (looks.is_misplaced) return row.is_ragged || looks.filled == 1 || (looks.is_sparse && is_phrase);
    return row.is_ragged ? follows_left_out_ || (is_phrase && looks.filled == 1)
                         : looks.filled == 1 && is_phrase && looks.is_sparse;
  }

  bool is_bare_total(const SuspectRow& row, const Looks& looks) const {
    return looks.label.empty() && looks.adds_up && !looks.describes && columns_[0].empties == 0 && rows_above(row) > 1;
  }

  void remember(const SuspectRow& row, const Looks& looks, Verdict verdict) {
    follows_left_out_ = verdict != Verdict::Values;
    if (verdict == Verdict::Values) {
      keeps_labels_ |= is_total_label(looks.label) && !row.is_ragged;
      kept_rows_ += row.is_ragged ? 0 : 1;
    } else if (verdict == Verdict::Total) {
      has_totals_ = true;
      rows_at_last_total_ = rows_above(row);
    }
    for (size_t i = 0; i < columns_.size(); ++i) {
      for (size_t mark = 0; mark < kDecimalMarks.size(); ++mark) {
        if (verdict == Verdict::Total) at_last_total_[i][mark] = row.sums_above[i][mark] + kept_[i][mark];
        if (verdict != Verdict::Values || row.is_ragged || i >= row.cells.size()) continue;
        const auto number = read_number(row.cells[i], kDecimalMarks[mark], options_.thousands);
        kept_[i][mark] += number ? number->real().value_or(0) : 0;
      }
    }
  }

  const std::vector<ColumnEvidence>& columns_;
  const CsvOptions& options_;
  SuspectRow::Sums kept_;  ///< Of the suspects that turned out to be values.
  int64_t kept_rows_ = 0;
  SuspectRow::Sums at_last_total_;
  int64_t rows_at_last_total_ = 0;
  bool has_totals_ = false;
  bool follows_left_out_ = false;
  bool keeps_labels_ = false;
};

}  // namespace

SuspectVerdicts judge_suspects(const std::vector<SuspectRow>& suspects, const std::vector<ColumnEvidence>& columns,
                               int64_t rows, bool is_whole, const CsvLayout& layout, const CsvOptions& options) {
  SuspectVerdicts verdicts;
  SuspectJudge judge(columns, options);
  const auto unlabelled = std::ranges::count_if(suspects, [](const SuspectRow& row) { return row.cells[0].empty(); });
  std::array<Sighting, 2> left_out;
  int64_t last_total = 0;
  for (const SuspectRow& row : suspects) {
    const Verdict verdict = judge.judge(row, is_whole && row.rows_above == rows, unlabelled == 1);
    verdicts.is_left_out.push_back(verdict == Verdict::Total || verdict == Verdict::Note);
    const std::string footer = options.advice("skip_footer", {std::to_string(&suspects.back() - &row + 1)});
    if (verdict >= Verdict::KeptWithSum) {
      verdicts.remarks.push_back(
          fmt::format("{}: {} is kept, though it has the {}. If it is a total, set {}.",
                      shown_place(layout.file.path, row.line), shown_text(row.text),
                      verdict == Verdict::KeptWithSum ? "sum of the rows above it" : "label of a total", footer));
    }
    if (verdict == Verdict::Unclear) {
      throw SourceError(fmt::format(
          "cannot read {}: {} may be a total of the rows above it, or a row like them. Set {} to keep it, or {} to "
          "leave it out.",
          shown_place(layout.file.path, row.line), shown_text(row.text), options.advice("skip_footer", {"0"}), footer));
    }
    if (verdict == Verdict::Total) last_total = row.line;
    if (verdicts.is_left_out.back()) left_out[verdict == Verdict::Note ? 1 : 0].note(row.text, row.line);
  }
  for (const auto& [first, what] : {std::pair{left_out[0], "total"}, {left_out[1], "note below the table"}}) {
    if (!first) continue;
    const std::string others = first.count > 1 ? fmt::format(", with {} more", first.count - 1) : "";
    verdicts.remarks.push_back(fmt::format("{}: {} is left out as a {}{}. If it is none, set {}.",
                                           shown_place(layout.file.path, first.line), shown_text(first.text), what,
                                           others, options.advice("skip_footer", {"0"})));
  }
  if (const int64_t below = judge.kept_below_last_total(rows); is_whole && below > 0 && below <= kMostTrailingRows) {
    verdicts.remarks.push_back(fmt::format("{}: what is below this total is kept. If that is no data either, set {}.",
                                           shown_place(layout.file.path, last_total),
                                           options.advice("skip_footer", {std::to_string(below + 1)})));
  }
  verdicts.keeps_labels = judge.keeps_labels();
  return verdicts;
}

}  // namespace dalang::duck
