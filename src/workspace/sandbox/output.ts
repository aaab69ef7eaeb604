const HEAD_BYTES = 1024 * 1024;
const TAIL_BYTES = 3 * 1024 * 1024;
const MAX_WORD_BYTES = 8192;

/** Keeps the start and the end of a command's output, in bounded memory. */
export class Output {
  #kept = Buffer.alloc(0);
  #length = 0;
  #dropped = 0;

  add(chunk: Buffer): void {
    if (this.#length + chunk.length > HEAD_BYTES + 2 * TAIL_BYTES) this.#dropMiddle();
    if (this.#length + chunk.length > this.#kept.length) {
      this.#kept = Buffer.concat([this.#kept], 2 * (this.#length + chunk.length));
    }
    this.#length += chunk.copy(this.#kept, this.#length);
  }

  text(): string {
    this.#dropMiddle();
    const kept = this.#kept.subarray(0, this.#length);
    if (this.#dropped === 0) return kept.toString();
    // The cut falls between words: half of a secret would not be recognised, and so not redacted.
    const isSpace = (byte: number) => byte <= 0x20;
    const before = kept.subarray(HEAD_BYTES - MAX_WORD_BYTES, HEAD_BYTES).findLastIndex(isSpace);
    const after = kept.subarray(HEAD_BYTES, HEAD_BYTES + MAX_WORD_BYTES).findIndex(isSpace);
    const headEnd = HEAD_BYTES - MAX_WORD_BYTES + Math.max(before, 0);
    const tailStart = HEAD_BYTES + (after < 0 ? MAX_WORD_BYTES : after + 1);
    const note = `\n[${this.#dropped + tailStart - headEnd} bytes of output left out]\n`;
    return kept.toString('utf8', 0, headEnd) + note + kept.toString('utf8', tailStart);
  }

  #dropMiddle(): void {
    const excess = this.#length - HEAD_BYTES - TAIL_BYTES;
    if (excess <= 0) return;
    this.#kept.copyWithin(HEAD_BYTES, HEAD_BYTES + excess, this.#length);
    this.#length -= excess;
    this.#dropped += excess;
  }
}
