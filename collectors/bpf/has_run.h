// For run_on_cpu() and the programs that it runs. Valid C and C++.
#pragma once

#define PROGRAM_HAS_RUN 0x80000000U  // NOLINT(cppcoreguidelines-macro-usage)
