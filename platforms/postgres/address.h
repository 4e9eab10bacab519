#pragma once

#include <string>

namespace dalang::postgres {

/// `HOST:PORT/DATABASE`, with libpq's defaults filled in. Empty if the URL is malformed.
std::string address_of(const std::string& url);

}  // namespace dalang::postgres
