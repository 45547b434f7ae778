#pragma once

#include "base/output_file.h"
