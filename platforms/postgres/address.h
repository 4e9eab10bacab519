#pragma once

#include <libpq-fe.h>

#include <map>
#include <string>

namespace dalang::postgres {

using Options = std::map<std::string, std::string>;

/// Those of libpq's list that have a value. It takes over the list.
Options options_in(PQconninfoOption* list);

/// `HOST:PORT/DATABASE`, with libpq's defaults filled in. Empty if the URL is malformed.
std::string address_of(const std::string& url);

}  // namespace dalang::postgres
