/** How far up a program can go to redraw. */
const HEIGHT = 200;
/** A row, a string sequence or a run of plain text that is longer is passed on with no chance to be redrawn. */
const LONG = 4096;
const MAX_COLUMN = 500;

/** ECMA-48: a control sequence, a string such as a title or a link, a short escape, or a control but tab and newline. */
const CONTROL =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are its subject.
  /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]|\x1b|[\0-\x08\x0b-\x1a\x1c-\x1f\x7f-\x9f]+/g;
/** Colours and the return before a newline are most of them, and cost far less when they go in one sweep. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are its subject.
const MOVES_NOTHING = /\x1b\[[\d;]*m|\r(?=\n)/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are its subject.
const UNFINISHED = /\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\n]*\x1b?|[ -/]*)$/;

/** The text that a terminal and its scrollback would hold in the end: no colours, and of redrawn frames the last. */
export async function* asShown(output: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  const screen = new Terminal();
  let held = '';
  for await (const chunk of output) {
    const text = held + decoder.decode(chunk, { stream: true });
    held = UNFINISHED.exec(text.slice(-LONG))?.[0] ?? '';
    screen.write(text.slice(0, text.length - held.length));
    yield Buffer.from(screen.takeScrolled());
  }
  screen.write(held + decoder.decode());
  yield Buffer.from(screen.takeAll());
}

class Terminal {
  #scrolled = '';
  #rows = [''];
  #row = 0;
  #column = 0;
  #saved = { row: 0, column: 0 };

  write(output: string): void {
    const text = output.replace(MOVES_NOTHING, '');
    let done = 0;
    for (const { 0: control, 1: parameters = '', 2: command, index } of text.matchAll(CONTROL)) {
      this.#print(text.slice(done, index));
      // A sequence with a private parameter, such as a query of the keyboard, moves nothing.
      if (command) this.#obey(/^[<-?]/.test(parameters) ? '' : command, Number.parseInt(parameters, 10) || 0);
      else if (control === '\x1b7' || control === '\x1b8') this.#obey(control === '\x1b7' ? 's' : 'u', 0);
      else if (!control.startsWith('\x1b')) this.#move(control);
      done = index + control.length;
    }
    this.#print(text.slice(done));
  }

  takeScrolled(): string {
    const gone = this.#rows.splice(0, Math.max(this.#row - HEIGHT, 0));
    this.#row -= gone.length;
    this.#saved.row -= gone.length;
    const text = this.#scrolled + gone.map((row) => `${row}\n`).join('');
    this.#scrolled = '';
    return text;
  }

  takeAll(): string {
    this.#scroll();
    return this.#scrolled;
  }

  get #line(): string {
    return this.#rows[this.#row] ?? '';
  }

  set #line(text: string) {
    this.#rows[this.#row] = text;
  }

  #scroll(): void {
    this.#scrolled += this.#rows.join('\n');
    this.#rows = [''];
    this.#row = this.#column = 0;
  }

  #print(text: string): void {
    const firstBreak = text.indexOf('\n');
    const lateBreak = text.length > LONG ? text.lastIndexOf('\n', text.length - LONG) : -1;
    if (lateBreak > firstBreak) {
      this.#put(text.slice(0, firstBreak));
      this.#scroll();
      this.#scrolled += text.slice(firstBreak, lateBreak + 1);
    }
    for (const [at, piece] of text
      .slice(lateBreak > firstBreak ? lateBreak + 1 : 0)
      .split('\n')
      .entries()) {
      if (at > 0) this.#newLine();
      this.#put(piece);
    }
  }

  #newLine(): void {
    this.#column = 0;
    if (++this.#row === this.#rows.length) this.#rows.push('');
  }

  #put(text: string): void {
    if (!text) return;
    const end = this.#column + text.length;
    // Half of a wide character that is written over leaves a blank.
    const before = this.#line.slice(0, this.#column).replace(/\p{Cs}$/u, ' ');
    this.#line = before.padEnd(this.#column) + text + this.#line.slice(end).replace(/^\p{Cs}/u, ' ');
    this.#column = end;
    if (end > LONG) this.#scroll();
  }

  #move(controls: string): void {
    for (const [control] of controls.matchAll(/[\r\b]/g))
      this.#column = control === '\r' ? 0 : Math.max(this.#column - 1, 0);
  }

  #goTo(row: number, column: number): void {
    this.#row = Math.min(Math.max(row, 0), this.#rows.length - 1);
    this.#column = Math.min(Math.max(column, 0), Math.max(this.#line.length, MAX_COLUMN));
  }

  /** Clearing the screen, or jumping to a place on it, erases nothing here: a watcher's earlier runs stay readable. */
  #obey(command: string, number: number): void {
    const [row, column, count] = [this.#row, this.#column, number || 1];
    if (command === 'A') this.#goTo(row - count, column);
    else if (command === 'B') this.#goTo(row + count, column);
    else if (command === 'C') this.#goTo(row, column + count);
    else if (command === 'D') this.#goTo(row, column - count);
    else if (command === 'E') this.#goTo(row + count, 0);
    else if (command === 'F') this.#goTo(row - count, 0);
    else if (command === 'G') this.#goTo(row, count - 1);
    else if (command === 's') this.#saved = { row, column };
    else if (command === 'u') this.#goTo(this.#saved.row, this.#saved.column);
    else if (command === 'K') this.#eraseLine(number);
    else if (command === 'J' && number === 0) {
      this.#eraseLine(0);
      this.#rows.length = row + 1;
    }
  }

  #eraseLine(part: number): void {
    const [line, column] = [this.#line, this.#column];
    if (part === 0) this.#line = line.slice(0, column);
    else
      this.#line =
        part === 1
          ? line
              .slice(column + 1)
              .padStart(line.length)
              .trimEnd()
          : '';
  }
}
