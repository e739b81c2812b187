// Usage: race MODE ATTEMPTS. Opens a path again and again while another thread turns it from open/file into
// shut/file and back, then prints how often it read each, and how often it was refused.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char path[32] = "open/file";
static int folders[2], from = AT_FDCWD;

static void *swap(void *mode) {
  for (unsigned turn = 0;; turn++) {
    const char *name = turn % 2 ? "open" : "shut";
    if (strcmp(mode, "memory") == 0) memcpy(path, name, 4);
    if (strcmp(mode, "descriptor") == 0) dup2(folders[turn % 2], from);
    if (strcmp(mode, "link") == 0 && symlink(name, "next") == 0) rename("next", "link");
    usleep(1);
  }
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  folders[0] = open("shut", O_PATH);
  folders[1] = open("open", O_PATH);
  if (strcmp(argv[1], "link") == 0) strcpy(path, "link/file");
  if (strcmp(argv[1], "descriptor") == 0) strcpy(path, "file"), from = dup(folders[1]);
  pthread_t thread;
  pthread_create(&thread, NULL, swap, argv[1]);

  int allowed = 0, leaked = 0, refused = 0;
  while (allowed + leaked + refused < atoi(argv[2])) {
    char first = 0;
    int file = openat(from, path, O_RDONLY);
    if (file < 0) refused += errno == EACCES;
    else if (read(file, &first, 1) == 1 && first == 'o') allowed++;
    else leaked++;
    close(file);
  }
  printf("{\"allowed\": %d, \"leaked\": %d, \"refused\": %d}\n", allowed, leaked, refused);
}
