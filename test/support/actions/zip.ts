import { buffer } from 'node:stream/consumers';
import { crc32, deflateRawSync } from 'node:zlib';
import { fromBufferPromise } from 'yauzl';

/** Little-endian fields, each given as `[bytes, value]`. */
function record(...fields) {
  return Buffer.concat(
    fields.map(([size, value]) => {
      const field = Buffer.alloc(size);
      field.writeUIntLE(value, 0, size);
      return field;
    }),
  );
}

/** Unlike a library's, this takes any name, so that a test can make the archive that a hostile job would. */
export function zip(files) {
  const entries = [];
  const directory = [];
  let offset = 0;
  for (const [path, content] of Object.entries(files)) {
    const [name, plain] = [Buffer.from(path), Buffer.from(content)];
    const packed = deflateRawSync(plain);
    const sizes = record([4, crc32(plain)], [4, packed.length], [4, plain.length], [2, name.length], [2, 0]);
    const header = Buffer.concat([record([2, 20], [2, 0x800], [2, 8], [4, 0]), sizes]);
    entries.push(Buffer.concat([record([4, 0x04034b50]), header, name, packed]));
    directory.push(
      Buffer.concat([record([4, 0x02014b50], [2, 20]), header, record([6, 0], [4, 0], [4, offset]), name]),
    );
    offset += entries.at(-1).length;
  }
  const index = Buffer.concat(directory);
  const end = record(
    [4, 0x06054b50],
    [4, 0],
    [2, entries.length],
    [2, entries.length],
    [4, index.length],
    [4, offset],
    [2, 0],
  );
  return Buffer.concat([...entries, index, end]);
}

export async function unzip(bytes) {
  const archive = await fromBufferPromise(bytes);
  const files = {};
  for await (const entry of archive.eachEntry()) {
    files[entry.fileName] = await buffer(await archive.openReadStreamPromise(entry));
  }
  return files;
}
