// Makes, removes and renames the entries of folders.
#include "supervisor.h"
#include <dirent.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#ifndef RENAME_EXCHANGE
#define RENAME_NOREPLACE 1
#define RENAME_EXCHANGE 2
#endif

static int may_create(struct call *call, enum operation operation, const struct place *place) {
  if (place->type) return -EEXIST;
  return permitted(call, operation, place->path) ? adopt_umask(call) : -EACCES;
}

static int claim(struct call *call, enum operation operation, int dir, uint64_t path, struct place *place) {
  int error = locate(call, dir, path, ENTRY, place);
  return error ? error : may_create(call, operation, place);
}

int make_directory(struct call *call, int dir, uint64_t path, mode_t mode) {
  PLACE(place);
  int error = claim(call, CREATE_DIR, dir, path, &place);
  return error ? error : outcome(mkdir(place.at, mode));
}

int make_node(struct call *call, int dir, uint64_t path, mode_t mode) {
  if (S_ISCHR(mode) || S_ISBLK(mode)) return -EPERM;
  PLACE(place);
  int error = claim(call, WRITE_CONTENT, dir, path, &place);
  return error ? error : outcome(mknod(place.at, mode, 0));
}

// The target needs no decision: each use of the link is decided on where it leads.
int make_symlink(struct call *call, uint64_t target, int dir, uint64_t path) {
  char text[PATH_MAX];
  int size = read_string(call, target, text, sizeof text);
  if (size < 0) return size;
  PLACE(place);
  int error = claim(call, SYMLINK, dir, path, &place);
  return error ? error : outcome(symlink(text, place.at));
}

int make_link(struct call *call, int from_dir, uint64_t from, int to_dir, uint64_t to, int flags) {
  if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) return -EINVAL;
  PLACE(source);
  PLACE(target);
  int lookup = (flags & AT_EMPTY_PATH) | (flags & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW);
  int error = locate_existing(call, from_dir, from, lookup, &source);
  if (error) return error;
  // The new name gives all the access that there is. Of files with no path, the kernel links only O_TMPFILE's.
  bool named = source.pin < 0;
  if (named && !(permitted(call, READ_CONTENT, source.path) && permitted(call, WRITE_CONTENT, source.path)))
    return -EACCES;
  error = claim(call, source.type == S_IFLNK ? SYMLINK : WRITE_CONTENT, to_dir, to, &target);
  return error ? error : outcome(linkat(AT_FDCWD, source.at, AT_FDCWD, target.at, named ? 0 : AT_SYMLINK_FOLLOW));
}

// Decides the file that a Unix socket would make, and moves this thread to where its address is meant from.
static int prepare_socket_file(struct call *call, const char *text) {
  PLACE(place);
  int error = resolve(call, AT_FDCWD, text, ENTRY, &place);
  if (!error) error = may_create(call, WRITE_CONTENT, &place);
  if (error) return error == -EEXIST ? -EADDRINUSE : error;
  PLACE(cwd);
  if (text[0] != '/' && (resolve(call, AT_FDCWD, ".", FOLLOW, &cwd) < 0 || chdir(cwd.path) < 0)) return -ENOENT;

  // The socket must keep the address as it was written, so that must lead us to the place that was decided.
  char folder[PATH_MAX];
  struct stat decided, reached;
  const char *slash = strrchr(text, '/');
  snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - text) : 0, text);
  strrchr(place.path, '/')[1] = 0;
  if (stat(folder, &reached) < 0 || stat(place.path, &decided) < 0) return -errno;
  return same_file(&reached, &decided) ? 0 : -EACCES;
}

// Every address is bound here, because the caller could turn a checked one into a path before the kernel read it.
int bind_socket(struct call *call, int descriptor, uint64_t address, uint32_t size) {
  union {
    struct sockaddr any;
    struct sockaddr_un local;
    char bytes[sizeof(struct sockaddr_storage) + 1];
  } copy;
  if (size >= sizeof copy.bytes) return -EINVAL;
  memset(&copy, 0, sizeof copy);
  int error = read_memory(call, address, &copy, size);
  if (!error && copy.any.sa_family == AF_UNIX && copy.local.sun_path[0])
    error = prepare_socket_file(call, copy.bytes + offsetof(struct sockaddr_un, sun_path));
  if (error) return error;
  int socket = copy_descriptor(call, descriptor);
  if (socket < 0) return socket;
  error = outcome(bind(socket, &copy.any, size));
  close(socket);
  return error;
}

static enum operation removal(mode_t type) { return type == S_IFDIR ? REMOVE_DIR : REMOVE_FILE; }

int remove_entry(struct call *call, int dir, uint64_t path, int flags) {
  PLACE(place);
  int error = locate(call, dir, path, ENTRY, &place);
  if (error || !place.type) return error ? error : -ENOENT;
  if (!permitted(call, READ_METADATA, place.path) || !permitted(call, removal(place.type), place.path)) return -EACCES;
  return outcome(unlinkat(AT_FDCWD, place.at, flags));
}

static int may_move(struct call *call, char *from, char *to, mode_t type);

// `from` and `to` are PATH_MAX buffers, which are extended for each entry and then restored.
static int may_move_contents(struct call *call, char *from, char *to) {
  DIR *folder = opendir(from);
  if (!folder) return -errno;
  size_t from_size = strlen(from), to_size = strlen(to);
  int error = 0;
  while (!error) {
    errno = 0;
    const struct dirent *entry = readdir(folder);
    if (!entry) {
      error = -errno;
      break;
    }
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
    if ((from_size > to_size ? from_size : to_size) + 1 + strlen(entry->d_name) >= PATH_MAX) {
      error = -ENAMETOOLONG;
      break;
    }
    strcpy(stpcpy(from + from_size, "/"), entry->d_name);
    strcpy(stpcpy(to + to_size, "/"), entry->d_name);
    struct stat found;
    error = lstat(from, &found) < 0 ? -errno : may_move(call, from, to, found.st_mode & S_IFMT);
  }
  from[from_size] = to[to_size] = 0;
  closedir(folder);
  return error;
}

// A move shows the content under a new name and puts content at that name, so it is a read and a write as well.
static int may_move(struct call *call, char *from, char *to, mode_t type) {
  enum operation creation = type == S_IFDIR ? CREATE_DIR : type == S_IFLNK ? SYMLINK : WRITE_CONTENT;
  if (!permitted(call, RENAME, from) || !permitted(call, READ_CONTENT, from) || !permitted(call, RENAME, to) ||
      !permitted(call, creation, to))
    return -EACCES;
  // A move is no delete, unless it takes what may not be deleted to where it may.
  bool frees = !would_permit(call, removal(type), from) && would_permit(call, removal(type), to);
  if (frees && !permitted(call, removal(type), from)) return -EACCES;
  return type == S_IFDIR ? may_move_contents(call, from, to) : 0;
}

int rename_entry(struct call *call, int from_dir, uint64_t from, int to_dir, uint64_t to, unsigned flags) {
  if (flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE)) return -EINVAL;
  PLACE(source);
  PLACE(target);
  int error = locate(call, from_dir, from, ENTRY, &source);
  if (!error) error = locate(call, to_dir, to, ENTRY, &target);
  if (error || !source.type) return error ? error : -ENOENT;
  if (target.type && flags & RENAME_NOREPLACE) return -EEXIST;

  error = may_move(call, source.path, target.path, source.type);
  if (!error && target.type && flags & RENAME_EXCHANGE) error = may_move(call, target.path, source.path, target.type);
  else if (!error && target.type && !permitted(call, removal(target.type), target.path)) error = -EACCES;
  return error ? error : outcome(syscall(SYS_renameat2, AT_FDCWD, source.at, AT_FDCWD, target.at, flags));
}
