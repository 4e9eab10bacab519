#include "worker/served_chain.h"

#include <fmt/format.h>

#include <algorithm>

namespace dalang::worker {
namespace {

/// Objects that must be encoded wait until they make a batch of about this size.
constexpr size_t kBatchBytes = size_t{1} << 20;

}  // namespace

ServedFault current_fault(std::optional<size_t> function) {
  try {
    throw;
  } catch (const ServedFault& fault) {
    return fault;
  } catch (const DataError& error) {
    return {"data", error.what(), function};
  } catch (const Error& error) {
    return {"usage", error.what(), function};
  } catch (const std::exception& error) {
    return {"function", error.what(), function};
  } catch (...) {
    return {"function", "an exception that is not a std::exception", function};
  }
}

template <class Work>
void ServedChain::within(Place* place, bool is_users, const Work& work) {
  Place* const outer = running_;
  switch_to(place);
  try {
    if (!fault_) work();
  } catch (...) {
    if (!fault_) {
      fault_ = current_fault(place != nullptr ? std::optional(place->index) : std::nullopt);
      if (is_users) fault_->kind = "function";
    }
  }
  switch_to(outer);
  if (fault_) throw ServedFault(*fault_);
}

void ServedChain::switch_to(Place* place) {
  if (place == running_) return;
  const auto now = Clock::now();
  if (running_ != nullptr) running_->figures.ns += std::chrono::duration<double, std::nano>(now - since_).count();
  running_ = place;
  since_ = now;
}

ServedChain::Place::Place(ServedChain& chain, std::unique_ptr<ServedFunction> function, size_t broadcasts)
    : chain(chain), index(chain.places_.size()), function(std::move(function)), has_broadcast(broadcasts) {
  if (const ElementType* type = this->function->gives()) waiting = type->make_buffer();
}

void ServedChain::Place::run(const std::function<void()>& code) { chain.within(this, true, code); }

void ServedChain::Place::take(const Batch& rows) {
  figures.rows_in += rows.rows();
  chain.within(this, false, [&] { function->call(rows, *this); });
}

void ServedChain::Place::push(const Elements& objects) {
  figures.rows_out += static_cast<int64_t>(objects.size);
  if (passes_objects) {
    next->figures.rows_in += static_cast<int64_t>(objects.size);
    return chain.within(next, false, [&] { next->function->push(objects, *next); });
  }
  chain.within(this, false, [&] {
    const ElementType& type = waiting->type();
    // Views cannot wait: what they point into may be gone when this returns.
    if (type.borrows) return pass_on(type.encode(objects, true));
    waiting_bytes += type.bytes(objects);
    waiting->append(objects);
    if (waiting_bytes >= kBatchBytes) drain();
  });
}

void ServedChain::Place::drain() {
  if (waiting_bytes == 0) return;
  Batch rows = waiting->type().encode(waiting->elements(), true);
  waiting->clear();
  waiting_bytes = 0;
  pass_on(std::move(rows));
}

void ServedChain::Place::give(Batch rows) {
  figures.rows_out += rows.rows();
  pass_on(std::move(rows));
}

void ServedChain::Place::pass_on(Batch rows) {
  if (rows.rows() == 0) return;
  if (next != nullptr) return next->take(rows);
  chain.within(nullptr, false, [&] { (*chain.give_)(std::move(rows)); });
}

void ServedChain::add(std::unique_ptr<ServedFunction> function, size_t broadcasts) {
  auto place = std::make_unique<Place>(*this, std::move(function), broadcasts);
  if (!places_.empty()) {
    Place& last = *places_.back();
    const ElementType* given = last.function->gives();
    const ElementType* taken = place->function->takes();
    last.next = place.get();
    last.passes_objects = given != nullptr && taken != nullptr && *given == *taken;
  }
  places_.push_back(std::move(place));
}

void ServedChain::broadcast(size_t function, size_t position, IpcRows rows) {
  if (function >= places_.size() || position >= places_[function]->has_broadcast.size()) {
    throw ServedFault{"usage", fmt::format("the chain has no broadcast {} of function {}", position, function), {}};
  }
  Place& place = *places_[function];
  within(&place, false, [&] { place.function->broadcast(position, std::move(rows)); });
  place.has_broadcast[position] = true;
}

void ServedChain::begin(const Chain::Give& give) {
  give_ = &give;
  for (const auto& place : places_) place->figures = {};
}

std::vector<FunctionFigures> ServedChain::end(bool flushes) {
  std::vector<FunctionFigures> figures;
  for (const auto& place : places_) {
    within(place.get(), false, [&] {
      place->function->end_call(*place);
      if (flushes) place->function->flush(*place);
      place->drain();
    });
    figures.push_back(place->figures);
  }
  return figures;
}

std::vector<FunctionFigures> ServedChain::call(const std::vector<Batch>& rows, const Chain::Give& give) {
  for (const auto& place : places_) {
    if (std::ranges::count(place->has_broadcast, false) == 0) continue;
    throw ServedFault{"usage", "it was called before it had all its broadcasts", place->index};
  }
  begin(give);
  for (const Batch& batch : rows) places_.front()->take(batch);
  return end(false);
}

std::vector<FunctionFigures> ServedChain::flush(const Chain::Give& give) {
  begin(give);
  return end(true);
}

}  // namespace dalang::worker
