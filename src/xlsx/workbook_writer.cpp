#include "xlsx/workbook_writer.h"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "dalang/error.h"
#include "dalang/text.h"
#include "xlsx/cell_text.h"

namespace dalang::xlsx {
namespace {

constexpr std::string_view kDeclaration = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n";
constexpr std::string_view kMain = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
constexpr std::string_view kPackage = "http://schemas.openxmlformats.org/package/2006";
constexpr std::string_view kRelations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// After the default style and these two, each column has one of its own.
constexpr size_t kHeadingStyle = 1;
constexpr size_t kTextStyle = 2;
constexpr size_t kFirstColumnStyle = 3;

std::string escaped(std::string_view text) {
  std::string xml;
  append_escaped(text, xml);
  return xml;
}

std::string content_types() {
  const auto of_part = [](std::string_view part, std::string_view kind) {
    return fmt::format(
        R"(<Override PartName="/xl/{}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"/>)",
        part, kind);
  };
  return fmt::format(
      R"(<Types xmlns="{}/content-types">)"
      R"(<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>)"
      R"(<Default Extension="xml" ContentType="application/xml"/>{}{}{}</Types>)",
      kPackage, of_part("workbook", "sheet.main"), of_part("worksheets/sheet1", "worksheet"),
      of_part("styles", "styles"));
}

std::string relationships(const std::vector<std::pair<std::string_view, std::string_view>>& kinds_and_parts) {
  std::string xml = fmt::format(R"(<Relationships xmlns="{}/relationships">)", kPackage);
  for (size_t id = 0; const auto& [kind, part] : kinds_and_parts) {
    xml += fmt::format(R"(<Relationship Id="rId{}" Type="{}/{}" Target="{}"/>)", ++id, kRelations, kind, part);
  }
  return xml + "</Relationships>";
}

std::string workbook(const SheetContents& sheet) {
  return fmt::format(R"(<workbook xmlns="{}" xmlns:r="{}"><bookViews><workbookView/></bookViews>)"
                     R"(<sheets><sheet name="{}" sheetId="1" r:id="rId1"/></sheets></workbook>)",
                     kMain, kRelations, escaped(sheet.name));
}

std::string styles(const std::vector<ColumnLook>& columns) {
  constexpr size_t kFirstOwnFormat = 164;
  // With this format, text stays text when someone edits the cell.
  constexpr size_t kTextFormat = 49;
  const auto style = [](size_t format, bool bold) {
    return fmt::format(
        R"(<xf numFmtId="{}" fontId="{:d}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>)",
        format, bold);
  };
  std::map<std::string, size_t> ids = {{"General", 0}};
  std::string formats;
  std::string cells = style(0, false) + style(kTextFormat, true) + style(kTextFormat, false);
  for (const ColumnLook& column : columns) {
    const auto [entry, is_new] = ids.try_emplace(column.number_format, kFirstOwnFormat + ids.size() - 1);
    if (is_new)
      formats += fmt::format(R"(<numFmt numFmtId="{}" formatCode="{}"/>)", entry->second, escaped(entry->first));
    cells += style(entry->second, false);
  }
  if (!formats.empty()) formats = fmt::format(R"(<numFmts count="{}">{}</numFmts>)", ids.size() - 1, formats);
  // Excel takes the first two fills to be these, whatever the file says.
  return fmt::format(
      R"(<styleSheet xmlns="{0}">{1}<fonts count="2"><font>{2}</font><font><b/>{2}</font></fonts>)"
      R"(<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>)"
      R"(<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>)"
      R"(<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>)"
      R"(<cellXfs count="{3}">{4}</cellXfs>)"
      R"(<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>)",
      kMain, formats, R"(<sz val="11"/><name val="Calibri"/>)", kFirstColumnStyle + columns.size(), cells);
}

std::string sheet_start(const SheetContents& sheet) {
  constexpr size_t kNarrowest = 10;
  constexpr size_t kWidest = 60;
  const int64_t last_row = std::max<int64_t>(sheet.rows + (sheet.has_header ? 1 : 0), 1);
  std::string xml = fmt::format(R"({}<worksheet xmlns="{}"><dimension ref="A1:{}"/>)", kDeclaration, kMain,
                                cell_name(sheet.columns.size() - 1, last_row));
  if (sheet.has_header) {
    xml += R"(<sheetViews><sheetView workbookViewId="0">)"
           R"(<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>)";
  }
  // A date or a number that does not fit its column shows as ####.
  xml += "<cols>";
  for (size_t number = 0; const ColumnLook& column : sheet.columns) {
    const size_t width = std::clamp(std::max(column.characters, utf8_length(column.name)) + 2, kNarrowest, kWidest);
    xml += fmt::format(R"(<col min="{0}" max="{0}" width="{1}" customWidth="1"/>)", ++number, width);
  }
  return xml + "</cols><sheetData>";
}

/// The XML of a sheet, made as it is asked for.
class SheetXml {
 public:
  explicit SheetXml(const SheetContents& sheet) : sheet_(sheet), rows_(sheet.columns.size()) {}

  std::optional<std::string> next_piece() {
    const size_t piece = pieces_++;
    if (piece > sheet_.blocks + 1) return std::nullopt;
    if (piece > sheet_.blocks) return "</sheetData></worksheet>";
    if (piece > 0) {
      sheet_.add_block(piece - 1, rows_);
      return rows_.take();
    }
    if (sheet_.has_header) {
      rows_.start_row();
      for (size_t i = 0; i < sheet_.columns.size(); ++i) rows_.add_heading(i, sheet_.columns[i].name);
      rows_.end_row();
    }
    return sheet_start(sheet_) + rows_.take();
  }

 private:
  const SheetContents& sheet_;
  RowsXml rows_;
  size_t pieces_ = 0;
};

/// Hands a sheet to libzip, which pulls its bytes while it closes the file.
class SheetSource {
 public:
  /// Without a size libzip would use ZIP64, which some spreadsheet programs refuse.
  explicit SheetSource(const SheetContents& sheet) : xml_(sheet) {
    for (SheetXml trial(sheet); const auto piece = trial.next_piece();) size_ += piece->size();
  }

  static zip_int64_t callback(void* state, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    auto& self = *static_cast<SheetSource*>(state);
    try {
      return self.answer(data, size, command);
    } catch (...) {
      self.failure_ = std::current_exception();
      return -1;
    }
  }
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  zip_int64_t answer(void* data, zip_uint64_t size, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_READ:
        return read(static_cast<char*>(data), size);
      case ZIP_SOURCE_STAT: {
        auto* facts = static_cast<zip_stat_t*>(data);
        zip_stat_init(facts);
        facts->size = size_;
        facts->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      }
      case ZIP_SOURCE_ERROR: {
        const zip_error_t error{.zip_err = ZIP_ER_CANCELLED};
        return zip_error_to_data(&error, data, size);
      }
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
      default:
        return 0;
    }
  }

  zip_int64_t read(char* data, size_t size) {
    while (sent_ == piece_.size()) {
      auto next = xml_.next_piece();
      if (!next) return 0;
      piece_ = std::move(*next);
      sent_ = 0;
    }
    const size_t count = piece_.copy(data, size, sent_);
    sent_ += count;
    return static_cast<zip_int64_t>(count);
  }

  SheetXml xml_;
  zip_uint64_t size_ = 0;
  std::string piece_;
  size_t sent_ = 0;
  std::exception_ptr failure_;
};

bool add_part(zip_t* archive, const char* name, zip_source_t* source) {
  constexpr zip_uint16_t kFirstDayOf1980 = 1 << 5 | 1;
  constexpr zip_uint32_t kQuickLevel = 3;
  const zip_int64_t index = source != nullptr ? zip_file_add(archive, name, source, 0) : -1;
  if (index < 0) zip_source_free(source);
  return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_DEFLATE, kQuickLevel) == 0 &&
         zip_file_set_dostime(archive, index, 0, kFirstDayOf1980, 0) == 0;
}

}  // namespace

bool is_sheet_name(std::string_view name) {
  constexpr size_t kLongest = 31;
  return !name.empty() && is_utf8(name) && utf16_length(name) <= kLongest && printable(name) == name &&
         name.find_first_of("\\/?*[]:") == std::string_view::npos && !name.starts_with('\'') && !name.ends_with('\'');
}

RowsXml::RowsXml(size_t columns) {
  for (size_t column = 0; column < columns; ++column) letters_.push_back(column_letters(column));
}

void RowsXml::start_row() {
  row_name_ = std::to_string(++rows_);
  xml_.append("<row r=\"").append(row_name_).append("\">");
}

void RowsXml::start_cell(size_t column, size_t style) {
  xml_.append("<c r=\"").append(letters_[column]).append(row_name_).append("\" s=\"").append(std::to_string(style));
}

/// A table of shared strings would have to be kept in memory.
void RowsXml::add_string(size_t column, size_t style, std::string_view text) {
  start_cell(column, style);
  xml_ += R"(" t="inlineStr"><is><t xml:space="preserve">)";
  append_escaped(text, xml_);
  xml_ += "</t></is></c>";
}

void RowsXml::add_text(size_t column, std::string_view text) { add_string(column, kTextStyle, text); }

void RowsXml::add_heading(size_t column, std::string_view text) { add_string(column, kHeadingStyle, text); }

void RowsXml::add_number(size_t column, std::string_view number) {
  start_cell(column, kFirstColumnStyle + column);
  xml_.append("\"><v>").append(number).append("</v></c>");
}

void RowsXml::add_boolean(size_t column, bool value) {
  start_cell(column, 0);
  xml_.append(R"(" t="b"><v>)").append(value ? "1" : "0").append("</v></c>");
}

void write_workbook(const SheetContents& sheet, const std::filesystem::path& path, const std::string& name) {
  std::vector<std::pair<const char*, std::string>> parts = {
      {"[Content_Types].xml", content_types()},
      {"_rels/.rels", relationships({{"officeDocument", "xl/workbook.xml"}})},
      {"xl/workbook.xml", workbook(sheet)},
      {"xl/_rels/workbook.xml.rels", relationships({{"worksheet", "worksheets/sheet1.xml"}, {"styles", "styles.xml"}})},
      {"xl/styles.xml", styles(sheet.columns)}};
  SheetSource source(sheet);

  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr),
                                                   zip_discard);
  if (!archive) throw SourceError(fmt::format("cannot write {}: the file cannot be opened", name));
  bool is_well = true;
  for (auto& [part, xml] : parts) {
    xml.insert(0, kDeclaration);
    is_well = is_well && add_part(archive.get(), part, zip_source_buffer(archive.get(), xml.data(), xml.size(), 0));
  }
  if (is_well &&
      add_part(archive.get(), "xl/worksheets/sheet1.xml",
               zip_source_function(archive.get(), SheetSource::callback, &source)) &&
      zip_close(archive.get()) == 0) {
    std::ignore = archive.release();
    return;
  }
  source.rethrow_failure();
  throw SourceError(fmt::format("cannot write {}: {}", name, zip_strerror(archive.get())));
}

}  // namespace dalang::xlsx
