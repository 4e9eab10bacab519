#include "learning/run_index.h"

#include <algorithm>
#include <cstring>

#include "learning/hashing.h"

namespace dalang {
namespace {

constexpr std::array<char, 24> kHeading = {"dalang run index 1\n"};
constexpr int64_t kMostBuckets = 16'384;

static_assert(sizeof(Experience) == 48, "a change of the layout needs a new version");

template <class T>
std::string_view bytes_of(const T& block) {
  return {reinterpret_cast<const char*>(&block), sizeof block};
}

/// Of all before its last member.
template <class T>
uint64_t checksum_of(const T& block) {
  return stable_hash(bytes_of(block).substr(0, sizeof block - sizeof block.checksum));
}

template <class T>
std::optional<T> intact(std::string_view bytes) {
  T block;
  if (bytes.size() != sizeof block) return std::nullopt;
  std::memcpy(&block, bytes.data(), sizeof block);
  return block.checksum == checksum_of(block) ? std::optional(block) : std::nullopt;
}

}  // namespace

struct RunIndex::Header {
  std::array<char, kHeading.size()> heading = kHeading;
  int64_t buckets = 0;
  Summary summary;
  uint64_t checksum = 0;
};

int64_t RunIndex::offset_of(int64_t bucket) { return int64_t{sizeof(Header)} + bucket * int64_t{sizeof(Bucket)}; }

int64_t RunIndex::buckets_in(int64_t bytes) {
  return std::clamp<int64_t>((bytes - offset_of(0)) / int64_t{sizeof(Bucket)}, 1, kMostBuckets);
}

std::optional<RunIndex> RunIndex::open(const std::filesystem::path& path, PrivateFile::Mode mode) {
  auto file = PrivateFile::open(path, mode);
  if (!file) return std::nullopt;
  const int64_t bytes = file->state().bytes;
  const auto header = intact<Header>(file->read(0, sizeof(Header)));
  if (!header || header->heading != kHeading || header->buckets != buckets_in(bytes)) return std::nullopt;
  RunIndex index(std::move(*file), header->buckets);
  index.summary = header->summary;
  return index;
}

RunIndex RunIndex::draft(const std::filesystem::path& path, int64_t bytes) {
  RunIndex index(PrivateFile::draft(path), buckets_in(bytes));
  index.file_.resize(offset_of(index.bucket_count_));
  index.is_draft_ = true;
  return index;
}

bool RunIndex::is_sized_for(int64_t bytes) const { return bucket_count_ == buckets_in(bytes); }

RunIndex::Bucket& RunIndex::load(int64_t bucket) {
  const auto [found, is_new] = loaded_.try_emplace(bucket);
  if (!is_new || is_draft_) return found->second;
  const std::string bytes = file_.read(offset_of(bucket), sizeof(Bucket));
  if (bytes == bytes_of(found->second)) return found->second;  // It was never written.
  const auto stored = intact<Bucket>(bytes);
  damaged_ |= !stored;
  return found->second = stored.value_or(Bucket{});
}

std::optional<Experience> RunIndex::find(uint64_t key, int64_t now) {
  const auto& entries = load(bucket_of(key)).entries;
  const auto found = std::ranges::find(entries, key, &Experience::key);
  return found != entries.end() && !found->has_expired(now) ? std::optional(*found) : std::nullopt;
}

void RunIndex::add(const RunRecord& run) {
  if (!run.timings.empty()) ++summary.timed_runs;
  for (const Sighting& seen : run.sightings) {
    auto& entries = load(bucket_of(seen.key)).entries;
    changed_.insert(bucket_of(seen.key));
    // They are in the order in which they were last seen, and a new one pushes the last out.
    auto entry = std::ranges::find(entries, seen.key, &Experience::key);
    if (entry == entries.end()) *--entry = {};
    entry->add(seen, run.time);
    std::rotate(entries.begin(), entry, entry + 1);
  }
}

void RunIndex::save() {
  for (const int64_t number : std::exchange(changed_, {})) {
    Bucket& bucket = loaded_.at(number);
    bucket.checksum = checksum_of(bucket);
    file_.write(offset_of(number), bytes_of(bucket));
  }
  // It goes last, so that a process that is killed before leaves an index that does not match its log.
  Header header{.buckets = bucket_count_, .summary = summary};
  header.checksum = checksum_of(header);
  file_.write(0, bytes_of(header));
  if (std::exchange(is_draft_, false)) file_.publish();
}

}  // namespace dalang
