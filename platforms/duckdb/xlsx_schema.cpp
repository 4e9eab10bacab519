#include "xlsx_schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "dalang/text.h"

namespace dalang::duck {
namespace {

std::optional<size_t> position_of(const std::string& name, const std::vector<SheetField>& fields) {
  const auto found =
      std::ranges::find_if(fields, [&](const SheetField& field) { return equals_ignoring_case(field.name, name); });
  return found != fields.end() ? std::optional<size_t>(found - fields.begin()) : std::nullopt;
}

std::string shown_name(const std::string& name) { return printable(quote_name(name)); }

void declare(SheetField& field, const std::string& type, JobDatabase& job) {
  field.type = job.column_type(field.name, type);
  field.is_declared = true;
  if (can_read_cells_as(field.type)) return;
  throw QueryError(fmt::format("read_xlsx cannot read the column {} as {}. Declare it as VARCHAR, and cast that.",
                               shown_name(field.name), printable(type)));
}

/// By name if the header has the declared names, and by place if it has others.
void match_declared(TableSheet& sheet, const std::vector<SheetField>& fields) {
  const std::vector<std::string>& names = sheet.layout.names();
  if (names.empty()) return;
  const bool has_header = sheet.layout.has_header();
  bool has_moved = false;
  for (size_t i = 0; i < names.size(); ++i) {
    const auto position = has_header ? position_of(names[i], fields) : std::nullopt;
    sheet.fields.push_back(position.value_or(TableSheet::kLeftOut));
    has_moved = has_moved || position.value_or(i) != i;
  }
  size_t absent = 0;
  while (std::ranges::count(sheet.fields, absent) > 0) ++absent;
  if (absent == fields.size()) {
    for (size_t i = 0; i < names.size(); ++i) {
      if (sheet.fields[i] != TableSheet::kLeftOut) continue;
      sheet.cells.remark("", fmt::format("the column {} is left out, since it is not declared.", shown_name(names[i])));
    }
    return;
  }

  const std::string lack = "the header has no column " + shown_name(fields[absent].name);
  if (has_header && (has_moved || names.size() != fields.size())) {
    sheet.cells.refuse("", lack + ", which is declared." + did_you_mean(fields[absent].name, names));
  }
  if (names.size() != fields.size()) {
    sheet.cells.refuse("", fmt::format("it has {}, and the option columns has {}. Correct that, or give a range.",
                                       count_of(names.size(), "column"), fields.size()));
  }
  if (has_header) sheet.cells.remark("", lack + ", so the declared columns are matched by position.");
  std::iota(sheet.fields.begin(), sheet.fields.end(), 0);
}

std::vector<SheetField> unite_by_name(std::deque<TableSheet>& sheets, const SheetOptions& options) {
  std::vector<SheetField> fields;
  for (TableSheet& sheet : sheets) {
    for (const std::string& name : sheet.layout.names()) {
      sheet.fields.push_back(position_of(name, fields).value_or(fields.size()));
      if (sheet.fields.back() == fields.size()) fields.push_back({name});
    }
  }
  if (fields.empty()) sheets[0].cells.refuse("", "it has no cells to read. If that may be, give the option columns.");
  for (const TableSheet& sheet : sheets) {
    std::vector<std::string> lacking;
    for (size_t i = 0; i < fields.size() && !sheet.fields.empty(); ++i) {
      if (std::ranges::count(sheet.fields, i) == 0) lacking.push_back(shown_name(fields[i].name));
    }
    if (lacking.empty()) continue;
    const std::string fact = fmt::format("it lacks {}, which other files have.", join(lacking, ", "));
    if (!options.union_by_name) sheet.cells.refuse("", fact + " With union_by_name = true, its rows have NULL there.");
    sheet.cells.remark("", fact + " Its rows have NULL there.");
  }
  return fields;
}

void declare_types(std::vector<SheetField>& fields, const SheetCells& first, const SheetOptions& options,
                   JobDatabase& job) {
  for (size_t i = 0; i < options.types.size(); ++i) {
    const auto& [name, type] = options.types[i];
    const size_t position = name.empty() ? i : position_of(name, fields).value_or(fields.size());
    if (position < fields.size()) {
      declare(fields[position], type, job);
      continue;
    }
    if (name.empty()) {
      first.refuse("", fmt::format("it has {}, and the option types has {}.", count_of(fields.size(), "column"),
                                   options.types.size()));
    }
    std::vector<std::string> names;
    for (const SheetField& field : fields) names.push_back(field.name);
    first.refuse("", fmt::format("it has no column {}, which the option types names.{}", shown_name(name),
                                 did_you_mean(name, names)));
  }
}

void find_types(std::vector<SheetField>& fields, const std::deque<TableSheet>& sheets, const SheetOptions& options) {
  std::vector<CellTally> tallies(fields.size());
  for (const TableSheet& sheet : sheets) {
    sheet.layout.for_each_record([&](int64_t /*row*/, const SheetRecord& record) {
      for (size_t i = 0; i < record.size(); ++i) {
        if (record[i] != nullptr && !fields[sheet.fields[i]].is_declared)
          tallies[sheet.fields[i]].add(*record[i], options);
      }
    });
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!fields[i].is_declared) fields[i].type = tallies[i].type();
  }
}

}  // namespace

std::vector<SheetField> sheet_fields(std::deque<TableSheet>& sheets, const SheetOptions& options, JobDatabase& job) {
  std::vector<SheetField> fields;
  if (!options.columns.empty()) {
    for (const auto& [name, type] : options.columns) declare(fields.emplace_back(name), type, job);
    for (TableSheet& sheet : sheets) match_declared(sheet, fields);
    return fields;
  }
  fields = unite_by_name(sheets, options);
  for (SheetField& field : fields) field.is_declared = options.all_varchar;
  declare_types(fields, sheets[0].cells, options, job);
  find_types(fields, sheets, options);
  return fields;
}

}  // namespace dalang::duck
