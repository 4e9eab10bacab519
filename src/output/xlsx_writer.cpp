#include "output/xlsx_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/platform/columns.h"
#include "dalang/text.h"
#include "xlsx/cell_text.h"
#include "xlsx/number_cells.h"
#include "xlsx/workbook_writer.h"

namespace dalang {
namespace {

/// A spreadsheet shows no more, and drops the rest when a cell is edited.
constexpr size_t kSheetDigits = 15;
constexpr int kMostPlacesShown = 30;

enum class CellForm : uint8_t { Text, Boolean, Exact, Floating, Moment };

struct SheetColumn {
  CellForm form = CellForm::Text;
  xlsx::ColumnLook look;
  bool has_milliseconds = false;
};

SheetColumn sheet_column(const Field& field) {
  const Type& type = field.type;
  if (type.id() == TypeId::Boolean) return {CellForm::Boolean, {field.name}};
  if (type.is_floating()) return {CellForm::Floating, {field.name}};
  if (type.is_exact_number()) {
    // `General` would show a long number as 1.23457E+11.
    const int places = std::min(type.scale(), kMostPlacesShown);
    return {CellForm::Exact, {field.name, places > 0 ? "0." + std::string(places, '0') : "0"}};
  }
  if (type.id() == TypeId::Date) return {CellForm::Moment, {field.name, "yyyy\\-mm\\-dd"}};
  if (type.id() == TypeId::Time) return {CellForm::Moment, {field.name, "hh:mm:ss"}};
  if (is_timestamp(type)) return {CellForm::Moment, {field.name, R"(yyyy\-mm\-dd\ hh:mm:ss)"}};
  return {CellForm::Text, {field.name}};
}

/// Zeros at the end of a fraction do not count, but those of an integer do.
size_t digits_of(std::string_view number) {
  if (number.find('.') != std::string_view::npos) number = number.substr(0, number.find_last_not_of('0') + 1);
  number.remove_prefix(std::min(number.find_first_of("123456789"), number.size()));
  return number.size() - std::ranges::count(number, '.');
}

/// Holds the rows, as text, and finds out how to write each column. A sheet says that before its first row.
class SheetRows : public BatchSink {
 public:
  SheetRows(const std::vector<Field>& fields, ResultWriter& writer, const Destination& destination)
      : writer_(writer),
        destination_(destination),
        rows_(std::vector<Field>(fields.size(), {"", TypeId::Text}), writer.storage) {
    if (fields.size() > kSheetColumns) fail(fmt::format("a sheet holds at most {} columns", kSheetColumns));
    for (const Field& field : fields) columns_.push_back(sheet_column(field));
  }

  void declare(std::vector<Field> /*fields*/) override {}

  void push(Batch batch) override {
    if (header_rows() + rows_.rows() + batch.rows() > kSheetRows) {
      fail(fmt::format("a sheet holds at most {} rows, with its header", kSheetRows));
    }
    for (size_t i = 0; i < columns_.size(); ++i) {
      const ColumnView values(batch.column(i));
      for (int64_t row = 0; row < batch.rows(); ++row) {
        if (!values.is_null(row)) note(values.bytes(row), i, header_rows() + rows_.rows() + row + 1);
      }
    }
    rows_.add(batch);
  }

  xlsx::SheetContents contents() const {
    xlsx::SheetContents sheet{.name = writer_.options.sheet,
                              .has_header = writer_.options.header,
                              .rows = rows_.rows(),
                              .blocks = rows_.batches(),
                              .add_block = [this](size_t block, xlsx::RowsXml& xml) { add_block(block, xml); }};
    for (const SheetColumn& column : columns_) {
      sheet.columns.push_back(column.look);
      if (column.has_milliseconds) sheet.columns.back().number_format += ".000";
    }
    return sheet;
  }

 private:
  int64_t header_rows() const { return writer_.options.header ? 1 : 0; }

  void note(std::string_view value, size_t index, int64_t row) {
    SheetColumn& column = columns_[index];
    column.look.characters = std::max(column.look.characters, value.size());
    if (value.size() > xlsx::kCellCharacters && xlsx::utf16_length(value) > xlsx::kCellCharacters) {
      fail(fmt::format("a cell holds at most {} characters, and {} of column {} would have {}", xlsx::kCellCharacters,
                       cell_name(index, row), printable(quote_name(column.look.name)), xlsx::utf16_length(value)));
    }
    if (column.form == CellForm::Exact && digits_of(value) > kSheetDigits) {
      // All of it, since a sum would skip a few cells of text without a word.
      column.form = CellForm::Text;
      warn(column, fmt::format("is written as text, since a spreadsheet keeps only {} digits of a number. For numbers, "
                               "round it or cast it to DOUBLE.",
                               kSheetDigits));
    }
    const size_t point = column.form == CellForm::Moment ? value.find('.') : std::string_view::npos;
    if (point == std::string_view::npos) return;
    column.has_milliseconds = true;
    if (value.size() > point + 4 && has_fine_times_.insert(index).second) {
      warn(column, "has times that a spreadsheet rounds to the millisecond. To keep them, cast it to VARCHAR.");
    }
  }

  void add_block(size_t block, xlsx::RowsXml& xml) const {
    if (destination_.stop().stop_requested()) throw Cancelled();
    const Batch batch = rows_.at(block);
    for (int64_t row = 0; row < batch.rows(); ++row) {
      xml.start_row();
      for (size_t i = 0; i < columns_.size(); ++i) {
        const ColumnView values(batch.column(i));
        if (!values.is_null(row)) add_cell(i, values.bytes(row), xml);
      }
      xml.end_row();
    }
  }

  /// What a sheet has no number for, such as `nan` or a date in 1850, is written as text.
  void add_cell(size_t column, std::string_view value, xlsx::RowsXml& xml) const {
    const CellForm form = columns_[column].form;
    if (form == CellForm::Boolean) return xml.add_boolean(column, value == "true");
    if (form == CellForm::Exact || (form == CellForm::Floating && value.find('n') == std::string_view::npos)) {
      return xml.add_number(column, value);
    }
    const auto serial = form == CellForm::Moment ? xlsx::serial_of(value) : std::nullopt;
    serial ? xml.add_number(column, fmt::to_string(*serial)) : xml.add_text(column, value);
  }

  void warn(const SheetColumn& column, std::string_view what) {
    writer_.warnings.insert(fmt::format("the column {} {}", printable(quote_name(column.look.name)), what));
  }
  [[noreturn]] void fail(const std::string& limit) const {
    throw DataError(fmt::format("cannot write {}: {}. Write less, or use CSV or Parquet.", destination_.name(), limit));
  }

  ResultWriter& writer_;
  const Destination& destination_;
  std::vector<SheetColumn> columns_;
  std::set<size_t> has_fine_times_;
  HeldRows rows_;
};

}  // namespace

void write_xlsx(const ResultStream& result, ResultWriter& writer, Destination& destination) {
  SheetRows rows(result.fields, writer, destination);
  std::vector<std::string> columns;
  for (size_t i = 0; i < result.fields.size(); ++i) {
    // A sheet knows no zones, so it gets the time on the clocks of the job's.
    const bool has_zone = result.fields[i].type.id() == TypeId::TimestampTz;
    columns.push_back(fmt::format("({}){}::VARCHAR", restored_column(result, i), has_zone ? "::TIMESTAMP" : ""));
  }
  const auto input = register_result(result, true, writer.tools.database);
  writer.tools.connect()->stream(fmt::format("SELECT {} FROM {}", join(columns, ", "), input->sql()), rows);
  destination.write_by_path(writer.tools.temp_directory,
                            [&](const std::filesystem::path& path, const std::string& name) {
                              xlsx::write_workbook(rows.contents(), path, name);
                            });
}

}  // namespace dalang
