/* The suite's results on stdout. docs/benchmarks.md describes the JSON, which is a stored format. */
#pragma once

#include "cli/bench/suite.h"

void report_json(const suite *job);
void report_text(const suite *job);
