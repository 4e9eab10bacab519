// The channels of all platforms, the conversions between them, and the cheapest ways through.
#pragma once

#include <vector>

#include "dalang/platform/channel.h"

namespace dalang {

struct Receiver {
  Channel channel;
  bool repeated = false;  ///< It is read more than once, so what feeds it must be reusable.
  double reads = 1;       ///< How often the conversion that feeds it is paid.
};

struct ConversionTree {
  double ms = 0;
  std::vector<const Conversion*> conversions;

  bool passes(const Channel& channel) const;
  /// The channel from which `receiver` is fed.
  const Channel& before(const Channel& receiver) const;
};

class ConversionGraph {
 public:
  /// The conversions between this process's own channels.
  static std::vector<Conversion> local_conversions();
  explicit ConversionGraph(std::vector<Conversion> conversions);

  /// The cheapest tree that takes the data from one channel to all receivers, if there is one. It branches only
  /// at reusable channels. Its time is exponential in the number of receivers, which are platforms, so few.
  std::optional<ConversionTree> minimum_tree(const Channel& from, const std::vector<Receiver>& receivers,
                                             const Shipment& shipment, bool keep_order) const;

 private:
  size_t index_of(const Channel& channel) const;

  std::vector<Conversion> conversions_;
  std::vector<Channel> channels_;
  std::vector<std::pair<size_t, size_t>> ends_;  ///< Of each conversion, in `channels_`.
};

}  // namespace dalang
