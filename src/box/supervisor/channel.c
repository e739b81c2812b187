// Messages to and from the launcher. Any fault ends the supervisor, so nothing runs undecided.
#include "supervisor.h"
#include <semaphore.h>

struct question {
  uint32_t id;
  struct answer answer;
  char *denial;
  sem_t answered;
  struct question *next;
};

// Every message passes through this one buffer, so the log keeps the order of events. It is small, so that the
// launcher logs while a command runs, and not after it.
static pthread_mutex_t posting = PTHREAD_MUTEX_INITIALIZER;
static char batch[4 * 1024];
static size_t batched;

static pthread_mutex_t asking = PTHREAD_MUTEX_INITIALIZER;
static struct question *unanswered;
static uint32_t last_question;

static void write_all(const char *bytes, size_t size) {
  while (size > 0) {
    ssize_t written = write(CHANNEL, bytes, size);
    if (written < 0) _exit(0);
    bytes += written;
    size -= (size_t)written;
  }
}

static void read_all(char *bytes, size_t size) {
  while (size > 0) {
    ssize_t got = read(CHANNEL, bytes, size);
    if (got <= 0) {
      flush_posts();
      _exit(0);
    }
    bytes += got;
    size -= (size_t)got;
  }
}

static void write_batch(void) {
  write_all(batch, batched);
  batched = 0;
}

static void append(const void *bytes, size_t size) {
  if (batched + size > sizeof batch) write_batch();
  if (size > sizeof batch) {
    write_all(bytes, size);
  } else if (size > 0) {
    memcpy(batch + batched, bytes, size);
    batched += size;
  }
}

void post_later(struct message message, const void *payload) {
  pthread_mutex_lock(&posting);
  append(&message, sizeof message);
  append(payload, message.size);
  pthread_mutex_unlock(&posting);
}

void flush_posts(void) {
  pthread_mutex_lock(&posting);
  write_batch();
  pthread_mutex_unlock(&posting);
}

void post(struct message message, const void *payload) {
  post_later(message, payload);
  flush_posts();
}

char *receive(struct message *message) {
  read_all((char *)message, sizeof *message);
  char *payload = allocate((size_t)message->size + 1);
  read_all(payload, message->size);
  return payload;
}

struct answer ask(struct message message, const void *payload, char denial[MAX_DENIAL]) {
  struct question question = {.denial = denial};
  sem_init(&question.answered, 0, 0);
  pthread_mutex_lock(&asking);
  message.id = question.id = ++last_question;
  question.next = unanswered;
  unanswered = &question;
  pthread_mutex_unlock(&asking);

  post(message, payload);
  while (sem_wait(&question.answered) < 0) continue;
  sem_destroy(&question.answered);
  return question.answer;
}

void deliver_answer(const struct message *message, const char *denial) {
  pthread_mutex_lock(&asking);
  struct question **link = &unanswered;
  while (*link && (*link)->id != message->id) link = &(*link)->next;
  struct question *question = *link;
  if (!question) die("match an answer to its question");
  *link = question->next;
  pthread_mutex_unlock(&asking);

  question->answer = (struct answer){.ruling = message->a, .value = message->b};
  snprintf(question->denial, MAX_DENIAL, "%s", denial);
  sem_post(&question->answered);
}
