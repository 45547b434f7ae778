#pragma once

#include "base/paths.h"
#include "options.h"
