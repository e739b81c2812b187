import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import type { Admit } from './admission.ts';
import type { Destination } from './destination.ts';
import type { Watch } from './refusal.ts';
import { pinnedTo } from './upstream.ts';

/** A port on the box's loopback that leads to a TCP server outside. */
export interface Forward {
  name: string;
  port: number;
  to: Destination;
}

/** Decides one connection to a forwarded port, then carries its bytes until either side closes. */
export async function carry(socket: Socket, to: Destination, admit: Admit, watch: Watch): Promise<void> {
  const { addresses, requests } = await admit(to, { origin: 'shell', declared: true });
  if (addresses.length === 0) throw new Error('the name has no address');
  if (socket.destroyed) return;
  const server = connect({ ...to, ...pinnedTo(addresses), allowHalfOpen: true, noDelay: true });
  watch(requests, server);
  socket
    .on('close', () => server.destroySoon())
    .pipe(server)
    .pipe(socket);
  await once(server, 'close');
}
