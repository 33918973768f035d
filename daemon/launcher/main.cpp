// The `cgmeter` at the top of the release archive. An ELF executable can name its dynamic loader
// only by an absolute path, so this statically linked launcher finds the archive's loader and execs
// it to run libexec/cgmeter. The process ID and the environment stay the same.
#include <sys/auxv.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

constexpr int kCannotRun = 127;

int fail(const std::string& what) {
  std::perror(("cgmeter: can't run " + what).c_str());
  std::fputs("Keep this file in its folder, beside lib and libexec. A symbolic link to it works.\n",
             stderr);
  return kCannotRun;
}

}  // namespace

int main(int argc, char** argv) {
  // Unlike /proc/self/exe, AT_EXECFN needs no procfs.
  // NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval returns pointers as integers
  const char* invoked = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  char resolved[PATH_MAX];
  if (::realpath(invoked, resolved) == nullptr) return fail(invoked);
  std::string folder = resolved;
  folder.erase(folder.rfind('/'));

  // lib/cgmeter is a link to the dynamic loader. The kernel names the process after the link.
  const std::string loader = folder + "/lib/cgmeter";
  const std::string program = folder + "/libexec/cgmeter";
  // argv[0] is passed on because the default listen address differs under the name "cadvisor".
  const char* name = argc > 0 ? argv[0] : "cgmeter";
  // The library path uses $ORIGIN and not `folder`, which the loader would split at any colon.
  std::vector<const char*> arguments{name, "--library-path", "$ORIGIN/../lib", "--argv0",
                                     name, program.c_str()};
  if (argc > 1) arguments.insert(arguments.end(), argv + 1, argv + argc);
  arguments.push_back(nullptr);
  ::execv(loader.c_str(), const_cast<char* const*>(arguments.data()));
  return fail(loader);
}
