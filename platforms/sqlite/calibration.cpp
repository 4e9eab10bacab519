#include "calibration.h"

namespace dalang::sqlite {

Calibration calibrate(const JobEnvironment&, std::chrono::milliseconds) { return {}; }

}
