#include "merge.h"

#include <numeric>
#include <ranges>

namespace dalang::native {
namespace {

/// The objects of each run that belong in one part of the output.
using Slices = std::vector<SortedRun::Slice>;

class Merger {
 public:
  Merger(const Runtime& runtime, const Label& label, const ElementType& type, const Arrange& body)
      : runtime_(runtime), label_(label), type_(type), body_(body) {}

  void run(std::span<SortedRun> runs, Consumer& consumer) const {
    std::vector<Slices> wave;
    while (true) {
      wave.clear();
      while (wave.size() < short_wave(runtime_)) {
        for (SortedRun& run : runs) run.load();
        Slices slices = label_.call([&] { return cut(runs); });
        if (slices.empty()) break;
        wave.push_back(std::move(slices));
      }
      if (wave.empty()) return;
      run_parts(runtime_, consumer, wave.size(), true,
                [&](size_t number, const Part& part, Receiver& out) { merge(wave[number], part, out); });
    }
  }

 private:
  const void* last_of(const SortedRun& run) const {
    const Elements objects = run.window();
    return objects.size > 0 ? address_of(type_, objects, objects.size - 1) : nullptr;
  }

  /// Takes all up to the window's end that comes first, since nothing outside the windows can precede it.
  Slices cut(std::span<SortedRun> runs) const {
    const void* bound = nullptr;
    size_t bounding = 0;
    for (size_t i = 0; i < runs.size(); ++i) {
      const void* last = last_of(runs[i]);
      if (last == nullptr || (bound != nullptr && !body_.less(last, bound))) continue;
      bound = last;
      bounding = i;
    }
    Slices slices;
    for (size_t i = 0; i < runs.size() && bound != nullptr; ++i) {
      const Elements objects = runs[i].window();
      const auto precedes = [&](size_t position) {
        const void* object = address_of(type_, objects, position);
        return i < bounding ? !body_.less(bound, object) : body_.less(object, bound);
      };
      const auto positions = std::views::iota(size_t{0}, objects.size);
      const size_t count =
          i == bounding ? objects.size
                        : static_cast<size_t>(std::ranges::partition_point(positions, precedes) - positions.begin());
      if (count > 0) slices.push_back(runs[i].advance(count));
    }
    return slices;
  }

  void merge(const Slices& slices, const Part& part, Receiver& out) const {
    const auto push = [&](const Elements& block) {
      part.halt->check();
      out.push(block);
    };
    if (slices.size() == 1) return for_each_slice(type_, slices[0].objects, block_size(type_.size), push);

    const auto all = type_.make_buffer();
    std::vector<size_t> starts{0};
    for (const auto& slice : slices) starts.push_back(starts.back() + slice.objects.size);
    all->reserve(starts.back());
    for (const auto& slice : slices) all->append(slice.objects);
    const Elements objects = all->elements();
    const std::vector<uint32_t> order = label_.call([&] { return merged_order(objects, starts); });

    const auto block = type_.make_buffer();
    const size_t rows = block_size(type_.size);
    for (size_t first = 0; first < order.size(); first += rows) {
      block->clear();
      block->gather(objects, std::span(order).subspan(first, std::min(rows, order.size() - first)));
      push(block->elements());
    }
  }

  std::vector<uint32_t> merged_order(const Elements& objects, const std::vector<size_t>& starts) const {
    const auto less = [&](uint32_t a, uint32_t b) {
      return body_.less(address_of(type_, objects, a), address_of(type_, objects, b));
    };
    std::vector<uint32_t> order(objects.size);
    std::vector<uint32_t> merged(objects.size);
    std::iota(order.begin(), order.end(), 0);
    const size_t slices = starts.size() - 1;
    const auto at = [&](size_t slice) { return order.data() + starts[std::min(slice, slices)]; };
    for (size_t width = 1; width < slices; width *= 2) {
      for (size_t i = 0; i < slices; i += 2 * width) {
        std::merge(at(i), at(i + width), at(i + width), at(i + 2 * width), merged.data() + starts[i], less);
      }
      order.swap(merged);
    }
    return order;
  }

  const Runtime& runtime_;
  const Label& label_;
  const ElementType& type_;
  const Arrange& body_;
};

}  // namespace

SortedRun::SortedRun(const Runtime& runtime, Batch objects)
    : type_(objects.element_type()), memory_(runtime.budget().reserve(objects.bytes())) {
  rest_.objects = objects.objects();
  rest_.owner = std::move(objects);
}

void SortedRun::add(const Runtime& runtime, const Elements& objects) {
  const size_t window_bytes = runtime.share() / kMostMergedRuns;
  const size_t rows = objects.size * window_bytes / std::max<size_t>(type_->bytes(objects), 1);
  for_each_slice(*type_, objects, std::clamp<size_t>(rows, 1, kPartRows), [&](const Elements& slice) {
    runtime.check_stop();
    spilled_.push_back(store_->spill(Batch(*type_, slice, nullptr)));
  });
}

void SortedRun::load() {
  if (rest_.objects.size > 0 || next_ == spilled_.size()) return;
  rest_.owner = take(*store_, spilled_[next_++]);
  rest_.objects = rest_.owner->objects();
}

SortedRun::Slice SortedRun::advance(size_t count) {
  Slice taken{type_->slice(rest_.objects, 0, count), rest_.owner};
  rest_.objects = type_->slice(rest_.objects, count, rest_.objects.size - count);
  if (rest_.objects.size == 0) {
    rest_.owner.reset();
    memory_.reset();
  }
  return taken;
}

void merge_runs(const Runtime& runtime, const Label& label, const ElementType& type, const Arrange& body,
                std::span<SortedRun> runs, Consumer& consumer) {
  Merger(runtime, label, type, body).run(runs, consumer);
}

}  // namespace dalang::native
