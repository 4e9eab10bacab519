#include "link_compression.h"

#include <fmt/format.h>

#include <algorithm>

namespace dalang::spark {
namespace {

// Arrow for Java has LZ4 too, but only in an implementation that is slower than zstd.
constexpr std::array kCompressions = {
    LinkCompression{"none", 0, {0, 1}, "uncompressed", {0, 0.6}},
    LinkCompression{"fast", 1, {4, 0.33}, "snappy", {1, 0.36}},
    LinkCompression{"strong", 9, {25, 0.28}, "zstd", {4, 0.26}},
};

}  // namespace

std::string LinkCompression::channel_name(std::string_view form) const {
  return zstd_level == 0 ? std::string(form) : fmt::format("{}, {}", form, name);
}

std::vector<LinkCompression> allowed_compressions(const ClusterJob& job) {
  const std::string& wanted = job.environment().settings.text("spark.compression");
  std::vector<LinkCompression> allowed;
  std::ranges::copy_if(kCompressions, std::back_inserter(allowed),
                       [&](const LinkCompression& each) { return wanted == "auto" || wanted == each.name; });
  return allowed;
}

LinkCompression compression_of(const ClusterJob& job, const Channel& channel) {
  const std::vector<LinkCompression> allowed = allowed_compressions(job);
  for (const LinkCompression& each : allowed) {
    for (const char* form : {"inline", "parquet", "arrow"}) {
      if (channel.name == each.channel_name(form)) return each;
    }
  }
  const double link_ns = job.rates().network_ns_per_byte;
  return std::ranges::min(allowed, {},
                          [&](const LinkCompression& each) { return each.arrow.ns + each.arrow.share * link_ns; });
}

}  // namespace dalang::spark
