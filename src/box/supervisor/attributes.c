// Changes a file's size, mode, owner, times and extended attributes.
#include "supervisor.h"
#include <sys/xattr.h>

enum { MAX_ATTRIBUTE_NAME = 256, MAX_ATTRIBUTE_VALUE = 64 * 1024 };

static int reach(struct call *call, enum operation operation, int dir, uint64_t path, int flags, struct place *place) {
  if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) return -EINVAL;
  int error = locate_existing(call, dir, path, flags, place);
  if (error) return error;
  return place->pin >= 0 || permitted(call, operation, place->path) ? 0 : -EACCES;
}

// A resolved path that ends in a link means the link. A pin is reached only by following its link in /proc.
static int link_flags(const struct place *place) { return place->pin >= 0 ? 0 : AT_SYMLINK_NOFOLLOW; }

int truncate_file(struct call *call, uint64_t path, off_t size) {
  PLACE(place);
  int error = reach(call, WRITE_CONTENT, AT_FDCWD, path, 0, &place);
  if (error) return error;
  return place.type == S_IFLNK ? -EINVAL : outcome(truncate(place.at, size));
}

int change_mode(struct call *call, int dir, uint64_t path, mode_t mode, int flags) {
  PLACE(place);
  int error = reach(call, SET_PERMISSIONS, dir, path, flags, &place);
  if (error) return error;
  return place.type == S_IFLNK ? -EOPNOTSUPP : outcome(chmod(place.at, mode));
}

int change_owner(struct call *call, int dir, uint64_t path, uid_t user, gid_t group, int flags) {
  PLACE(place);
  int error = reach(call, SET_PERMISSIONS, dir, path, flags, &place);
  if (error) return error;
  error = outcome(fchownat(AT_FDCWD, place.at, user, group, link_flags(&place)));
  // The box has one user. As root, tar and its like give files to others, and treat a failure as fatal.
  return error != -EINVAL ? error : getuid() == 0 ? 0 : -EPERM;
}

static int read_times(const struct call *call, uint64_t address, enum clock clock, struct timespec times[2]) {
  long given[4];
  if (read_memory(call, address, given, (clock == SECONDS ? 2 : 4) * sizeof(long)) < 0) return -EFAULT;
  for (int i = 0; i < 2; i++) {
    times[i] = clock == SECONDS ? (struct timespec){given[i], 0} : (struct timespec){given[2 * i], given[2 * i + 1]};
    if (clock != MICROSECONDS) continue;
    if (times[i].tv_nsec < 0 || times[i].tv_nsec >= 1000 * 1000) return -EINVAL;
    times[i].tv_nsec *= 1000;
  }
  return 0;
}

int change_times(struct call *call, int dir, uint64_t path, uint64_t address, enum clock clock, int flags) {
  PLACE(place);
  struct timespec times[2];
  int error = address ? read_times(call, address, clock, times) : 0;
  if (!error) error = reach(call, WRITE_CONTENT, dir, path, flags, &place);
  return error ? error : outcome(utimensat(AT_FDCWD, place.at, address ? times : NULL, link_flags(&place)));
}

// `arguments` are the name, the value, its size and setxattr's flags.
int set_attribute(struct call *call, int dir, uint64_t path, int flags, const uint64_t *arguments) {
  char name[MAX_ATTRIBUTE_NAME], value[MAX_ATTRIBUTE_VALUE];
  size_t size = arguments[2];
  if (size > sizeof value) return -E2BIG;
  if (read_string(call, arguments[0], name, sizeof name) < 0) return -ERANGE;
  PLACE(place);
  int error = read_memory(call, arguments[1], value, size);
  if (!error) error = reach(call, SET_PERMISSIONS, dir, path, flags, &place);
  if (error) return error;
  return outcome((place.pin >= 0 ? setxattr : lsetxattr)(place.at, name, value, size, (int)arguments[3]));
}

int remove_attribute(struct call *call, int dir, uint64_t path, int flags, uint64_t name_address) {
  char name[MAX_ATTRIBUTE_NAME];
  if (read_string(call, name_address, name, sizeof name) < 0) return -ERANGE;
  PLACE(place);
  int error = reach(call, SET_PERMISSIONS, dir, path, flags, &place);
  return error ? error : outcome((place.pin >= 0 ? removexattr : lremovexattr)(place.at, name));
}
