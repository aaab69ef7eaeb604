import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** UTF-8, or what a byte-order mark says. The mark itself is dropped. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

export function splitLines(text: string): string[] {
  return text.split(/\r\n|\r|\n/);
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

export function shorten(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `${text.slice(0, maxChars - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Ends a text with a full stop, unless it has an ending of its own. */
export function sentence(text: string): string {
  return text.trimEnd().replace(/(?<![.!?…。])$/, '.');
}

export function unique<T>(values: Iterable<T>): T[] {
  return [...new Set(values)];
}

/** Whether a text is a way of leaving a field empty, such as "None." or "N/A". */
export function saysNothing(text: string): boolean {
  const words = text.replace(/[*_`()[\]]/g, '').trim();
  return (
    /^[-–—~.…]*$/.test(words) ||
    /^(?:none|null|nil|n\/a|nothing|no|(?:there are )?no (?:\w+ )?(?:questions|artifacts|dependencies)|无|暂无|なし|없음|ninguna?|aucune?|keine)(?: (?:yet|so far|for now|right now|at (?:this|the) \w+|currently|remain(?:ing)?|outstanding|open|needed|identified|for this \w+))*[.!。]?$/i.test(
      words,
    )
  );
}

/** A copy of plain data, with every string in it changed. */
export function mapText<T>(data: T, change: (text: string) => string): T {
  return JSON.parse(JSON.stringify(data), (_, value: unknown) => (typeof value === 'string' ? change(value) : value));
}
