#include "output/write_result.h"

#include "dalang/platform/arrow_ipc.h"
#include "output/line_writer.h"
#include "output/parquet_writer.h"
#include "output/text_rows.h"

namespace dalang {

void write_result(const ResultStream& result, Format format, const OutputTools& tools, Destination& destination) {
  switch (format) {
    case Format::Table:
      return write_text_rows(result, false, tools, *make_table_writer(result.fields, destination));
    case Format::Csv:
      return write_text_rows(result, false, tools, *make_csv_writer(result.fields, destination));
    case Format::Json:
      return write_text_rows(result, true, tools, *make_json_writer(result.fields, false, destination));
    case Format::JsonLines:
      return write_text_rows(result, true, tools, *make_json_writer(result.fields, true, destination));
    case Format::Text:
      return write_lines(result, tools, destination);
    case Format::Parquet:
      return write_parquet(result, tools, destination);
    case Format::Arrow:
      return ArrowIpc::get().write_file(result.fields, result.reader,
                                        [&](std::string_view bytes) { destination.write(bytes); });
  }
}

}  // namespace dalang
