// Carries connections from a port on the box's loopback to one of the gateway's Unix sockets.
#include "supervisor.h"
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

struct forward {
  int listener;
  struct sockaddr_un gateway;
};

// One direction of a connection. It owns both descriptors.
struct flow {
  int from, to;
  char buffer[256 * 1024];
};

static void end_flow(struct flow *flow, bool cleanly) {
  shutdown(flow->to, cleanly ? SHUT_WR : SHUT_RDWR);
  if (!cleanly) shutdown(flow->from, SHUT_RDWR);
  close(flow->from);
  close(flow->to);
  free(flow);
}

static void *carry(void *argument) {
  struct flow *flow = argument;
  ssize_t size;
  do size = read(flow->from, flow->buffer, sizeof flow->buffer);
  while (size > 0 && send(flow->to, flow->buffer, (size_t)size, MSG_NOSIGNAL) == size);
  end_flow(flow, size == 0);
  return NULL;
}

static void start_flow(int from, int to) {
  struct flow *flow = allocate(sizeof *flow);
  flow->from = dup(from);
  flow->to = dup(to);
  if (flow->from < 0 || flow->to < 0 || !start_thread(carry, flow)) end_flow(flow, false);
}

static void *accept_connections(void *argument) {
  const struct forward *forward = argument;
  for (;;) {
    int client = accept(forward->listener, NULL, NULL);
    if (client < 0) {
      usleep(10 * 1000); // Out of descriptors, until some connection ends.
      continue;
    }
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    int gateway = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(gateway, (const struct sockaddr *)&forward->gateway, sizeof forward->gateway) == 0) {
      start_flow(client, gateway);
      start_flow(gateway, client);
    }
    close(gateway);
    close(client);
  }
  return NULL;
}

void forward_port(const char *port, const char *socket_path) {
  struct forward *forward = allocate(sizeof *forward);
  forward->gateway.sun_family = AF_UNIX;
  snprintf(forward->gateway.sun_path, sizeof forward->gateway.sun_path, "%s", socket_path);
  struct sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons((uint16_t)atoi(port)), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  forward->listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(forward->listener, (struct sockaddr *)&address, sizeof address) < 0 ||
      listen(forward->listener, SOMAXCONN) < 0 || !start_thread(accept_connections, forward)) {
    char what[32];
    snprintf(what, sizeof what, "listen on port %s", port);
    die(what);
  }
}
