#include "link.h"

namespace dalang::native {

class Link::Lane final : public Receiver {
 public:
  explicit Lane(const Link& link) : link_(link) {}

  void begin(const Part& part, Receiver& next) {
    // A part that was cut short may have left objects in the transformer.
    if (!transformer_ || outlet_) transformer_ = link_.label_.call(link_.make_);
    outlet_.emplace(link_.label_, next, part);
  }

  void push(const Elements& elements) override {
    outlet_->call([&] { transformer_->push(elements, link_.broadcasts_, *outlet_); });
  }

  void end() {
    outlet_->call([&] { transformer_->end_part(link_.broadcasts_, *outlet_); });
    outlet_.reset();
  }

 private:
  const Link& link_;
  std::unique_ptr<Transformer> transformer_;
  std::optional<Outlet> outlet_;
};

Link::Link(const Runtime& runtime, Label label, Make make)
    : label_(std::move(label)), make_(std::move(make)), lanes_(runtime.threads()) {}

Link::~Link() = default;

Link& Link::to(Consumer& next, Broadcasts broadcasts) {
  next_ = &next;
  broadcasts_ = broadcasts;
  return *this;
}

void Link::clear() { lanes_.clear(); }

Receiver& Link::begin_part(const Part& part) {
  Lane& lane = lanes_.at(part.worker, *this);
  lane.begin(part, next_->begin_part(part));
  return lane;
}

void Link::end_part(const Part& part) {
  lanes_.find(part.worker)->end();
  next_->end_part(part);
}

}  // namespace dalang::native
