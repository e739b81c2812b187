import { PassThrough } from 'node:stream';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { openChannel } from '../../src/box/channel.ts';

test('messages arrive whole and in order, however the stream is cut', async () => {
  const number = fc.integer({ min: 0, max: 2 ** 32 - 1 });
  const payload = fc.uint8Array({ maxLength: 100 }).map((bytes) => Buffer.from(bytes));
  const message = fc.record({ kind: number, id: number, a: number, b: number, c: number, payload });
  const property = fc.property(fc.array(message), fc.integer({ min: 1, max: 200 }), (sent, size) => {
    const written = [];
    const socket = Object.assign(new PassThrough(), { write: (bytes) => written.push(bytes) });
    const received = [];
    sent.forEach(openChannel(socket, (arrived) => received.push(arrived)));
    const bytes = Buffer.concat(written);
    for (let start = 0; start < bytes.length; start += size) socket.emit('data', bytes.subarray(start, start + size));
    expect(received).toEqual(sent);
  });
  await fc.assert(property, { seed: 1 });
});
