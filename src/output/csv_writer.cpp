#include <algorithm>

#include "output/row_writer.h"

namespace dalang {
namespace {

class CsvWriter : public RowWriter {
 public:
  explicit CsvWriter(Destination& destination) : destination_(destination) {}

  void add_row(const std::vector<Cell>& cells) override {
    line_.clear();
    for (const Cell& cell : cells) {
      if (cell) add_field(*cell);
      line_ += ',';
    }
    line_.back() = '\n';
    destination_.write(line_);
  }

  void finish() override {}

 private:
  void add_field(std::string_view text) {
    const auto is_special = [](char c) { return c == ',' || c == '"' || c == '\n' || c == '\r'; };
    // The empty string is quoted to tell it from NULL.
    if (!text.empty() && std::ranges::none_of(text, is_special)) {
      line_ += text;
      return;
    }
    line_ += '"';
    for (const char c : text) {
      if (c == '"') line_ += '"';
      line_ += c;
    }
    line_ += '"';
  }

  Destination& destination_;
  std::string line_;
};

}  // namespace

std::unique_ptr<RowWriter> make_csv_writer(const std::vector<Field>& fields, Destination& destination) {
  auto writer = std::make_unique<CsvWriter>(destination);
  std::vector<Cell> header;
  header.reserve(fields.size());
  for (const auto& field : fields) header.emplace_back(field.name);
  writer->add_row(header);
  return writer;
}

}  // namespace dalang
