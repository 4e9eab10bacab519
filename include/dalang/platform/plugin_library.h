// How a shared library says that it is a plugin, for the setting `plugins` to load:
//
//   dalang::Plugin make_plugin() { return {.name = "sessions", .operators = {...}}; }
//   DALANG_PLUGIN(make_plugin)
#pragma once

#include "dalang/native/kernel.h"
#include "dalang/platform/plugin.h"
#include "dalang/sqlgen/dialect.h"
#include "dalang/version.h"

namespace DALANG_API dalang {

/// What a library was built against. It is an ELF note, so it can be read from the file without loading it, which
/// would run the library's static constructors. Its own layout must never change.
struct BuildNote {
  static constexpr uint32_t kContentBytes = 36;

  uint32_t name_bytes = sizeof("dalang");
  uint32_t content_bytes = kContentBytes;
  uint32_t type = 1;
  char name[8] = "dalang";

  char version[32] = DALANG_VERSION;
  /// Tells other C++ libraries and their modes apart, and most changes to the headers between two releases.
  uint32_t layout = [] {
    uint32_t digest = 0;
    for (const size_t bytes :
         {sizeof(std::string), sizeof(std::vector<int>), sizeof(Plugin), sizeof(JobEnvironment), sizeof(Node),
          sizeof(Expr), sizeof(CustomOperator), sizeof(Batch), sizeof(ElementType), sizeof(Fragment), sizeof(StageIo),
          sizeof(Conversion), sizeof(Dialect), sizeof(native::Kernel)}) {
      digest = digest * 31 + static_cast<uint32_t>(bytes);
    }
    return digest;
  }();
};

}  // namespace DALANG_API dalang

/// Goes once in a library, outside any namespace. It takes a function that returns the Plugin, which is called for
/// each context, on the thread that makes the context.
#define DALANG_PLUGIN(...)                                                                                        \
  [[gnu::used, gnu::section(".note.dalang"), gnu::aligned(4)]] static constexpr ::dalang::BuildNote dalang_build; \
  extern "C" DALANG_API void dalang_plugin_entry(::dalang::Plugin& dalang_made) { dalang_made = (__VA_ARGS__)(); }
