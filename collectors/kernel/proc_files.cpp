#include "collectors/kernel/proc_files.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/files.h"

namespace cgmeter {
namespace {

constexpr size_t kMaxKeptBufferBytes = size_t{256} << 10;
constexpr size_t kShortReadBytes = 8192;

}  // namespace

ProcFiles::ProcFiles(std::string directory, Faults& faults)
    : directory_(std::move(directory)),
      faults_(faults),
      root_(open_at(AT_FDCWD, directory_.c_str(), O_DIRECTORY)),
      buffer_(kShortReadBytes) {
  if (!root_ && is_shortage(errno)) throw Failure(system_error(errno, directory_));
  real_ = is_procfs(directory_);
}

bool is_procfs(const std::string& directory) {
  struct statfs filesystem {};
  if (::statfs(directory.c_str(), &filesystem) == 0) return filesystem.f_type == PROC_SUPER_MAGIC;
  if (is_shortage(errno)) throw Failure(system_error(errno, directory));
  return false;
}

const char* ProcFiles::of_process(int pid, std::string_view file) {
  return path_.assign(std::to_string(pid)).append("/").append(file).c_str();
}

const char* ProcFiles::of_thread(int tid, std::string_view file) {
  if (!real_) return of_process(tid, file);
  const std::string name = std::to_string(tid);
  return path_.assign(name).append("/task/").append(name).append("/").append(file).c_str();
}

ProcFiles::Text ProcFiles::read(const char* path) {
  if (!root_) return std::nullopt;
  if (text_.capacity() > kMaxKeptBufferBytes) std::string().swap(text_);
  const int error = read_at(root_.get(), path, text_, kMaxProcFileBytes);
  return error == 0 ? Text(text_) : absent_or_failed(path, error);
}

ProcFiles::Text ProcFiles::read_short(const char* path) {
  if (!root_) return std::nullopt;
  const Fd file = open_at(root_.get(), path);
  const ssize_t got =
      file ? retry_interrupted([&] { return ::read(file.get(), buffer_.data(), buffer_.size()); })
           : -1;
  if (got == static_cast<ssize_t>(buffer_.size())) return read(path);
  if (got >= 0) return std::string_view(buffer_.data(), static_cast<size_t>(got));
  return absent_or_failed(path, errno);
}

const HostMemory& ProcFiles::memory(uint64_t scrape_number) {
  if (std::exchange(memory_scrape_, scrape_number) != scrape_number) {
    memory_ = parsed("meminfo", parse_meminfo).value_or(HostMemory{});
  }
  return memory_;
}

ProcFiles::Text ProcFiles::absent_or_failed(const char* path, int error) {
  // These errors mean that the file is absent. ENXIO and EINVAL come from the net directory of an
  // exiting process, and EOPNOTSUPP from the pressure files when PSI is disabled.
  for (const int expected : {ENOENT, ESRCH, EACCES, EPERM, ENXIO, EINVAL, EOPNOTSUPP}) {
    if (error == expected) return std::nullopt;
  }
  return faults_.report(Fault::proc_read,
                        system_error(error, "can't read " + join_path(directory_, path)));
}

Error ProcFiles::report_garbled(const char* path) {
  return faults_.report(Fault::proc_parse,
                        {0, join_path(directory_, path) + " is empty or garbled"});
}

}  // namespace cgmeter
