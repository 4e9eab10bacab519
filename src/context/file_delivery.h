// Results that go to a file, a device or standard output.
#pragma once

#include "context/delivery.h"

namespace dalang {

/// Throws if rows with these fields cannot be written so. They are empty if they depend on the data.
void check_output(const Output& output, const std::vector<Field>& fields);

/// A file is opened at once, so that a wrong path does not cost a query.
std::unique_ptr<Delivery> make_file_delivery(const Output& output, const OutputTools& tools, const Storage& storage,
                                             const std::stop_token& stop);

}  // namespace dalang
