#include "context/plugin_loader.h"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>

#include <cstring>
#include <fstream>

#include "dalang/platform/plugin_library.h"
#include "dalang/text.h"
#include "support/file_descriptor.h"

namespace dalang {
namespace {

namespace fs = std::filesystem;

constexpr const char* kEntry = "dalang_plugin_entry";
constexpr BuildNote kOurBuild;
static_assert(sizeof(BuildNote) == offsetof(BuildNote, version) + BuildNote::kContentBytes);

class LibraryFile {
 public:
  explicit LibraryFile(const fs::path& path) : name_(printable(path.string())) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (error) fail("cannot be read: " + error.message());
    if (!fs::is_regular_file(status)) fail("is not a file");
    bytes_ = fs::file_size(path, error);
    file_.open(path, std::ios::binary);
    if (!file_) fail("cannot be read: " + errno_text());
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw UsageError(fmt::format("the plugin library {} {}", name_, problem));
  }

  void check_build() {
    const BuildNote build = find_note();
    const std::string_view version(build.version, ::strnlen(build.version, sizeof(build.version)));
    if (version != kOurBuild.version) {
      fail(fmt::format("was built for dalang {}, and this is {}. Build it again.", printable(version), DALANG_VERSION));
    }
    if (build.layout != kOurBuild.layout) {
      fail("was built with other headers or another C++ library than this dalang. Build it again.");
    }
  }

 private:
  template <class T>
  std::optional<T> read(uint64_t offset) {
    T value;
    file_.seekg(static_cast<std::streamoff>(offset));
    return file_.read(reinterpret_cast<char*>(&value), sizeof(T)) ? std::optional(value) : std::nullopt;
  }

  std::vector<Elf64_Phdr> segments() {
    const auto header = read<Elf64_Ehdr>(0);
    if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_type != ET_DYN) {
      fail("is not a 64-bit shared library");
    }
    std::vector<Elf64_Phdr> all;
    for (size_t i = 0; i < header->e_phnum; ++i) {
      const auto segment = read<Elf64_Phdr>(header->e_phoff + i * sizeof(Elf64_Phdr));
      // The dynamic linker would map what is missing, and crash on reading it.
      if (!segment || segment->p_offset > bytes_ || segment->p_filesz > bytes_ - segment->p_offset)
        fail("is cut short");
      all.push_back(*segment);
    }
    return all;
  }

  BuildNote find_note() {
    for (const Elf64_Phdr& segment : segments()) {
      if (segment.p_type != PT_NOTE) continue;
      // Notes start at multiples of four bytes, and the start of ours is its signature.
      for (uint64_t at = 0; at + sizeof(BuildNote) <= segment.p_filesz; at += 4) {
        const auto note = read<BuildNote>(segment.p_offset + at);
        if (note && std::memcmp(&*note, &kOurBuild, offsetof(BuildNote, version)) == 0) return *note;
      }
    }
    fail("is not a dalang plugin: it has no DALANG_PLUGIN line");
  }

  std::string name_;
  uint64_t bytes_ = 0;
  std::ifstream file_;
};

}  // namespace

Plugin load_plugin(const fs::path& library) {
  LibraryFile file(library);
  file.check_build();
  // A bare name would be searched for, and might be another file than the one that was checked.
  // It is never unloaded: plans, batches and exceptions point at its code.
  void* handle = ::dlopen(fs::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* entry = handle != nullptr ? ::dlsym(handle, kEntry) : nullptr;
  if (entry == nullptr) file.fail("cannot be loaded: " + printable(::dlerror()));
  Plugin plugin;
  try {
    reinterpret_cast<void (*)(Plugin&)>(entry)(plugin);
  } catch (const std::exception& error) {
    file.fail(std::string("failed to start: ") + error.what());
  } catch (...) {
    file.fail("failed to start, with an exception that is not a std::exception");
  }
  if (plugin.name.empty()) file.fail("gives a plugin without a name");
  return plugin;
}

}  // namespace dalang
