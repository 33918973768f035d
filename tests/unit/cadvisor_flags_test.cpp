#include "config/cadvisor_flags.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/catch.h"
#include "tests/support/temp_dir.h"

namespace cgmeter {

TEST_CASE("cAdvisor's flags are those of the list that the manual is held to") {
  std::vector<std::string> names = cadvisor_flag_names();
  std::sort(names.begin(), names.end());
  CHECK(names == split_list(read_file(test::fixture("cadvisor-flags.txt")).or_throw(), '\n'));
}

}  // namespace cgmeter
