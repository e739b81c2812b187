import { execFile } from 'node:child_process';
import { rmSync, statfsSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { SYSTEM_PATH } from './environment.ts';

const MIB = 2 ** 20;
/** Several times the largest Proposal. */
const RESERVE_BYTES = 256 * MIB;
/** More than a program writes between two looks. */
const MARGIN = { bytes: 512 * MIB, files: 20_000 };

/**
 * The disk that a box shares with the launcher. No quota is open to an ordinary user, so it is watched, and a file
 * holds room in reserve for when a program is faster than the watch.
 */
export class Disk {
  readonly #folder: string;
  readonly #reserve: string;
  #floor = { bytes: 0, files: 0 };
  #canReserve = true;
  /** The half of the reserve that is kept for getting the work out. */
  #kept = 0;

  /** No program in the box can reach `folder`. */
  constructor(folder: string) {
    this.#folder = folder;
    this.#reserve = join(folder, 'reserve');
    this.#raiseFloor(this.#free());
  }

  /** Fills the reserve, as far as there is room. */
  async reserve(): Promise<void> {
    const held = this.#held();
    const wanted = Math.min(RESERVE_BYTES, Math.floor((this.#free().bytes + held) / 4));
    if (!this.#canReserve || wanted <= 1.5 * held) return;
    const options = { env: { PATH: SYSTEM_PATH.join(':') } };
    await promisify(execFile)('fallocate', ['--length', String(wanted), this.#reserve], options).catch(() => {
      // Some file systems cannot set room aside. There the watch stands alone.
      this.#canReserve = this.#held() > 0;
    });
    this.#kept = Math.floor(this.#held() / 2);
  }

  release(): void {
    rmSync(this.#reserve, { force: true });
  }

  isFull(): boolean {
    const free = this.#free();
    this.#raiseFloor(free);
    return free.bytes < this.#floor.bytes || free.files < this.#floor.files;
  }

  /** Gives up half of what can be spared, so that the log and the box go on, with less room. */
  makeRoom(): void {
    const held = this.#held();
    if (held > this.#kept) truncateSync(this.#reserve, Math.floor((held + this.#kept) / 2));
    this.#floor = { bytes: 0, files: 0 };
    this.#raiseFloor(this.#free());
  }

  #held(): number {
    return statSync(this.#reserve, { throwIfNoEntry: false })?.size ?? 0;
  }

  /** On a disk with little room, most of that little is still the box's to use. */
  #raiseFloor(free: typeof MARGIN): void {
    const floor = (kind: keyof typeof MARGIN) => Math.max(this.#floor[kind], Math.min(MARGIN[kind], free[kind] / 8));
    this.#floor = { bytes: floor('bytes'), files: floor('files') };
  }

  #free(): typeof MARGIN {
    const { bavail, bsize, ffree } = statfsSync(this.#folder);
    return { bytes: bavail * bsize, files: ffree };
  }
}
