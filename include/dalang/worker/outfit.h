// What a worker needs on another machine, and the one file in which that travels.
#pragma once

#include <filesystem>

#include "dalang/worker/function.h"

namespace DALANG_API dalang {
namespace worker {

/// A place is a relative path in the folder into which a package is unpacked.
struct Outfit {
  static constexpr const char* kLibraries = "lib/";   ///< It goes first on LD_LIBRARY_PATH.
  static constexpr const char* kModules = "python/";  ///< It goes first on PYTHONPATH.

  enum class Start : uint8_t {
    Shipped,    ///< The command's first word is a place.
    Installed,  ///< That word names a program that the other machine must have.
    Python,     ///< The command is the arguments for the other machine's Python.
  };
  struct Word {
    std::string text;
    bool is_place = false;
  };

  Start start = Start::Shipped;
  std::vector<Word> command{};
  std::map<std::string, std::filesystem::path> files{};  ///< By place.
  std::string folder = "files";                          ///< The place in which it runs.
  std::string python_version{};                          ///< Such as 3.12, if only that one will do.
};

/// It may ask the system's loader, or the program's Python, what the program loads. Throws Error and UsageError.
Outfit outfit_of(const Program& program, const std::vector<Call>& calls, const std::stop_token& stop);

/// The size of its files.
int64_t outfit_bytes(const Outfit& outfit);
/// A text that changes whenever its package would. Nothing if that cannot be promised.
std::optional<std::string> outfit_version(const Outfit& outfit);

/// An outfit's files as one Zstandard stream: 8 bytes with the length of a JSON list, in little-endian order, that
/// list, and the files' contents. The list has `[place, bytes, is executable]` for each.
class Package {
 public:
  /// Its file is in `folder` but has no name, so nothing is left however the process ends. Throws SourceError.
  Package(const Outfit& outfit, const std::filesystem::path& folder, int threads, const std::stop_token& stop);

  /// For this process only.
  std::filesystem::path path() const;
  /// It depends on the content alone.
  const std::string& digest() const { return digest_; }

 private:
  std::shared_ptr<std::FILE> file_;
  std::string digest_;
};

/// As a Package's.
std::string digest_of(std::string_view bytes);

}  // namespace worker
}  // namespace DALANG_API dalang
