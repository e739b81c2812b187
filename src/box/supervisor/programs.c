// Asks about each program start. The kernel then reads the path again, so unlike a file decision this one can be raced.
#include "supervisor.h"
#include <sys/mman.h>

// The kernel takes no more than 6 MiB of arguments.
enum { MAX_QUESTION = 6 * 1024 * 1024 + 3 * PATH_MAX };

// Writes the working directory, the path as it was named, and the path with its last link followed.
static int describe_program(const struct call *call, int dir, uint64_t path, int flags, char *into) {
  PLACE(cwd);
  PLACE(named);
  PLACE(real);
  int error = locate_existing(call, dir, path, flags, &real);
  if (!error) error = locate_existing(call, dir, path, flags | AT_SYMLINK_NOFOLLOW, &named);
  if (!error) error = locate_existing(call, AT_FDCWD, NO_PATH, 0, &cwd);
  if (error) return error;
  // A search along PATH tries many files that cannot run, and those need no decision.
  if (real.type != S_IFREG || access(real.at, X_OK) < 0) return -EACCES;
  return sprintf(into, "%s%c%s%c%s", cwd.path, 0, named.path, 0, real.path) + 1;
}

// Returns the question's new size.
static int append_arguments(const struct call *call, uint64_t argv, char *question, int size) {
  for (uint64_t argument; argv; argv += sizeof argument) {
    if (read_memory(call, argv, &argument, sizeof argument) < 0) return -EFAULT;
    if (!argument) break;
    int length = read_string(call, argument, question + size, (size_t)(MAX_QUESTION - size));
    if (length < 0) return length == -ENAMETOOLONG ? -E2BIG : length;
    size += length + 1;
  }
  return size;
}

int start_program(struct call *call, int dir, uint64_t path, uint64_t argv, int flags) {
  // Only the pages that are written cost anything.
  char *question = mmap(NULL, MAX_QUESTION, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (question == MAP_FAILED) return -ENOMEM;
  lock_tree(SHARED);
  int result = describe_program(call, dir, path, flags, question);
  unlock_tree(SHARED);
  if (result > 0) result = append_arguments(call, argv, question, result);
  if (result > 0) {
    struct message message = {.kind = ASK_PROGRAM, .a = call->tag.command, .b = call->tag.scope, .size = result};
    struct answer answer = ask(message, question, call->denial);
    result = answer.ruling == REFUSE ? -EACCES : set_tag(call->thread, (struct tag){call->tag.command, answer.value});
  }
  munmap(question, MAX_QUESTION);
  return result < 0 ? result : PROCEED;
}
