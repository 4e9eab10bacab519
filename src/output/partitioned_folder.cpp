#include "output/partitioned_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <cstdio>

#include "dalang/text.h"

namespace dalang {
namespace {

namespace fs = std::filesystem;

bool exchange(const fs::path& a, const fs::path& b) {
  return ::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
}

dev_t device_of(const fs::path& path) {
  struct stat info{};
  return ::stat(path.c_str(), &info) == 0 ? info.st_dev : 0;
}

std::string data_file_name(size_t number, const OutputOptions& options) {
  const bool is_tsv = options.format == Format::Csv && options.csv.delimiter == "\t";
  std::string name = fmt::format("data_{}.{}", number, is_tsv ? "tsv" : format_name(options.format));
  if (options.compression != Compression::None) name += options.compression == Compression::Gzip ? ".gz" : ".zst";
  return name;
}

/// Files of one family can be one table.
std::string format_family(const fs::path& file) {
  const std::string extension = format_extension(file);
  if (extension.empty()) return ".parquet";
  return extension == ".jsonl" || extension == ".ndjson" ? ".json" : extension;
}

std::string key_of(const std::string& folder_name) { return folder_name.substr(0, folder_name.find('=')); }

}  // namespace

std::vector<size_t> partition_keys(const OutputOptions& options, const std::vector<Field>& fields) {
  std::vector<size_t> keys = named_columns("partition_by", options.partition_by, fields);
  if (keys.size() == fields.size())
    throw QueryError("partition_by names all columns, which leaves none for the files.");
  for (const size_t key : keys) {
    const std::string& name = fields[key].name;
    const Type& type = fields[key].type;
    const std::string start = "cannot partition by " + printable(quote_name(name));
    if (type.is_nested()) throw QueryError(fmt::format("{}: it is {}. Cast it to VARCHAR.", start, type.sql()));
    // Readers decode values, but not keys.
    if (name.empty() || name.starts_with('.') || name.find_first_of("/\\=?*[%") != std::string::npos ||
        printable(name) != name) {
      throw QueryError(start + ": a folder cannot have this name. Give the column a plainer one.");
    }
    const auto is_namesake = [&](const Field& field) { return equals_ignoring_case(field.name, name); };
    if (std::ranges::count_if(fields, is_namesake) > 1) throw QueryError(start + ": another column has that name too.");
  }
  return keys;
}

PartitionedFolder::PartitionedFolder(const fs::path& path, ResultWriter& writer, std::stop_token stop)
    : name_(printable(path.string())), writer_(writer), stop_(std::move(stop)) {
  reporting_failure([&] {
    target_ = resolved_target(path);
    check_target();
    staging_.emplace(target_, name_, stop_);
    // A folder that will be refused should not cost a query.
    old_contents();
    if (fs::exists(target_)) check_exchange();
  });
  restart();
}

void PartitionedFolder::check_target() const {
  if (!fs::is_directory(target_)) return;
  std::error_code ignored;
  const fs::path here = fs::current_path(ignored);
  if (std::ranges::mismatch(target_, here).in1 == target_.end()) {
    fail("it is replaced as a whole, and the working directory is in it. Name a folder for the partitions alone.");
  }
  if (device_of(target_) != device_of(target_.parent_path())) {
    fail("it is a mount point, which cannot be replaced in one step. Name a folder in it.");
  }
}

/// The real exchange comes after databases have committed, which is too late to find out.
void PartitionedFolder::check_exchange() const {
  const fs::path a = staging_->path() / "a";
  const fs::path b = staging_->path() / "b";
  fs::create_directory(a);
  fs::create_directory(b);
  if (!exchange(a, b)) fail("its file system cannot replace a folder in one step. Write to a new folder.");
}

FolderContents PartitionedFolder::old_contents() const {
  FolderContents contents = folder_contents(target_, name_);
  if (writer_.options.folder_mode == FolderMode::Create && !contents.data_files.empty()) {
    fail(
        "it has partitions already. Give overwrite to replace them all, overwrite_partitions to replace those that get "
        "rows, or append.");
  }
  return contents;
}

void PartitionedFolder::restart() {
  written_.clear();
  reporting_failure([&] {
    fs::remove_all(staged());
    fs::create_directory(staged());
    copy_access_rights(target_, staged());
  });
}

std::vector<size_t> PartitionedFolder::note_keys(const std::vector<Field>& fields) {
  std::vector<size_t> keys = partition_keys(writer_.options, fields);
  keys_.clear();
  for (const size_t key : keys) {
    const Field& field = fields[key];
    keys_.push_back({field.name, (field.type.id() == TypeId::Null ? field.type.carrier() : field.type).sql()});
  }
  return keys;
}

void PartitionedFolder::add_partition(const PartitionValues& values, const std::function<void(Destination&)>& fill) {
  const fs::path folder = folder_of(values);
  reporting_failure([&] { make_folders(folder); });
  const fs::path file = folder / data_file_name(0, writer_.options);
  Destination destination(staged() / file, printable((name_ / file).string()), stop_);
  fill(destination);
  destination.finish();
  written_.insert(folder);
}

void PartitionedFolder::adopt(const std::vector<Field>& fields, const std::vector<WrittenFile>& files) {
  note_keys(fields);
  for (const WrittenFile& file : files) {
    add_partition(file.keys, [&](Destination& destination) { destination.adopt(file.path); });
  }
}

void PartitionedFolder::write(const ResultStream& result) {
  const std::vector<size_t> keys = note_keys(result.fields);
  const auto write_one = [&](const PartitionValues& values, const ResultStream& rows) {
    add_partition(values, [&](Destination& destination) { writer_.write(rows, destination); });
  };
  // The keys are not in the files, so they cannot be quoted there.
  for (const PartitionColumn& key : keys_) {
    std::erase_if(writer_.options.csv.quoted_columns, [&](auto& name) { return equals_ignoring_case(name, key.name); });
  }
  for_each_partition(result, keys, writer_.tools, writer_.storage, stop_, write_one);
}

fs::path PartitionedFolder::folder_of(const PartitionValues& values) const {
  fs::path folder;
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string name = keys_[i].name + "=" + partition_text(values[i]);
    if (name.size() > NAME_MAX) {
      throw DataError(fmt::format("cannot write {}: a value of {} is too long for a folder's name: {}", name_,
                                  quote_name(keys_[i].name), printable(values[i].value_or("NULL"))));
    }
    folder /= name;
  }
  return folder;
}

void PartitionedFolder::finish() {
  reporting_failure([&] {
    const FolderContents old = old_contents();
    if (writer_.options.folder_mode != FolderMode::Overwrite) keep_old_rows(old.data_files);
    for (const fs::path& file : old.other_files) keep(file);
    Destination types(staged() / kPartitionTypesFile, name_, stop_);
    types.write(partition_types_text(keys_));
    types.finish();
    sync_staged();
  });
}

void PartitionedFolder::keep_old_rows(const std::vector<fs::path>& old_files) {
  for (const fs::path& file : old_files) check_alike(file);
  if (old_files.empty()) return;
  for (const PartitionColumn& old : recorded_partition_columns(target_)) {
    const auto key = std::ranges::find(keys_, old.name, &PartitionColumn::name);
    if (key == keys_.end() || key->type == old.type) continue;
    fail(fmt::format("its key {} is {}, and that of the new rows is {}. Cast the column, or give overwrite.",
                     quote_name(old.name), printable(old.type), printable(key->type)));
  }

  const auto spellings = own_spellings(old_files);
  std::vector<fs::path> kept;
  for (const fs::path& file : old_files) {
    fs::path partition;
    for (const fs::path& part : file.parent_path()) partition /= spellings.at(part.string());
    if (writer_.options.folder_mode == FolderMode::Append || !written_.contains(partition)) kept.push_back(file);
  }
  for (const fs::path& file : kept) make_room_for(file);
  for (const fs::path& file : kept) keep(file);
}

/// Old rows that stay must be one table with the new ones.
void PartitionedFolder::check_alike(const fs::path& old_file) const {
  std::vector<std::string> old_keys;
  for (const fs::path& part : old_file.parent_path()) old_keys.push_back(key_of(part.string()));
  std::vector<std::string> new_keys;
  for (const PartitionColumn& key : keys_) new_keys.push_back(key.name);
  if (old_keys != new_keys) {
    fail(fmt::format("it is partitioned by ({}), and the new rows by ({}). Give overwrite to replace it all.",
                     printable(join(old_keys, ", ")), join(new_keys, ", ")));
  }
  if (format_family(old_file) != format_family(data_file_name(0, writer_.options))) {
    fail(fmt::format("{} has another format than the new rows. Give that format, or overwrite to replace it all.",
                     printable(old_file.string())));
  }
}

/// For each name of a partition, the name that it would get here. Another program's `month=01` is our `month=1`.
std::map<std::string, std::string> PartitionedFolder::own_spellings(const std::vector<fs::path>& old_files) const {
  std::map<std::string, std::string> spellings;
  for (const fs::path& file : old_files) {
    for (const fs::path& part : file.parent_path()) spellings.emplace(part.string(), "");
  }
  const auto connection = writer_.tools.connect();
  for (const PartitionColumn& key : keys_) {
    std::vector<std::string> names;
    std::string texts;
    for (auto& [name, own] : spellings) {
      if (key_of(name) != key.name) continue;
      const auto value = partition_value(std::string_view(name).substr(key.name.size() + 1));
      own = key.name + "=" + partition_text(value);
      if (!value || key.type == "VARCHAR") continue;
      names.push_back(name);
      texts += partition_text(value) + "/";
    }
    if (names.empty()) continue;
    const auto rows = connection->rows(
        fmt::format("SELECT CAST(TRY_CAST(url_decode(unnest(string_split($1, '/'))) AS {}) AS VARCHAR)", key.type),
        {texts});
    for (size_t i = 0; i < names.size(); ++i) {
      const auto* text = std::get_if<std::string>(&rows.at(i).at(0));
      if (text == nullptr) {
        fail(fmt::format(
            "it has the partition {}, and the key of the new rows is {}. Cast the column, or give overwrite.",
            printable(names[i]), printable(key.type)));
      }
      spellings[names[i]] = key.name + "=" + partition_text(*text);
    }
  }
  return spellings;
}

/// An old file keeps its name, so a new one that has it takes the next free number.
void PartitionedFolder::make_room_for(const fs::path& file) const {
  if (!fs::exists(staged() / file)) return;
  fs::path free = file;
  for (size_t number = 1; fs::exists(fs::symlink_status(target_ / free)); ++number) {
    free.replace_filename(data_file_name(number, writer_.options));
  }
  fs::rename(staged() / file, staged() / free);
}

void PartitionedFolder::make_folders(const fs::path& folder) const {
  fs::path made;
  for (const fs::path& part : folder) {
    made /= part;
    if (fs::create_directory(staged() / made)) copy_access_rights(target_ / made, staged() / made);
  }
}

void PartitionedFolder::keep(const fs::path& file) const {
  if (stop_.stop_requested()) throw Cancelled();
  make_folders(file.parent_path());
  // A link is refused by some file systems, and for another user's file.
  if (::linkat(AT_FDCWD, (target_ / file).c_str(), AT_FDCWD, (staged() / file).c_str(), 0) != 0) {
    fs::copy(target_ / file, staged() / file, fs::copy_options::copy_symlinks);
  }
}

void PartitionedFolder::sync_staged() const {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(staged())) {
    if (stop_.stop_requested()) throw Cancelled();
    const bool is_new_file = !entry.is_symlink() && entry.is_regular_file() && entry.hard_link_count() == 1;
    if (is_new_file || entry.is_directory()) sync_to_disk(entry.path());
  }
  sync_to_disk(staged());
}

void PartitionedFolder::commit() {
  reporting_failure([&] {
    if (!fs::exists(target_)) return fs::rename(staged(), target_);
    if (!exchange(staged(), target_)) fail(errno_text());
  });
  sync_name(target_);
  staging_.reset();
}

void PartitionedFolder::reporting_failure(const std::function<void()>& action) const {
  try {
    action();
  } catch (const std::system_error& error) {
    fail(error.code().message());
  }
}

void PartitionedFolder::fail(const std::string& reason) const {
  throw SourceError(fmt::format("cannot write {}: {}", name_, reason));
}

}  // namespace dalang
