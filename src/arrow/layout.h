// Arrow has several layouts for most of our types. A batch has one.
#pragma once

#include "bridge.h"

namespace dalang::ipc {

/// The carrier type that holds the values of `field`. Throws DataError if there is none.
Type carrier_for(const arrow::Field& field);

/// `carrier`, with the types that our own results note in their fields' metadata.
Type noted_type(const arrow::Field& field, const Type& carrier);

/// `array` in the layout of `target`, which is Arrow's type for its carrier.
std::shared_ptr<arrow::Array> to_layout(const std::shared_ptr<arrow::Array>& array,
                                        const std::shared_ptr<arrow::DataType>& target);

}  // namespace dalang::ipc
