// CSV and JSON, whose types and sizes must be guessed from samples.
#pragma once

#include "csv_header.h"
#include "dalang/platform/embedded.h"
#include "dalang/platform/statistics.h"
#include "files.h"

namespace dalang::duck {

/// These give the call that scans `files`, which `argument` names in SQL.
std::string csv_reader(const std::vector<DataFile>& files, const std::string& argument, const CsvOptions& csv,
                       EmbeddedConnection& connection);
std::string json_reader(const std::vector<DataFile>& files, const std::string& argument);

TableStatistics text_statistics(const std::vector<DataFile>& files, size_t field_count);

}  // namespace dalang::duck
