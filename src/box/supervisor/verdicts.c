// The verdict table. The launcher sends every test that it makes on a path. Requests that pass the same tests are
// alike, so it is asked about one of them, and says whether its answer holds for the others.
#include "supervisor.h"

enum { MAX_PATTERNS = 2048, SLOTS = 4096 };
enum spelling { ABSOLUTE, FROM_HOME, FROM_WORKSPACE, SPELLINGS };

struct text {
  const char *bytes;
  size_t size;
};

// Literal pieces in order, with anything between them.
struct pattern {
  enum spelling spelling;
  size_t count;
  struct text *pieces;
};

struct likeness {
  uint32_t operation, scope;
  uint64_t matches[MAX_PATTERNS / 64];
};

// A refusal is never kept, so REFUSE marks a free slot.
struct slot {
  struct likeness likeness;
  struct answer answer;
};

static struct text home, workspace;
static struct pattern patterns[MAX_PATTERNS];
static size_t pattern_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct slot slots[SLOTS];
static size_t used;
static unsigned generation;

static struct text take(char **next) {
  struct text text = {*next, strlen(*next)};
  *next += text.size + 1;
  return text;
}

void load_patterns(const struct message *message, char *payload) {
  if (message->a > MAX_PATTERNS) die("hold so many patterns");
  home = take(&payload);
  workspace = take(&payload);
  for (pattern_count = 0; pattern_count < message->a; pattern_count++) {
    struct pattern *pattern = &patterns[pattern_count];
    pattern->spelling = (enum spelling)atoi(take(&payload).bytes);
    pattern->count = (size_t)atoi(take(&payload).bytes);
    pattern->pieces = allocate(pattern->count * sizeof *pattern->pieces);
    for (size_t i = 0; i < pattern->count; i++) pattern->pieces[i] = take(&payload);
  }
}

static bool matches(const struct pattern *pattern, struct text text) {
  struct text first = pattern->pieces[0], last = pattern->pieces[pattern->count - 1];
  if (pattern->count == 1) return text.size == first.size && memcmp(text.bytes, first.bytes, first.size) == 0;
  if (text.size < first.size + last.size) return false;
  const char *next = text.bytes + first.size, *end = text.bytes + text.size - last.size;
  if (memcmp(text.bytes, first.bytes, first.size) != 0 || memcmp(end, last.bytes, last.size) != 0) return false;
  for (size_t i = 1; i + 1 < pattern->count; i++) {
    next = memmem(next, (size_t)(end - next), pattern->pieces[i].bytes, pattern->pieces[i].size);
    if (!next) return false;
    next += pattern->pieces[i].size;
  }
  return true;
}

// What follows `folder` in a path at or beneath it; otherwise NULL.
static const char *after(struct text folder, const char *path) {
  if (strncmp(path, folder.bytes, folder.size) != 0) return NULL;
  return path[folder.size] == 0 || path[folder.size] == '/' ? path + folder.size : NULL;
}

static void classify(const char *path, struct likeness *likeness) {
  char abbreviated[PATH_MAX + 1] = "~";
  const char *in_home = after(home, path), *in_workspace = after(workspace, path);
  if (in_home) strcpy(abbreviated + 1, in_home);
  struct text spelled[SPELLINGS] = {
      [ABSOLUTE].bytes = path,
      [FROM_HOME].bytes = in_home ? abbreviated : path,
      [FROM_WORKSPACE].bytes = !in_workspace ? NULL : *in_workspace ? in_workspace + 1 : ".",
  };
  for (size_t i = 0; i < SPELLINGS; i++)
    if (spelled[i].bytes) spelled[i].size = strlen(spelled[i].bytes);
  for (size_t i = 0; i < pattern_count; i++) {
    struct text text = spelled[patterns[i].spelling];
    if (text.bytes && matches(&patterns[i], text)) likeness->matches[i / 64] |= UINT64_C(1) << i % 64;
  }
}

// The slot that holds this likeness, or the free one where it belongs.
static struct slot *find(const struct likeness *likeness) {
  size_t words = (pattern_count + 63) / 64;
  uint64_t hash = (uint64_t)likeness->scope << 8 | likeness->operation;
  for (size_t i = 0; i < words; i++) hash = (hash ^ hash >> 32 ^ likeness->matches[i]) * UINT64_C(0x9e3779b97f4a7c15);
  for (size_t i = hash >> 40;; i++) {
    struct slot *slot = &slots[i % SLOTS];
    if (slot->answer.ruling == REFUSE || memcmp(&slot->likeness, likeness, (1 + words) * sizeof(uint64_t)) == 0)
      return slot;
  }
}

static void empty_table(void) {
  memset(slots, 0, sizeof slots);
  used = 0;
}

void forget_verdicts(void) {
  pthread_mutex_lock(&lock);
  empty_table();
  generation++;
  pthread_mutex_unlock(&lock);
}

static void remember(const struct likeness *likeness, struct answer answer, unsigned asked_in) {
  pthread_mutex_lock(&lock);
  // An answer that was under way when the table was forgotten may be out of date.
  if (asked_in == generation) {
    if (used >= SLOTS / 2) empty_table();
    *find(likeness) = (struct slot){*likeness, answer};
    used++;
  }
  pthread_mutex_unlock(&lock);
}

static struct answer ask_about(struct call *call, struct message question, const char *path) {
  char payload[32 + PATH_MAX];
  // The program's name, with a NUL for its newline, and then the path.
  int name = read_proc(call, "comm", payload, 32);
  if (name <= 0) name = 1;
  payload[name - 1] = 0;
  question.size = (uint32_t)(stpcpy(payload + name, path) - payload);
  return ask(question, payload, call->denial);
}

static bool judge(struct call *call, enum to_launcher kind, enum operation operation, const char *path) {
  struct likeness likeness = {.operation = operation, .scope = call->tag.scope};
  classify(path, &likeness);
  pthread_mutex_lock(&lock);
  struct answer answer = find(&likeness)->answer;
  unsigned asked_in = generation;
  pthread_mutex_unlock(&lock);

  uint32_t scope = call->tag.scope;
  if (answer.ruling == REFUSE) {
    answer = ask_about(call, (struct message){.kind = kind, .a = call->tag.command, .b = scope, .c = operation}, path);
    if (answer.ruling == ALLOW_ALIKE || answer.ruling == LOG_ALIKE) remember(&likeness, answer, asked_in);
  } else if (answer.ruling == LOG_ALIKE && kind == ASK_FILE) {
    uint32_t size = (uint32_t)strlen(path);
    post_later((struct message){.kind = PERMITTED, .a = answer.value, .b = scope, .c = operation, .size = size}, path);
  }
  return answer.ruling != REFUSE;
}

bool permitted(struct call *call, enum operation operation, const char *path) {
  return judge(call, ASK_FILE, operation, path);
}

bool would_permit(struct call *call, enum operation operation, const char *path) {
  return judge(call, WEIGH_FILE, operation, path);
}
