// Which system calls are trapped or turned off, and which handler serves each.
#include "supervisor.h"
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif
// mseal. Later calls include new ways to change files, so all of them are off.
#define LAST_REVIEWED_CALL 462

#define HERE AT_FDCWD
#define LINK AT_SYMLINK_NOFOLLOW

// X(name, how it holds the tree, handler), where `a` holds the call's arguments.
#define TRAPS(X)                                                                                                       \
  X(openat, SHARED, open_file(call, a[0], a[1], a[2], a[3]))                                                           \
  X(mkdirat, EXCLUSIVE, make_directory(call, a[0], a[1], a[2]))                                                        \
  X(mknodat, EXCLUSIVE, make_node(call, a[0], a[1], a[2]))                                                             \
  X(symlinkat, EXCLUSIVE, make_symlink(call, a[0], a[1], a[2]))                                                        \
  X(linkat, EXCLUSIVE, make_link(call, a[0], a[1], a[2], a[3], a[4]))                                                  \
  X(bind, EXCLUSIVE, bind_socket(call, a[0], a[1], a[2]))                                                              \
  X(unlinkat, EXCLUSIVE, remove_entry(call, a[0], a[1], a[2]))                                                         \
  X(renameat, EXCLUSIVE, rename_entry(call, a[0], a[1], a[2], a[3], 0))                                                \
  X(renameat2, EXCLUSIVE, rename_entry(call, a[0], a[1], a[2], a[3], a[4]))                                            \
  X(truncate, SHARED, truncate_file(call, a[0], a[1]))                                                                 \
  X(fchmod, SHARED, change_mode(call, a[0], NO_PATH, a[1], 0))                                                         \
  X(fchmodat, SHARED, change_mode(call, a[0], a[1], a[2], 0))                                                          \
  X(fchmodat2, SHARED, change_mode(call, a[0], a[1], a[2], a[3]))                                                      \
  X(fchown, SHARED, change_owner(call, a[0], NO_PATH, a[1], a[2], 0))                                                  \
  X(fchownat, SHARED, change_owner(call, a[0], a[1], a[2], a[3], a[4]))                                                \
  X(utimensat, SHARED, change_times(call, a[0], a[1] ? a[1] : NO_PATH, a[2], NANOSECONDS, a[3]))                       \
  X(setxattr, SHARED, set_attribute(call, HERE, a[0], 0, a + 1))                                                       \
  X(lsetxattr, SHARED, set_attribute(call, HERE, a[0], LINK, a + 1))                                                   \
  X(fsetxattr, SHARED, set_attribute(call, a[0], NO_PATH, 0, a + 1))                                                   \
  X(removexattr, SHARED, remove_attribute(call, HERE, a[0], 0, a[1]))                                                  \
  X(lremovexattr, SHARED, remove_attribute(call, HERE, a[0], LINK, a[1]))                                              \
  X(fremovexattr, SHARED, remove_attribute(call, a[0], NO_PATH, 0, a[1]))                                              \
  X(execve, UNLOCKED, start_program(call, HERE, a[0], a[1], 0))                                                        \
  X(execveat, UNLOCKED, start_program(call, a[0], a[1], a[2], a[4]))                                                   \
  OLDER_TRAPS(X)

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#define OLDER_TRAPS(X)                                                                                                 \
  X(open, SHARED, open_file(call, HERE, a[0], a[1], a[2]))                                                             \
  X(creat, SHARED, open_file(call, HERE, a[0], O_CREAT | O_WRONLY | O_TRUNC, a[1]))                                    \
  X(mkdir, EXCLUSIVE, make_directory(call, HERE, a[0], a[1]))                                                          \
  X(mknod, EXCLUSIVE, make_node(call, HERE, a[0], a[1]))                                                               \
  X(symlink, EXCLUSIVE, make_symlink(call, a[0], HERE, a[1]))                                                          \
  X(link, EXCLUSIVE, make_link(call, HERE, a[0], HERE, a[1], 0))                                                       \
  X(unlink, EXCLUSIVE, remove_entry(call, HERE, a[0], 0))                                                              \
  X(rmdir, EXCLUSIVE, remove_entry(call, HERE, a[0], AT_REMOVEDIR))                                                    \
  X(rename, EXCLUSIVE, rename_entry(call, HERE, a[0], HERE, a[1], 0))                                                  \
  X(chmod, SHARED, change_mode(call, HERE, a[0], a[1], 0))                                                             \
  X(chown, SHARED, change_owner(call, HERE, a[0], a[1], a[2], 0))                                                      \
  X(lchown, SHARED, change_owner(call, HERE, a[0], a[1], a[2], LINK))                                                  \
  X(utime, SHARED, change_times(call, HERE, a[0], a[1], SECONDS, 0))                                                   \
  X(utimes, SHARED, change_times(call, HERE, a[0], a[1], MICROSECONDS, 0))                                             \
  X(futimesat, SHARED, change_times(call, a[0], a[1] ? a[1] : NO_PATH, a[2], MICROSECONDS, 0))
#elif defined(__aarch64__)
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#define OLDER_TRAPS(X)
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW RETURN(SECCOMP_RET_ALLOW)
#define NOTIFY RETURN(SECCOMP_RET_USER_NOTIF)
#define FAIL(error) RETURN(SECCOMP_RET_ERRNO | (error))
// The next `count` instructions run only if the loaded value passes the test.
#define IF(test, value, count) BPF_JUMP(BPF_JMP | BPF_##test | BPF_K, value, 0, count)
#define IF_CALL(name, count) IF(JEQ, SYS_##name, count)
#define TURN_OFF(name) IF_CALL(name, 1), FAIL(ENOSYS)
#define TRAP(name, hold, handler) IF_CALL(name, 1), NOTIFY,
// An O_PATH descriptor cannot be handed over. It gives no access either: using it is decided.
#define UNLESS_O_PATH(name, flags) IF_CALL(name, 4), LOAD(args[flags]), IF(JSET, O_PATH, 1), ALLOW, NOTIFY

static struct sock_filter filter[] = {
    LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 1, 0), FAIL(ENOSYS),
    LOAD(nr), IF(JGT, LAST_REVIEWED_CALL, 1), FAIL(ENOSYS),
    UNLESS_O_PATH(openat, 2),
#ifdef SYS_open
    UNLESS_O_PATH(open, 1), TURN_OFF(uselib),
#endif
    TRAPS(TRAP)
    // Other ways to open a file. Programs fall back on the trapped ones.
    TURN_OFF(openat2), TURN_OFF(open_by_handle_at), TURN_OFF(io_uring_setup),
    // The launcher's keyrings may hold credentials, and no namespace hides them.
    TURN_OFF(add_key), TURN_OFF(keyctl), TURN_OFF(request_key),
    // Some families, such as AF_VSOCK, reach past the network namespace.
    IF_CALL(socket, 10), LOAD(args[0]), IF(JEQ, AF_UNIX, 1), ALLOW, IF(JEQ, AF_INET, 1), ALLOW, IF(JEQ, AF_INET6, 1),
    ALLOW, IF(JEQ, AF_NETLINK, 1), ALLOW, FAIL(EAFNOSUPPORT),
    // We could not read the paths of a non-dumpable program, so asking to become one succeeds and does nothing.
    IF_CALL(prctl, 6), LOAD(args[0]), IF(JEQ, PR_SET_DUMPABLE, 3), LOAD(args[1]), IF(JEQ, 0, 1), FAIL(0), ALLOW,
    // The limit that holds the tag.
    IF_CALL(setrlimit, 4), LOAD(args[0]), IF(JEQ, RLIMIT_LOCKS, 1), FAIL(EPERM), ALLOW,
    IF_CALL(prlimit64, 3), LOAD(args[1]), IF(JEQ, RLIMIT_LOCKS, 1), NOTIFY,
    ALLOW,
};

int install_filter(void) {
  struct sock_fprog program = {.len = COUNT(filter), .filter = filter};
  // Without WAIT_KILLABLE_RECV a signal would restart a call that we have already carried out.
  unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0) die("give up privileges");
  long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
  if (listener < 0) die("install the seccomp filter");
  return (int)listener;
}

#define SERVE(name, hold, handler)                                                                                     \
  case SYS_##name:                                                                                                     \
    lock_tree(hold);                                                                                                   \
    result = handler;                                                                                                  \
    unlock_tree(hold);                                                                                                 \
    return result;

int handle(struct call *call, int number, const uint64_t *a) {
  int result;
  switch (number) {
    TRAPS(SERVE)
  // Anybody may read a tag. Only a command that we have just forked, and so has none, may set one.
  case SYS_prlimit64: return !a[2] || call->tag.command == 0 ? PROCEED : -EPERM;
  default: return -ENOSYS;
  }
}
