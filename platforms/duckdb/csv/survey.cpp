#include "survey.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "blocks.h"
#include "cells.h"
#include "dalang/error.h"
#include "dalang/text.h"
#include "rows.h"
#include "total_labels.h"
#include "totals.h"

namespace dalang::duck {
namespace {

constexpr int64_t kBlockBytes = int64_t{256} << 10;
/// A footer ends within so many bytes of the end.
constexpr ptrdiff_t kFooterBytes = 4096;
/// A row that is this near to a column's sum gets a closer look.
constexpr double kSumSlack = 1e-3;
/// It bounds the memory for a file in which every row looks like a total.
constexpr size_t kMostSuspectCells = 1'000'000;

class Surveyor {
 public:
  Surveyor(CsvLayout layout, const CsvOptions& options)
      : options_(options), file_{{std::move(layout)}}, judge_(this->layout(), options) {
    file_.columns.resize(this->layout().width);
  }

  /// False if the text turns out to be in a legacy encoding.
  bool read(int64_t bytes, int64_t patient_bytes, const std::stop_token& stop) {
    CsvSurvey& survey = file_.survey;
    const bool may_be_legacy = !layout().is_encoding_named && !layout().is_legacy;
    EncodingEvidence encoding;
    BlockReader reader(layout(), options_, std::min(bytes, kBlockBytes));
    const auto wants_more = [&] {
      return survey.bytes < bytes ||
             (survey.bytes < patient_bytes && !std::ranges::all_of(file_.columns, &ColumnEvidence::has_values));
    };
    for (CsvBlock block; wants_more() && reader.next(block);) {
      if (stop.stop_requested()) throw Cancelled();
      if (may_be_legacy) encoding.add(block.text.view(), block.line);
      if (encoding.suggests_legacy() && std::ranges::all_of(layout().header, is_ascii)) return false;
      read(block);
      survey.bytes += static_cast<int64_t>(block.text.size());
      survey.is_whole = block.is_last;
    }
    return true;
  }

  SurveyedFile finish() {
    CsvSurvey& survey = file_.survey;
    SuspectVerdicts verdicts =
        judge_suspects(suspects_, file_.columns, survey.rows, survey.is_whole, layout(), options_);
    for (size_t i = 0; i < suspects_.size(); ++i) {
      const SuspectRow& row = suspects_[i];
      if (verdicts.is_left_out[i]) {
        survey.left_out.push_back(row.offset);
      } else if (!row.is_ragged) {
        add_row(row.line,
                [&](size_t column) { return column < row.cells.size() ? std::string_view(row.cells[column]) : ""; });
      }
    }
    std::ranges::move(verdicts.remarks, std::back_inserter(survey.layout.remarks));
    survey.keeps_labels = verdicts.keeps_labels;
    survey.has_empty_first_cells = file_.columns[0].empties > 0;
    return std::move(file_);
  }

 private:
  const CsvLayout& layout() const { return file_.survey.layout; }

  std::string_view value_at(const CsvRecord& record, size_t column) const {
    return column < record.cells.size() ? without_padding(judge_.value(record.cells[column]).value_or("")) : "";
  }

  void read(const CsvBlock& block) {
    const std::string_view text = block.text.view();
    RecordReader reader(text, layout().dialect);
    LineCounter lines(text.data(), block.line);
    for (CsvRecord record; reader.next(record);) {
      const RowKind kind = judge_.is_plain(record) ? RowKind::Values : judge_.kind(record);
      const bool follows_gap = std::exchange(is_in_gap_, kind == RowKind::Blank || kind == RowKind::Delimiters);
      if (kind != RowKind::Values && kind != RowKind::Ragged) continue;
      const int64_t line = lines.line_at(record.text.data());
      const bool is_near_end = block.is_last && text.data() + text.size() - reader.position() < kFooterBytes;
      if (is_suspect(record, kind, is_near_end, follows_gap)) {
        hold(record,
             {block.offset + (record.text.data() - text.data()), line, {}, {}, kind == RowKind::Ragged, follows_gap});
      } else if (kind == RowKind::Values) {
        add_row(line, [&](size_t column) { return value_at(record, column); });
      }
    }
  }

  bool is_suspect(const CsvRecord& record, RowKind kind, bool is_near_end, bool follows_gap) const {
    if (options_.skip_footer) return false;
    const auto [label, column] = first_value(record.cells);
    if (column == record.cells.size()) return false;
    if (is_total_label(label) || mentions_total(label)) return true;
    if (!is_near_end || layout().width == 1) return false;
    const bool follows_suspect = !suspects_.empty() && suspects_.back().rows_above == file_.survey.rows;
    const bool ends_empty = value_at(record, layout().width - 1).empty();
    return kind == RowKind::Ragged || column > 0 || (follows_suspect && is_summary_label(label)) ||
           ((!is_typed_value(label) || has_total_label(record.cells)) && has_a_sum(record)) ||
           first_value(record.cells.subspan(1)).first.empty() || ((follows_gap || follows_suspect) && ends_empty);
  }

  bool has_a_sum(const CsvRecord& record) const {
    for (size_t i = 0; i < file_.columns.size(); ++i) {
      for (size_t mark = 0; mark < kDecimalMarks.size(); ++mark) {
        const double sum = file_.columns[i].by_mark[mark].sum;
        if (sum == 0 || file_.columns[i].numbers.count < 2) continue;
        const auto number = read_number(value_at(record, i), kDecimalMarks[mark], options_.thousands);
        if (number && std::abs(number->real().value_or(0) - sum) <= kSumSlack * std::abs(sum)) return true;
      }
    }
    return false;
  }

  void hold(const CsvRecord& record, SuspectRow row) {
    if (suspects_.size() * layout().width > kMostSuspectCells) {
      throw SourceError(fmt::format("cannot read {}: too many rows look like totals. To keep them all, set {}.",
                                    shown_place(layout().file.path, row.line), options_.advice("skip_footer", {"0"})));
    }
    row.text = record.text.substr(0, Sighting::kMostBytes);
    for (size_t i = 0; i < record.cells.size(); ++i) row.cells.emplace_back(value_at(record, i));
    row.rows_above = file_.survey.rows;
    for (const ColumnEvidence& column : file_.columns) {
      row.sums_above.push_back({column.by_mark[0].sum, column.by_mark[1].sum});
    }
    suspects_.push_back(std::move(row));
  }

  template <class ValueAt>
  void add_row(int64_t line, const ValueAt& value_at) {
    ++file_.survey.rows;
    for (size_t i = 0; i < file_.columns.size(); ++i) {
      if (const std::string_view value = value_at(i); !value.empty()) {
        file_.columns[i].add(value, line, options_);
      } else {
        ++file_.columns[i].empties;
      }
    }
  }

  const CsvOptions& options_;
  SurveyedFile file_;
  RowJudge judge_;
  std::vector<SuspectRow> suspects_;
  bool is_in_gap_ = false;
};

}  // namespace

SurveyedFile survey_file(const DataFile& file, const CsvOptions& options, int64_t bytes, int64_t patient_bytes,
                         const std::stop_token& stop) {
  // This ends, since each turn but the last settles one of two things.
  for (bool is_legacy = false;;) {
    CsvLayout layout = find_layout(file, options, is_legacy);
    // Nothing is guessed under a typed header.
    if (layout.typed || layout.width == 0) {
      const size_t width = layout.width;
      return {{.layout = std::move(layout), .is_whole = true}, std::vector<ColumnEvidence>(width)};
    }
    Surveyor surveyor(std::move(layout), options);
    if (!surveyor.read(bytes, patient_bytes, stop)) {
      is_legacy = true;
      continue;
    }
    SurveyedFile surveyed = surveyor.finish();
    if (surveyed.survey.is_whole || surveyed.survey.left_out.empty()) return surveyed;
    bytes = INT64_MAX;
  }
}

}  // namespace dalang::duck
