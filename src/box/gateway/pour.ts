import { IncomingMessage } from 'node:http';
import type { OnReadOpts, Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';

/** Below this, keeping the connection is worth more than the saving. */
const LEAST_BYTES = 8 * 2 ** 20;
const SLAB_BYTES = 2 ** 19;

/** Takes a socket's bytes in place of the HTTP parser, and says whether it did. They are valid only during the call. */
type Diversion = (bytes: Buffer) => boolean;

const diversions = new WeakMap<Socket, Diversion>();
const readBuffer = Buffer.allocUnsafeSlow(2 ** 16);

/** The `onread` option of a socket whose replies can be poured. Until one is, the socket behaves as any other. */
export const DIVERTIBLE: OnReadOpts = {
  buffer: readBuffer,
  callback(this: Socket, size) {
    const bytes = readBuffer.subarray(0, size);
    return diversions.get(this)?.(bytes) || this.push(Buffer.from(bytes));
  },
};

/** A body that is scrubbed or read on its way is no IncomingMessage. A reply to HEAD is complete at once. */
export function isWorthPouring(body: Readable): body is IncomingMessage {
  return body instanceof IncomingMessage && !body.complete && Number(body.headers['content-length']) >= LEAST_BYTES;
}

/**
 * Copies a body of known length through a few reused buffers. Piping allocates twice for each 16 KiB TLS record, and
 * that takes more time than the encryption. The parser misses the body's end, so the connection is closed after it.
 */
export function pour(from: IncomingMessage, to: Writable): void {
  const { socket } = from;
  const spare: Buffer[] = [];
  let left = Number(from.headers['content-length']);
  let slab: Buffer = Buffer.allocUnsafeSlow(SLAB_BYTES);
  let filled = 0;
  let timer: NodeJS.Timeout | undefined;

  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    if (filled === 0) return;
    const sent = slab;
    to.write(sent.subarray(0, filled), () => {
      spare.push(sent);
      if (!to.destroyed && to.writableLength === 0) socket.resume();
    });
    slab = spare.pop() ?? Buffer.allocUnsafeSlow(SLAB_BYTES);
    filled = 0;
    if (to.writableLength > 0) socket.pause();
  }

  function take(bytes: Buffer): void {
    const size = Math.min(bytes.length, left);
    if (filled + size > SLAB_BYTES) flush();
    filled += bytes.copy(slab, filled, 0, size);
    left -= size;
    if (left > 0) timer ??= setTimeout(flush, 10);
    else if (size > 0) finish();
  }

  function finish(): void {
    flush();
    to.end();
    socket.destroy();
  }

  from.on('data', take).on('close', () => left > 0 && to.destroy());
  diversions.set(socket, (bytes) => {
    // Bytes that are still on their way through the parser come first.
    if (socket.readableLength > 0 || from.readableLength > 0) return false;
    take(bytes);
    return true;
  });
}
