#pragma once

#include <memory>

#include "dalang/platform/arrow_ipc.h"
#include "output/formats.h"

namespace dalang {

class Compressor {
 public:
  virtual ~Compressor() = default;
  virtual void write(std::string_view bytes) = 0;
  virtual void finish() = 0;
};

/// Null for Compression::None.
std::unique_ptr<Compressor> make_compressor(Compression compression, ByteSink sink);

}  // namespace dalang
