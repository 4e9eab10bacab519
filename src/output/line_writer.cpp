#include "output/line_writer.h"

#include "dalang/platform/columns.h"
#include "dalang/platform/elements.h"
#include "dalang/text.h"
#include "output/text_rows.h"

namespace dalang {
namespace {

class LineWriter : public RowWriter {
 public:
  explicit LineWriter(Destination& destination) : destination_(destination) {}

  void add_line(const Cell& line) {
    add_value(line);
    destination_.write("\n");
  }
  void add_row(const std::vector<Cell>& cells) override {
    if (cells.size() == 1) return add_line(cells[0]);
    for (size_t i = 0; i < cells.size(); ++i) {
      destination_.write(i == 0 ? "[" : ", ");
      add_value(cells[i]);
    }
    destination_.write("]\n");
  }
  void finish() override {}

 private:
  void add_value(const Cell& cell) {
    const std::string_view text = cell.value_or("null");
    if (text.find('\n') == std::string_view::npos && text.find('\r') == std::string_view::npos) {
      destination_.write(text);
    } else {
      destination_.write(replace_all(replace_all(text, "\n", "\\n"), "\r", "\\r"));
    }
  }

  Destination& destination_;
};

}  // namespace

void write_lines(const ResultStream& result, const OutputTools& tools, Destination& destination) {
  LineWriter writer(destination);
  if (result.fields.size() != 1 || result.fields[0].type != TypeId::Text) {
    return write_text_rows(result, {}, tools, writer);
  }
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
