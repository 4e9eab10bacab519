#include "output/line_writer.h"

#include <fmt/format.h>

#include "dalang/platform/columns.h"
#include "dalang/platform/elements.h"
#include "output/text_rows.h"

namespace dalang {
namespace {

class LineWriter : public RowWriter {
 public:
  explicit LineWriter(Destination& destination) : destination_(destination) {}

  void add_line(const Cell& line) {
    ++lines_;
    if (!line) fail("is NULL");
    if (line->find('\n') != std::string_view::npos || line->ends_with('\r')) fail("has a line break");
    destination_.write(*line);
    destination_.write("\n");
  }
  void add_row(const std::vector<Cell>& cells) override { add_line(cells[0]); }
  void finish() override {}

 private:
  [[noreturn]] void fail(std::string_view fault) const {
    throw DataError(fmt::format("cannot write {} as text: row {} {}. CSV and JSON can hold that.", destination_.name(),
                                lines_, fault));
  }

  Destination& destination_;
  int64_t lines_ = 0;
};

}  // namespace

void write_lines(const ResultStream& result, const OutputTools& tools, Destination& destination) {
  if (result.fields.size() != 1) {
    throw UsageError(fmt::format("cannot write {} as text: that takes one column, and the result has {}.",
                                 destination.name(), result.fields.size()));
  }
  LineWriter writer(destination);
  if (result.fields[0].type != TypeId::Text) return write_text_rows(result, false, tools, writer);
  while (const auto batch = result.reader.next()) {
    // Strings go out as the bytes that they are, just as read_text takes them in.
    const ElementType* type = batch->element_type();
    if (type != nullptr && type->id == typeid(std::string)) {
      for (const auto& line : batch->objects().as<const std::string>()) writer.add_line(line);
      continue;
    }
    const Batch lines = type != nullptr ? type->encode(batch->objects(), false) : *batch;
    const ColumnView column(lines.column(0));
    for (int64_t row = 0; row < batch->rows(); ++row) writer.add_line(column.is_null(row) ? Cell() : column.bytes(row));
  }
}

}  // namespace dalang
