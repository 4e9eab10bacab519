#include "context/delivery.h"

#include <fmt/format.h>

#include "context/table_target.h"
#include "dalang/text.h"
#include "output/write_result.h"
#include "program/cache.h"

namespace dalang {
namespace {

std::shared_ptr<const HeldRows> hold(const ResultStream& result, const Storage& storage) {
  auto rows = std::make_shared<HeldRows>(result.fields, storage);
  while (auto batch = result.reader.next()) rows->add(*batch);
  return rows;
}

class ToOutput : public Delivery {
 public:
  ToOutput(const Output& output, OutputTools tools, const std::stop_token& stop)
      : format_(output.format), tools_(std::move(tools)), destination_(output, stop) {}

  void receive(const ResultStream& result) override {
    while_wanted([&] {
      write_result(result, format_, tools_, destination_);
      destination_.flush();
    });
  }
  bool restart() override { return destination_.restart(); }
  bool hands_rows_on() const override { return destination_.staging_file() == nullptr; }
  void commit() override {
    while_wanted([&] { destination_.commit(); });
  }

 private:
  void while_wanted(const std::function<void()>& write) {
    try {
      if (wanted_) write();
    } catch (const PipeClosed&) {
      wanted_ = false;  // The reader has all that it wants.
    }
  }

  Format format_;
  OutputTools tools_;
  Destination destination_;
  bool wanted_ = true;
};

/// Holds the rows until the job's reads have ended, so that a job can write to a table that it reads.
class ToTable : public Delivery {
 public:
  ToTable(TableTarget target, Storage storage, std::stop_token stop)
      : target_(std::move(target)), storage_(std::move(storage)), stop_(std::move(stop)) {}

  void prepare(const JobSessions& sessions, const std::vector<Field>& fields) override {
    sessions_ = &sessions;
    if (!fields.empty()) writer_ = open_table_writer(target_, fields, sessions.catalogs());
  }
  void receive(const ResultStream& result) override {
    if (!writer_) writer_ = open_table_writer(target_, result.fields, sessions_->catalogs());
    rows_ = hold(result, storage_);
  }
  bool restart() override {
    writer_.reset();
    rows_.reset();
    return true;
  }
  void finish() override { writer_->write(*rows_->reader(stop_)); }
  void commit() override { writer_->commit(); }

 private:
  TableTarget target_;
  Storage storage_;
  std::stop_token stop_;
  const JobSessions* sessions_ = nullptr;
  std::unique_ptr<TableWriter> writer_;
  std::shared_ptr<const HeldRows> rows_;
};

class ToReceiver : public Delivery {
 public:
  explicit ToReceiver(std::unique_ptr<ResultReceiver> receiver) : receiver_(std::move(receiver)) {}

  void receive(const ResultStream& result) override { receiver_->receive(result.fields, result.reader); }
  bool restart() override { return receiver_->restart(); }
  bool hands_rows_on() const override { return true; }
  void commit() override { receiver_->commit(); }

 private:
  std::unique_ptr<ResultReceiver> receiver_;
};

class ToCache : public Delivery {
 public:
  ToCache(std::shared_ptr<Cache> cache, Storage storage) : cache_(std::move(cache)), storage_(std::move(storage)) {}

  void receive(const ResultStream& result) override { contents_ = {result.fields, hold(result, storage_)}; }
  bool restart() override { return true; }
  void commit() override { cache_->fill(std::move(contents_)); }

 private:
  std::shared_ptr<Cache> cache_;
  Storage storage_;
  Cache::Contents contents_;
};

class ToNowhere : public Delivery {
 public:
  void receive(const ResultStream& result) override {
    while (result.reader.next()) {
    }
  }
  bool restart() override { return true; }
  void commit() override {}
};

/// Equal for two sinks that would overwrite or garble each other. Empty if the sink has a place to itself.
std::string place_of(const Sink& sink) {
  if (const auto* table = std::get_if<TableTarget>(&sink.target)) return "the table " + table->name;
  const auto* output = std::get_if<Output>(&sink.target);
  if (output == nullptr || output->path == "/dev/null") return "";
  if (output->path.empty() || output->path == "/dev/stdout") return "standard output";
  std::error_code error;
  const auto path = std::filesystem::weakly_canonical(std::filesystem::absolute(output->path, error), error);
  return (error ? output->path : path).string();
}

}  // namespace

void receive_when_complete(Delivery& delivery, const ResultStream& result, const Storage& storage,
                           const std::stop_token& stop) {
  const auto rows = hold(result, storage);
  delivery.receive({result.fields, *rows->reader(stop), result.ordered, static_cast<double>(rows->rows())});
}

std::unique_ptr<Delivery> make_delivery(const Sink& sink, const OutputTools& tools, const Storage& storage,
                                        const std::stop_token& stop) {
  if (const auto* output = std::get_if<Output>(&sink.target)) return std::make_unique<ToOutput>(*output, tools, stop);
  if (const auto* table = std::get_if<TableTarget>(&sink.target))
    return std::make_unique<ToTable>(*table, storage, stop);
  return std::make_unique<ToReceiver>(std::get<Sink::MakeReceiver>(sink.target)());
}

std::unique_ptr<Delivery> make_null_delivery() { return std::make_unique<ToNowhere>(); }

std::unique_ptr<Delivery> make_cache_delivery(std::shared_ptr<Cache> cache, const Storage& storage) {
  return std::make_unique<ToCache>(std::move(cache), storage);
}

void check_sinks(const std::vector<Sink>& sinks, const ContextState& context) {
  if (sinks.empty()) throw UsageError("a job needs a sink");
  std::set<std::string> places;
  for (const auto& sink : sinks) {
    if (sink.rows.context.get() != &context) throw UsageError("a job's sinks must come from the job's context");
    const std::string place = place_of(sink);
    if (!place.empty() && !places.insert(place).second) {
      throw UsageError(fmt::format("two sinks of the job write to {}", printable(place)));
    }
  }
}

}  // namespace dalang
