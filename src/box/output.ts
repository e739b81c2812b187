const LONGEST_TOKEN = 1000;

/** Reads a stream to its end in bounded memory. Past `maxBytes` it keeps the start and the end. */
export async function keepEnds(stream: AsyncIterable<Buffer>, maxBytes: number): Promise<string> {
  const headBytes = Math.ceil(maxBytes / 2);
  const tailBytes = maxBytes - headBytes;
  const head: Buffer[] = [];
  let tail: Buffer[] = [];
  let held = 0;
  let total = 0;
  const lastBytes = () => Buffer.concat(tail).subarray(Math.max(held - tailBytes, 0));

  for await (const chunk of stream) {
    const room = Math.max(headBytes - total, 0);
    total += chunk.length;
    if (room > 0) head.push(chunk.subarray(0, room));
    if (chunk.length <= room) continue;
    tail.push(chunk.subarray(room));
    held += chunk.length - room;
    if (held > 2 * tailBytes) [tail, held] = [[lastBytes()], tailBytes];
  }
  if (total <= maxBytes) return Buffer.concat([...head, ...tail]).toString();
  const [start, end] = [Buffer.concat(head), lastBytes()];
  const kept = [start.subarray(0, start.length - splitWord(start.toReversed())), end.subarray(splitWord(end))] as const;
  return `${kept[0]}\n[${total - kept[0].length - kept[1].length} bytes of output left out]\n${kept[1]}`;
}

/** How many of these bytes, from the cut, may be half of a token, which would no longer be recognised. */
function splitWord(bytes: Uint8Array): number {
  return /^[\w.+/-]{8,}(?=[^\w.+/-])/.exec(String.fromCharCode(...bytes.subarray(0, LONGEST_TOKEN)))?.[0].length ?? 0;
}
