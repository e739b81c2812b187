// Resolves a path as the kernel would for the caller. The result stays true while the tree's lock is held.
#include "supervisor.h"
#include <linux/openat2.h>

enum { MAX_LINKS = 40 };

void release_place(struct place *place) {
  if (place->pin >= 0) close(place->pin);
  place->pin = -1;
}

int open_without_links(const char *path, int flags, mode_t mode) {
  struct open_how how = {.flags = (unsigned)flags, .mode = mode, .resolve = RESOLVE_NO_SYMLINKS};
  return outcome(syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how));
}

static int read_link(const char *path, char into[PATH_MAX]) {
  int size = outcome(readlink(path, into, PATH_MAX));
  if (size == PATH_MAX) return -ENAMETOOLONG;
  if (size >= 0) into[size] = 0;
  return size;
}

// The thread whose folder in /proc this path lies beneath, or 0.
static pid_t proc_owner(const char *path) {
  if (strncmp(path, "/proc/", 6) != 0) return 0;
  char *end;
  long thread = strtol(path + 6, &end, 10);
  return *end == '/' ? (pid_t)thread : 0;
}

// The kernel lets us open our own memory and descriptors, so we must never do that on a caller's behalf.
static bool is_ours(const char *path) {
  pid_t thread = proc_owner(path);
  return thread > 0 && syscall(SYS_tgkill, 1, thread, 0) == 0;
}

static void name_descriptor(const struct call *call, int descriptor, char link[PATH_MAX]) {
  if (descriptor == AT_FDCWD) snprintf(link, PATH_MAX, "/proc/%d/cwd", call->thread);
  else snprintf(link, PATH_MAX, "/proc/%d/fd/%d", call->thread, descriptor);
}

// The length of the folders' names that `text` starts with, and their slashes. It stops at dots, and at the last name.
static size_t plain_folders(const char *text) {
  for (const char *name = text;;) {
    const char *slash = strchr(name, '/');
    bool plain = slash && slash[1] && slash[1] != '/' && name + strspn(name, ".") < slash;
    if (!plain) return (size_t)(name - text);
    name = slash + 1;
  }
}

// A short cut through those folders in one look-up, which proves that the whole path so far holds no link. Returns 1
// if it was taken, and 0 if they must be taken one by one.
static int skip_folders(struct place *place, char **rest) {
  *rest += strspn(*rest, "/");
  size_t length = strlen(place->path), size = plain_folders(*rest);
  if (size == 0 || length + size >= PATH_MAX) return 0;
  place->path[length] = '/';
  memcpy(place->path + length + 1, *rest, size - 1);
  place->path[length + size] = 0;
  int folder = proc_owner(place->path) ? -EACCES : open_without_links(place->path, O_PATH | O_DIRECTORY, 0);
  if (folder < 0) {
    place->path[length] = 0;
    return folder == -ENOENT ? folder : 0;
  }
  close(folder);
  *rest += size;
  return 1;
}

static int start_at(const struct call *call, int dir, struct place *place, char **rest) {
  name_descriptor(call, dir, place->at);
  int size = read_link(place->at, place->path);
  if (size < 0) return size == -ENOENT ? -EBADF : size;
  if (place->path[0] != '/') return -ENOTDIR;
  if (size == 1) place->path[0] = 0;
  int skipped = skip_folders(place, rest);
  if (skipped || size == 1) return skipped;
  // The descriptor may hold a link, or a deleted folder whose old path now leads through one.
  int proof = open_without_links(place->path, O_PATH | O_DIRECTORY, 0);
  if (proof < 0) return proof == -ELOOP ? -ENOTDIR : proof;
  close(proof);
  return 0;
}

// A link under /proc/PID leads to an open file, whatever its text says. Pinning it first stops a swap by dup2.
static int jump(struct place *place) {
  place->number = atoi(strrchr(place->path, '/') + 1);
  place->pin = open(place->path, O_PATH);
  struct stat pinned, named;
  if (place->pin < 0 || fstat(place->pin, &pinned) < 0) return -errno;
  place->type = pinned.st_mode & S_IFMT;
  snprintf(place->at, sizeof place->at, "/proc/self/fd/%d", place->pin);
  int size = read_link(place->at, place->path);
  if (size < 0) return size;
  if (place->path[0] != '/') return 0;
  int file = open_without_links(place->path, O_PATH | O_NOFOLLOW, 0);
  // What has no path needs no decision, so running out of descriptors must not pass for that.
  if (file < 0) return file == -ENOENT || file == -ENOTDIR || file == -ELOOP ? 0 : file;
  int error = outcome(fstat(file, &named));
  close(file);
  if (error || !same_file(&named, &pinned)) return error;
  release_place(place);
  if (size == 1) place->path[0] = 0;
  return 0;
}

static int link_text(const struct call *call, const char *path, char into[PATH_MAX]) {
  if (strcmp(path, "/proc/self") == 0) return snprintf(into, PATH_MAX, "%d", process_of(call));
  if (strcmp(path, "/proc/thread-self") == 0)
    return snprintf(into, PATH_MAX, "%d/task/%d", process_of(call), call->thread);
  return read_link(path, into);
}

static void go_up(struct place *place) {
  char *slash = strrchr(place->path, '/');
  if (slash) *slash = 0;
  place->type = S_IFDIR;
}

static int go_down(struct place *place, const char *name, size_t size) {
  size_t length = strlen(place->path);
  if (length + 1 + size >= PATH_MAX) return -ENAMETOOLONG;
  place->path[length] = '/';
  memcpy(place->path + length + 1, name, size);
  place->path[length + 1 + size] = 0;
  if (is_ours(place->path)) return -EACCES;
  struct stat found;
  bool exists = lstat(place->path, &found) == 0;
  place->type = exists ? found.st_mode & S_IFMT : 0;
  return exists || errno == ENOENT ? 0 : -errno;
}

// Puts the link's text before the rest of the path, which `*rest` points to at the end of `buffer`.
static int follow_link(const struct call *call, struct place *place, const char *buffer, char **rest) {
  if (proc_owner(place->path)) return jump(place);
  char target[PATH_MAX];
  int size = link_text(call, place->path, target);
  if (size < 0) return size;
  if (size > *rest - buffer) return -ENAMETOOLONG;
  *rest = memcpy(*rest - size, target, (size_t)size);
  go_up(place);
  if (target[0] == '/') place->path[0] = 0;
  return skip_folders(place, rest);
}

// `ending` keeps a final slash or dot, for which the kernel has errors of its own: rmdir(".") must not succeed.
static int arrive(struct place *place, const char *ending) {
  if (place->pin >= 0) return 0;
  if (is_ours(place->path)) return -EACCES;
  if (!place->path[0]) strcpy(place->path, "/");
  strcpy(stpcpy(place->at, place->path), ending);
  return 0;
}

int resolve(const struct call *call, int dir, const char *text, enum follow follow, struct place *place) {
  if (!text[0]) return -ENOENT;
  char buffer[3 * PATH_MAX];
  char *rest = strcpy(buffer + sizeof buffer - strlen(text) - 1, text);
  place->path[0] = 0;
  place->type = S_IFDIR;
  int result = text[0] == '/' ? skip_folders(place, &rest) : start_at(call, dir, place, &rest);
  const char *ending = "";

  for (int links = 0; result >= 0 && *(rest += strspn(rest, "/"));) {
    if (place->type != S_IFDIR) return place->type ? -ENOTDIR : -ENOENT;
    if (place->pin >= 0) return -ENOENT;
    const char *name = rest;
    size_t size = strcspn(name, "/");
    rest += size;
    if (size <= 2 && strspn(name, ".") == size) {
      if (size == 2) go_up(place);
      ending = "/.";
      continue;
    }
    ending = *rest ? "/" : "";
    result = go_down(place, name, size);
    bool last = !rest[strspn(rest, "/")];
    bool stays = last && (follow == ENTRY || (follow == NOFOLLOW && !*rest));
    if (result == 0 && place->type == S_IFLNK && !stays)
      result = ++links > MAX_LINKS ? -ELOOP : follow_link(call, place, buffer, &rest);
  }
  if (result < 0) return result;
  if (follow != ENTRY && *ending && place->type && place->type != S_IFDIR) return -ENOTDIR;
  return arrive(place, ending);
}

int locate(const struct call *call, int dir, uint64_t address, enum follow follow, struct place *place) {
  char text[PATH_MAX];
  int size = read_string(call, address, text, sizeof text);
  return size < 0 ? size : resolve(call, dir, text, follow, place);
}

int locate_existing(const struct call *call, int dir, uint64_t address, int flags, struct place *place) {
  char text[PATH_MAX];
  int size = address == NO_PATH ? 0 : read_string(call, address, text, sizeof text);
  if (size < 0) return size;
  if (address == NO_PATH || (size == 0 && flags & AT_EMPTY_PATH)) {
    name_descriptor(call, dir, place->path);
    int error = jump(place);
    return error == -ENOENT ? -EBADF : error ? error : arrive(place, "");
  }
  int error = resolve(call, dir, text, flags & AT_SYMLINK_NOFOLLOW ? NOFOLLOW : FOLLOW, place);
  return error ? error : place->type ? 0 : -ENOENT;
}
