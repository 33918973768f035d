#include "daemon/top/run.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/log.h"
#include "base/signals.h"
#include "base/text.h"
#include "config/times.h"
#include "daemon/top/screen.h"

namespace cgmeter {
namespace {

TopAnswer poll_source(const TopSource& source, std::set<std::string> ids) {
  TopAnswer answer{.ids = std::move(ids)};
  try {
    answer.live = source.live();
    if (!answer.ids.empty()) answer.processes = source.processes(answer.ids);
  } catch (const std::exception& error) {
    answer.failure = error.what();
  }
  return answer;
}

/// The first reading has no rates, so the second reading is taken after at most a second.
std::chrono::nanoseconds first_delay(const TopRun& run) {
  return std::min<std::chrono::nanoseconds>(run.delay, std::chrono::seconds(1));
}

bool terminal_has_closed() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return ::poll(&input, 1, 0) > 0 && (input.revents & (POLLHUP | POLLERR)) != 0;
}

/// Runs on the main thread, until the user quits.
class TopSession {
 public:
  TopSession(const TopRun& run, const TopSource& source, EventLoop& source_loop, EventLoop& loop)
      : run_(run), source_(source), source_loop_(source_loop), loop_(loop) {}

  void run(VerdictJson first) {
    const SignalWatch signals(loop_, kTerminalSignals, [this](int signal) { on_signal(signal); });
    const FdWatch keys(loop_, STDIN_FILENO, [this] { on_keys(); });
    screen_.update({std::move(first)});
    draw();
    next_poll_.arm(first_delay(run_));
    loop_.run();
  }

 private:
  void draw() { terminal_.show(screen_.lines(terminal_.rows(), terminal_.columns())); }

  void on_signal(int signal) {
    if (signal != SIGWINCH && signal != SIGTSTP) return loop_.stop();
    signal == SIGWINCH ? terminal_.resize() : terminal_.suspend();
    draw();
  }

  void on_keys() {
    if (terminal_has_closed()) return loop_.stop();
    const bool was_open = !screen_.open_ids().empty();
    while (const std::optional<int> key = terminal_.next_key()) {
      if (!screen_.press(*key)) return loop_.stop();
    }
    if (!was_open && !screen_.open_ids().empty() && !is_polling_)
      next_poll_.arm(first_delay(run_) / 2);
    draw();
  }

  void poll() {
    if (run_.iterations && ++polls_ > *run_.iterations) return loop_.stop();
    is_polling_ = true;
    source_loop_.post([this, &source = source_, &loop = loop_, ids = screen_.open_ids()] {
      loop.post([this, answer = poll_source(source, ids)]() mutable {
        is_polling_ = false;
        screen_.update(std::move(answer));
        draw();
        next_poll_.arm(run_.delay);
      });
    });
  }

  const TopRun& run_;
  const TopSource& source_;
  EventLoop& source_loop_;
  EventLoop& loop_;
  Terminal terminal_;
  TopScreen screen_{run_.choice, run_.notice};
  Timer next_poll_{loop_, [this] { poll(); }};
  bool is_polling_ = false;
  size_t polls_ = 0;
};

}  // namespace

void print_top(const TopRun& run, const TopSource& source, EventLoop& source_loop) {
  source.live();
  Timer pause(source_loop, [&] { source_loop.stop(); });
  for (size_t done = 0; done < run.iterations.value_or(SIZE_MAX); ++done) {
    pause.arm(run.delay);
    source_loop.run();
    const VerdictJson live = source.live();
    const std::vector<TopRow> rows = top_rows(live, run.choice);
    const TopLayout layout(rows, std::nullopt);
    fmt::print("{}{} {}\n{}\n", done > 0 ? "\n" : "",
               format_local_time(std::chrono::system_clock::now(), "%T"), summary_of(live, rows),
               layout.heading());
    for (const TopRow& row : rows) {
      const std::string line = layout.figures(row) + layout.cause(row);
      fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
    }
    if (std::fflush(stdout) != 0) throw Failure(system_error(errno, "can't write the output"));
  }
}

void show_top(const TopRun& run, const TopSource& source, EventLoop& source_loop) {
  VerdictJson first = source.live();
  log::silence();
  block_signals(kTerminalSignals);
  EventLoop loop;
  const LoopThread source_thread(source_loop);
  TopSession(run, source, source_loop, loop).run(std::move(first));
  // Exit without joining the source's thread, which may be blocked on a server that doesn't answer.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace cgmeter
