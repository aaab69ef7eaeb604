import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** UTF-8, or what a byte-order mark says. The mark itself is dropped. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

export function splitLines(text: string): string[] {
  return text.split(/\r\n|\r|\n/);
}
