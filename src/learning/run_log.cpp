#include "learning/run_log.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <random>

#include "dalang/error.h"
#include "dalang/text.h"
#include "learning/cost_fit.h"
#include "learning/hashing.h"

namespace dalang {
namespace {

namespace fs = std::filesystem;
using Mode = PrivateFile::Mode;

constexpr const char* kLog = "runs.log";
constexpr const char* kIndex = "runs.index";
constexpr const char* kModel = "runs.model";
constexpr const char* kLock = "runs.lock";

constexpr int kVersion = 1;
constexpr std::string_view kLogTitle = "dalang run log ";
constexpr std::string_view kModelTitle = "dalang cost model ";

constexpr int64_t kModelBytes = 300 * kMostFittedPlatforms;
constexpr int64_t kLeastLogBytes = 1000;

// A fit reads the last runs with timings. It is due when there are a quarter more of those, within these bounds.
constexpr int64_t kFitBytes = 512 << 10;
constexpr size_t kFitRuns = 128;
constexpr int64_t kLeastRunsBetweenFits = 8;
constexpr int64_t kMostRunsBetweenFits = 32;

std::string heading(std::string_view title) { return fmt::format("{}{}\n", title, kVersion); }

/// Takes the first line off the text, if it is this version's heading. Throws if it is a later one's.
bool take_heading(std::string_view& text, std::string_view title, const fs::path& path) {
  const size_t end = text.find('\n');
  if (!text.starts_with(title) || end == std::string_view::npos) return false;
  int version = 0;
  if (std::from_chars(text.data() + title.size(), text.data() + end, version).ptr != text.data() + end) return false;
  if (version > kVersion) {
    throw SourceError(fmt::format(
        "{} has version {}, and this dalang reads version {}. Upgrade, choose another state.directory, or remove it "
        "with `dalang forget`",
        printable(path.string()), version, kVersion));
  }
  if (version == kVersion) text.remove_prefix(end + 1);
  return version == kVersion;
}

/// With their ends. A record starts a line even if the end of the one before it was lost.
std::vector<std::string_view> lines_of(std::string_view text) {
  constexpr std::string_view kRecord = R"( {"salt":)";
  constexpr size_t kChecksumDigits = 16;
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    const size_t next = line.find(kRecord, kChecksumDigits + 1);
    if (next != std::string_view::npos) line = line.substr(0, next - kChecksumDigits);
    lines.push_back(line);
    text.remove_prefix(line.size());
  }
  return lines;
}

std::string damage_warning(const fs::path& path) {
  return fmt::format("the run log {} was damaged. The runs that could not be read were dropped from it.",
                     printable(path.string()));
}

uint64_t random_salt() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

/// Writing past the limit of `ulimit -f` would end the process.
int64_t within_file_limit(int64_t bytes) {
  rlimit limit{};
  return ::getrlimit(RLIMIT_FSIZE, &limit) == 0 ? static_cast<int64_t>(std::min<rlim_t>(bytes, limit.rlim_cur)) : bytes;
}

/// The line of a run, less as many of its figures as it must lose to fit.
std::string fitting_line(RunRecord& run, int64_t room) {
  while (true) {
    std::string line = run_line(run);
    if (std::ssize(line) <= room) return line;
    run.sightings.resize(run.sightings.size() / 2);
    run.timings.resize(run.timings.size() / 2);
  }
}

bool fit_is_due(const RunIndex::Summary& summary) {
  return summary.timed_runs - summary.timed_runs_fit >=
         std::clamp(summary.timed_runs_fit / 4, kLeastRunsBetweenFits, kMostRunsBetweenFits);
}

}  // namespace

RunLog::RunLog(fs::path folder, int64_t bytes) : folder_(std::move(folder)) {
  bytes = within_file_limit(bytes);
  index_bytes_ = bytes / 4;
  log_bytes_ = bytes - index_bytes_ - kModelBytes;
}

void RunLog::open() {
  if (log_bytes_ < kLeastLogBytes) throw SourceError("this process's limit on the size of files is too low");
  if (!PrivateFile::open(folder_ / kLog, Mode::Read)) return;
  std::optional<RunIndex> index = current_index(Mode::Read);
  if (!index || !read_model()) {
    const PrivateFile lock = PrivateFile::lock(folder_ / kLock);
    // Most likely another process was writing, and has now finished.
    index = current_index(Mode::Read);
    if (!index) index = rebuild();
    if (!read_model()) {
      PrivateFile::remove(folder_ / kModel);
      if (warnings_.empty()) {
        warnings_.push_back(fmt::format("the cost model {} was damaged, and will be fitted again.",
                                        printable((folder_ / kModel).string())));
      }
    }
  }
  index_ = std::move(index);
}

std::optional<Experience> RunLog::find(uint64_t key, int64_t now) {
  return index_ ? index_->find(salted_hash(index_->summary.salt, key), now) : std::nullopt;
}

bool RunLog::has_stamp(const Experience& past, uint64_t stamp) const {
  return index_ && past.stamp == salted_hash(index_->summary.salt, stamp);
}

const FittedCosts* RunLog::fitted_costs(uint64_t platform) const {
  if (!index_) return nullptr;
  const auto found = std::ranges::find(model_, salted_hash(index_->summary.salt, platform), &FittedCosts::platform);
  return found != model_.end() ? &*found : nullptr;
}

void RunLog::append(const RunRecord& run) {
  make_private_folder(folder_);
  const PrivateFile lock = PrivateFile::lock(folder_ / kLock);
  std::optional<RunIndex> index = current_index(Mode::Update);
  if (!index || !index->is_sized_for(index_bytes_) || (index_ && index_->is_damaged())) index = rebuild();

  RunRecord salted = with_salt(run, index->summary.salt);
  const std::string line = fitting_line(salted, log_bytes_ / 3);
  std::optional<PrivateFile> log = PrivateFile::open(folder_ / kLog, Mode::Update);
  if (!log) return;  // Someone has just deleted it.
  if (index->summary.log.bytes + std::ssize(line) > log_bytes_) {
    const std::string text = log->read_all();
    std::vector<std::string_view> lines = lines_of(text);
    // The heading is the one line that is no record.
    if (std::erase_if(lines, std::not_fn(is_intact_line)) > 1) warnings_.push_back(damage_warning(folder_ / kLog));
    log = rewrite(lines, log_bytes_ / 2);
  }
  log->append(line);
  index->add(salted);
  index->summary.log = log->state();
  const bool fits = fit_is_due(index->summary);
  if (fits) index->summary.timed_runs_fit = index->summary.timed_runs;
  index->save();
  if (fits) refit(*log, run.time);
}

void RunLog::remove() {
  std::error_code failure;
  if (!fs::exists(folder_, failure) && !failure) return;
  const PrivateFile lock = PrivateFile::lock(folder_ / kLock);
  for (const char* name : {kLog, kIndex, kModel, kLock}) PrivateFile::remove(folder_ / name);
}

/// Nothing unless the log is as the index last saw it. So any other change to it is noticed without reading it.
std::optional<RunIndex> RunLog::current_index(Mode mode) const {
  const auto log = PrivateFile::open(folder_ / kLog, Mode::Read);
  if (!log) return std::nullopt;
  std::optional<RunIndex> index = RunIndex::open(folder_ / kIndex, mode);
  if (!index || index->summary.log != log->state()) return std::nullopt;
  return index;
}

/// Makes the index from the log, and the log if it is missing or damaged.
RunIndex RunLog::rebuild() {
  std::optional<PrivateFile> log = PrivateFile::open(folder_ / kLog, Mode::Read);
  const std::string text = log ? log->read_all() : "";
  std::string_view records = text;
  bool damaged = log && !take_heading(records, kLogTitle, folder_ / kLog);

  RunIndex index = RunIndex::draft(folder_ / kIndex, index_bytes_);
  std::vector<std::string_view> kept;
  for (const std::string_view line : lines_of(records)) {
    const std::optional<RunRecord> run = parse_run_line(line);
    if (run && kept.empty()) index.summary.salt = run->salt;
    if (run && run->salt == index.summary.salt) {
      kept.push_back(line);
      index.add(*run);
    } else {
      damaged = true;
    }
  }
  if (kept.empty()) {
    index.summary.salt = random_salt();
    PrivateFile::remove(folder_ / kModel);
  }
  if (damaged || !log) log = rewrite(kept, log_bytes_);
  if (damaged) warnings_.push_back(damage_warning(folder_ / kLog));
  index.summary.log = log->state();
  index.save();
  return index;
}

/// Replaces the log by as many of the last lines as have room.
PrivateFile RunLog::rewrite(const std::vector<std::string_view>& lines, int64_t room) {
  std::string text = heading(kLogTitle);
  room -= std::ssize(text);
  auto first = lines.end();
  while (first != lines.begin() && std::ssize(first[-1]) <= room) room -= std::ssize(*--first);
  for (; first != lines.end(); ++first) text += *first;
  PrivateFile log = PrivateFile::draft(folder_ / kLog);
  log.write(0, text);
  log.publish();
  return log;
}

void RunLog::refit(const PrivateFile& log, int64_t now) {
  const int64_t bytes = log.state().bytes;
  const std::string tail = log.read(std::max<int64_t>(bytes - kFitBytes, 0), std::min(bytes, kFitBytes));
  const std::vector<std::string_view> lines = lines_of(tail);
  std::vector<RunRecord> runs;
  for (auto line = lines.rbegin(); line != lines.rend() && runs.size() < kFitRuns; ++line) {
    if (auto run = has_timings(*line) ? parse_run_line(*line) : std::nullopt) runs.push_back(std::move(*run));
  }
  read_model();
  model_ = refit_costs(std::move(model_), runs, now);
  if (model_.empty()) return PrivateFile::remove(folder_ / kModel);
  PrivateFile file = PrivateFile::draft(folder_ / kModel);
  file.write(0, heading(kModelTitle) + model_line(model_));
  file.publish();
}

bool RunLog::read_model() {
  model_.clear();
  const auto file = PrivateFile::open(folder_ / kModel, Mode::Read);
  if (!file) return true;
  const std::string text = file->read(0, std::min(file->state().bytes, kModelBytes));
  std::string_view line = text;
  auto model = take_heading(line, kModelTitle, folder_ / kModel) ? parse_model_line(line) : std::nullopt;
  if (model) model_ = std::move(*model);
  return model.has_value();
}

}  // namespace dalang
