// All that a program needs: contexts, tables, datasets and jobs. Plugins also include dalang/platform/plugin.h.
#pragma once

#include "dalang/context.h"
#include "dalang/dataflow/scalar_function.h"
#include "dalang/dataset.h"
#include "dalang/graph.h"
#include "dalang/table.h"
