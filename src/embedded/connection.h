#pragma once

#include "embedded/inputs.h"

namespace dalang::embedded {

std::unique_ptr<EmbeddedConnection> make_connection(duckdb_database database, Inputs& inputs, std::stop_token stop);

}  // namespace dalang::embedded
