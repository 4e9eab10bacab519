#include "feeder.h"

#include "producer.h"

namespace dalang::native {
namespace {

/// The work in a part of costly objects.
constexpr double kPartNs = 200'000;
/// A short batch is still cut into about so many parts.
constexpr size_t kPartsInBatch = 16;
constexpr size_t kMostPiecesForEachThread = 1024;

}  // namespace

Feeder::Feeder(const Runtime& runtime, const ElementType& type, Label reader, Pass pass)
    : runtime_(runtime), type_(type), reader_(std::move(reader)), pass_(std::move(pass)), decoded_(runtime.threads()) {}

void Feeder::feed(Producer& source, Consumer& consumer, double row_ns) {
  source_ = &source;
  consumer_ = &consumer;
  most_rows_ = row_ns * kPartRows > kPartNs ? static_cast<size_t>(std::max(kPartNs / row_ns, 1.0)) : kPartRows;
  // Waves start short when somebody waits for the first rows, and may want no more.
  wave_batches_ = consumer.buffers() ? 1 : short_wave(runtime_);
  position_ = 0;
  batches_.clear();
  pieces_.clear();
  bytes_ = 0;
  source.emit([this](Batch batch) {
    add(std::move(batch));
    if (wave_is_full()) flush();
  });
  flush();
}

void Feeder::add(Batch batch) {
  const auto rows = static_cast<size_t>(batch.rows());
  const size_t each = std::min(std::max(rows / kPartsInBatch, kLeastPartRows), most_rows_);
  const bool is_arrow = batch.element_type() == nullptr;
  const Elements all = is_arrow ? Elements{} : batch.objects();
  for (size_t first = 0; first < rows; first += each) {
    const size_t count = std::min(each, rows - first);
    pieces_.push_back(
        {batches_.size(), is_arrow ? Elements{nullptr, count} : type_.slice(all, first, count), first, position_});
    position_ += static_cast<int64_t>(count);
  }
  bytes_ += batch.bytes();
  batches_.push_back(std::move(batch));
}

bool Feeder::wave_is_full() const {
  if (pieces_.size() >= kMostPiecesForEachThread * runtime_.threads()) return true;
  return !source_->is_resident() && (batches_.size() >= wave_batches_ || bytes_ >= runtime_.share());
}

void Feeder::flush() {
  const int64_t rows = pieces_.empty() ? 0 : position_ - pieces_.front().position;
  const bool parallel = static_cast<size_t>(rows) > std::min(kLeastPartRows, most_rows_);
  run_parts(runtime_, *consumer_, pieces_.size(), parallel,
            [this](size_t number, const Part& part, Receiver& out) { push(pieces_[number], part, out); });
  batches_.clear();
  pieces_.clear();
  bytes_ = 0;
  wave_batches_ = std::min(wave_batches_ * 2, short_wave(runtime_));
}

void Feeder::push(const Piece& piece, const Part& part, Receiver& out) {
  const size_t block_rows = block_size(type_.size);
  for (size_t done = 0; done < piece.objects.size; done += block_rows) {
    part.halt->check();
    const size_t count = std::min(block_rows, piece.objects.size - done);
    Elements block;
    if (piece.objects.data != nullptr) {
      block = type_.slice(piece.objects, done, count);
    } else {
      auto& buffer = decoded_.at(part.worker);
      if (!buffer) buffer = type_.make_buffer();
      buffer->clear();
      reader_.decode(*buffer, batches_[piece.batch], piece.first + done, count);
      block = buffer->elements();
    }
    if (pass_) {
      pass_(block, piece.position + static_cast<int64_t>(done), out);
    } else {
      out.push(block);
    }
  }
}

}  // namespace dalang::native
