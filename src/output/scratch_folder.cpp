#include "dalang/platform/scratch_folder.h"

#include <fmt/format.h>

#include <random>

#include "dalang/error.h"
#include "dalang/text.h"
#include "output/staging_area.h"

namespace dalang {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder(const fs::path& parent, const std::stop_token& stop) {
  const std::string name = printable(parent.string());
  try {
    fs::create_directories(parent);
    std::random_device random;
    area_ = std::make_unique<StagingArea>(fs::canonical(parent) / fmt::format("{}-{}", random(), random()), name, stop);
  } catch (const std::system_error& error) {
    throw SourceError(fmt::format("cannot write in {}: {}", name, error.code().message()));
  }
}

ScratchFolder::~ScratchFolder() = default;

const fs::path& ScratchFolder::path() const { return area_->path(); }

}  // namespace dalang
