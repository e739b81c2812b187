// Opens a file for the caller, so that what it gets is what was decided, whatever it does to the path meanwhile.
#include "supervisor.h"
#include <time.h>

// open(2) ignores other bits, where openat2 refuses them.
#define KNOWN_FLAGS                                                                                                    \
  (O_WRONLY | O_RDWR | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_NONBLOCK | O_SYNC | O_DIRECT | O_DIRECTORY |          \
   O_NOFOLLOW | O_NOATIME | O_TMPFILE)
// The kernel's own code for a call that a signal interrupted, which honours SA_RESTART.
#define ERESTARTSYS 512
// glibc has the field but not its name.
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static bool reads(int flags) { return (flags & (O_WRONLY | O_RDWR)) != O_WRONLY; }
static bool writes(int flags) { return flags & (O_WRONLY | O_RDWR | O_TRUNC); }

// A deleted file has no path to decide, so it reopens only with the access that the caller already has to it.
static bool already_holds(const struct call *call, const struct place *place, int flags) {
  int held = copy_descriptor(call, place->number);
  if (held < 0) return false;
  struct stat theirs, ours;
  int access = fcntl(held, F_GETFL);
  bool same = fstat(held, &theirs) == 0 && fstat(place->pin, &ours) == 0 && same_file(&theirs, &ours);
  close(held);
  return same && !(access & O_PATH) && (reads(access) || !reads(flags)) && (writes(access) || !writes(flags));
}

static bool may_open(struct call *call, const struct place *place, int flags) {
  if (place->pin >= 0) {
    bool never_had_path = place->path[0] != '/' || strncmp(place->path, "/memfd:", 7) == 0;
    return never_had_path || already_holds(call, place, flags);
  }
  // An unnamed file is decided when it is linked into place.
  if ((flags & O_TMPFILE) == O_TMPFILE) return true;
  if (place->type == S_IFDIR) return permitted(call, ENUMERATE, place->path);
  if (reads(flags) && !permitted(call, READ_CONTENT, place->path)) return false;
  return (place->type && !writes(flags)) || permitted(call, WRITE_CONTENT, place->path);
}

// Errors that need no decision, so that a program's search for a file that is not there raises no refusal.
static int obvious_error(const struct place *place, int flags) {
  if (!place->type) return flags & O_CREAT ? 0 : -ENOENT;
  if (flags & O_CREAT && flags & O_EXCL) return -EEXIST;
  if (flags & O_DIRECTORY && place->type != S_IFDIR) return -ENOTDIR;
  return place->type == S_IFLNK ? -ELOOP : 0;
}

int open_file(struct call *call, int dir, uint64_t path, int flags, mode_t mode) {
  PLACE(place);
  call->open_flags = flags;
  bool follows = !(flags & O_NOFOLLOW) && !(flags & O_CREAT && flags & O_EXCL);
  int error = locate(call, dir, path, follows ? FOLLOW : NOFOLLOW, &place);
  if (!error) error = obvious_error(&place, flags);
  if (error) return error;
  if (!may_open(call, &place, flags)) return -EACCES;

  if (strcmp(place.path, "/dev/tty") == 0) {
    int terminal = terminal_of(call);
    if (terminal < 0) return terminal;
    snprintf(place.at, sizeof place.at, "/dev/pts/%d", terminal);
  }
  bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  if ((unnamed || !place.type) && adopt_umask(call) < 0) return -ESRCH;
  flags = place.type == S_IFIFO ? O_PATH : (flags & KNOWN_FLAGS) | O_NOCTTY;
  mode = unnamed || flags & O_CREAT ? mode & 07777 : 0;
  call->opened = place.pin >= 0 ? outcome(open(place.at, flags, mode)) : open_without_links(place.at, flags, mode);
  call->fifo = place.type == S_IFIFO && call->opened >= 0;
  return call->opened;
}

static void interrupt(int signal) { (void)signal; }

// Waits for the FIFO's other end, looking up now and then to see whether the caller was killed or signalled.
int open_fifo(struct call *call, bool (*wanted)(const struct call *)) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
  event.sigev_notify_thread_id = gettid();
  int timer;
  if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) < 0) return -ENOMEM;
  struct timespec period = {.tv_nsec = 50 * 1000 * 1000};
  syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){period, period}, NULL);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);

  char pinned[32];
  snprintf(pinned, sizeof pinned, "/proc/self/fd/%d", call->opened);
  int result;
  do {
    pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
    result = outcome(open(pinned, call->open_flags & (O_WRONLY | O_RDWR | O_APPEND | O_NONBLOCK)));
    pthread_sigmask(SIG_BLOCK, &alarm, NULL);
  } while (result == -EINTR && wanted(call) && !has_signal(call));
  syscall(SYS_timer_delete, timer);
  return result == -EINTR ? -ERESTARTSYS : result;
}
