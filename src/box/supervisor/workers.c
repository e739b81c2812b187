// The threads that serve trapped calls, and the lock that keeps their decisions free of races.
#include "supervisor.h"
#include <linux/seccomp.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/ioctl.h>

// Linux 6.6 added these.
#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1
#endif

enum { WORKERS = 2, STACK_SIZE = 1024 * 1024 };

static int listener;
static sem_t listening;

// Only workers can add, remove or rename a link or a folder, and they hold this alone to do so. A path therefore
// means the same from its resolution, through its decision, to the operation on it.
static pthread_rwlock_t tree = PTHREAD_RWLOCK_INITIALIZER;
// Without it, a stream of readers could keep a writer waiting for ever.
static pthread_mutex_t turnstile = PTHREAD_MUTEX_INITIALIZER;

void lock_tree(enum hold hold) {
  if (hold == UNLOCKED) return;
  pthread_mutex_lock(&turnstile);
  if (hold == SHARED) pthread_rwlock_rdlock(&tree);
  else pthread_rwlock_wrlock(&tree);
  pthread_mutex_unlock(&turnstile);
}

void unlock_tree(enum hold hold) {
  if (hold != UNLOCKED) pthread_rwlock_unlock(&tree);
}

bool start_thread(void *(*run)(void *), void *argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, STACK_SIZE);
  pthread_t thread;
  // A new thread changes the tree too: its number in /proc becomes one that no caller may reach.
  lock_tree(EXCLUSIVE);
  int error = pthread_create(&thread, &attributes, run, argument);
  unlock_tree(EXCLUSIVE);
  pthread_attr_destroy(&attributes);
  errno = error;
  return !error;
}

static int control(unsigned long request, const void *argument) {
  return outcome(syscall(SYS_ioctl, listener, request, argument));
}

static bool is_waiting(const struct call *call) { return control(SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) == 0; }

static void respond(const struct call *call, int result) {
  struct seccomp_notif_resp response = {.id = call->id};
  if (result == PROCEED) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  else if (result < 0) response.error = result;
  else response.val = result;
  control(SECCOMP_IOCTL_NOTIF_SEND, &response);
}

static void hand_over(const struct call *call) {
  // Our copy would keep a written program busy, a lock held or a FIFO connected, so only a plain reader resumes
  // before it is closed.
  bool at_once = !call->fifo && (call->open_flags & (O_WRONLY | O_RDWR | O_CREAT)) == 0;
  struct seccomp_notif_addfd addition = {
      .id = call->id,
      .flags = at_once ? SECCOMP_ADDFD_FLAG_SEND : 0,
      .srcfd = (uint32_t)call->opened,
      .newfd_flags = call->open_flags & O_CLOEXEC,
  };
  int result = control(SECCOMP_IOCTL_NOTIF_ADDFD, &addition);
  close(call->opened);
  if (result < 0 || !at_once) respond(call, result);
}

// Skipped if the stream is full: the command's result carries the denial anyway.
static void write_denial(const struct call *call) {
  struct pollfd stream = {.fd = copy_descriptor(call, STDERR_FILENO), .events = POLLOUT};
  if (stream.fd < 0) return;
  if (poll(&stream, 1, 0) > 0) dprintf(stream.fd, "%s\n", call->denial);
  close(stream.fd);
}

static void *work(void *unused) {
  // Gives this thread a umask and a working directory of its own.
  if (unshare(CLONE_FS) < 0) die("start a worker");
  while (sem_wait(&listening) < 0) continue;
  sem_post(&listening);

  struct call call;
  for (bool replaced = false; !replaced;) {
    struct seccomp_notif trapped = {0};
    int result = control(SECCOMP_IOCTL_NOTIF_RECV, &trapped);
    if (result == -ENOENT || result == -EINTR) continue;
    if (result < 0) die("receive a call");
    call.id = trapped.id;
    call.thread = (pid_t)trapped.pid;
    call.opened = -1;
    call.fifo = false;
    call.denial[0] = 0;
    uint64_t arguments[COUNT(trapped.data.args)];
    memcpy(arguments, trapped.data.args, sizeof arguments);

    result = get_tag(call.thread, &call.tag);
    if (result == 0) result = handle(&call, trapped.data.nr, arguments);
    if (call.fifo) {
      // The other end of the FIFO needs a worker too, so another takes this one's place.
      replaced = start_thread(work, NULL);
      result = replaced ? open_fifo(&call, is_waiting) : -ENOMEM;
      close(call.opened);
      call.opened = result;
    }
    if (call.denial[0]) write_denial(&call);
    if (call.opened >= 0) hand_over(&call);
    else respond(&call, result);
  }
  return unused;
}

void start_workers(void) {
  // Threads that exist before the filter, and those that they start, stay free of it.
  sem_init(&listening, 0, 0);
  for (int i = 0; i < WORKERS; i++)
    if (!start_thread(work, NULL)) die("start a worker");
  listener = install_filter();
  // Runs a worker on the core that its caller has just left. Older kernels refuse, and are only slower.
  syscall(SYS_ioctl, listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
  sem_post(&listening);
}
