#include "config/user_file.h"

#include <fcntl.h>

#include "base/files.h"

namespace cgmeter {

std::string read_user_file(const std::string& path) {
  std::string text;
  const Fd file = open_at(AT_FDCWD, path.c_str());
  if (file) ::fcntl(file.get(), F_SETFL, 0);  // wait for the writer of a pipe, as in <(command)
  const int error = file ? read_all(file.get(), text, kMaxUserFileBytes) : errno;
  if (error == EFBIG) throw BadInput(path + ": the file is larger than the limit of 1 MiB");
  if (error != 0) throw BadInput(system_error(error, path).message);
  if (text.find('\0') != std::string::npos) {
    throw BadInput(path + ": the file is UTF-16 or binary", "save it as UTF-8");
  }
  return text;
}

}  // namespace cgmeter
