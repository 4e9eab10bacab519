#pragma once

#include "embedded/functions.h"
#include "embedded/inputs.h"
#include "embedded/scanners.h"

namespace dalang::embedded {

std::unique_ptr<EmbeddedConnection> make_connection(duckdb_database database, Inputs& inputs, Scanners& scanners,
                                                    Functions& functions, std::stop_token stop);

}  // namespace dalang::embedded
