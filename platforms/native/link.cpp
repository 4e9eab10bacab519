#include "link.h"

namespace dalang::native {

class Link::Lane final : public Receiver {
 public:
  Lane(const Link& link, Gauge& gauge) : link_(link), gauge_(gauge) {}

  void begin(const Part& part, Receiver& next) {
    // A part that was cut short may have left objects in the transformer.
    if (!transformer_ || outlet_) transformer_ = link_.label_.call(link_.make_);
    outlet_.emplace(link_.label_, next, part, &gauge_);
  }

  void push(const Elements& elements) override {
    gauge_.take(elements.size, true,
                [&] { outlet_->call([&] { transformer_->push(elements, link_.broadcasts_, *outlet_); }); });
  }

  void end() {
    gauge_.end([&] { outlet_->call([&] { transformer_->end_part(link_.broadcasts_, *outlet_); }); });
    outlet_.reset();
  }

 private:
  const Link& link_;
  Gauge& gauge_;
  std::unique_ptr<Transformer> transformer_;
  std::optional<Outlet> outlet_;
};

Link::Link(const Runtime& runtime, Label label, Meter& meter, Make make)
    : label_(std::move(label)), meter_(meter), make_(std::move(make)), lanes_(runtime.threads()) {}

Link::~Link() = default;

Link& Link::to(Consumer& next, Broadcasts broadcasts) {
  next_ = &next;
  broadcasts_ = broadcasts;
  return *this;
}

void Link::clear() { lanes_.clear(); }

Receiver& Link::begin_part(const Part& part) {
  Lane& lane = lanes_.at(part.worker, *this, meter_.on(part.worker));
  lane.begin(part, next_->begin_part(part));
  return lane;
}

void Link::end_part(const Part& part) {
  lanes_.find(part.worker)->end();
  next_->end_part(part);
}

}  // namespace dalang::native
