// The program or a shared library, as it lies in memory.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string>

namespace dalang {

class LoadedModule {
 public:
  /// `address` must be that of a static object.
  static LoadedModule holding(const void* address);

  /// Where it was loaded, which differs from process to process.
  uintptr_t base() const { return base_; }
  /// Hexadecimal digits that differ from build to build: the linker's build id, or else a hash of the code.
  std::string build() const;

 private:
  using Segment = ElfW(Phdr);

  std::string_view bytes_of(const Segment& segment) const;

  uintptr_t base_ = 0;
  std::span<const Segment> segments_;
};

}  // namespace dalang
