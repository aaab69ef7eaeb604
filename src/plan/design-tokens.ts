import { readFrontMatter } from './front-matter.ts';
import { unique } from './unique.ts';

const PROSE_KEYS = /^(?:name|title|description|version|notes?|usage|role|source|sources|comment)$/i;

/** The literal values in a DESIGN.md's front matter, spelled as they were typed, each of which must occur in the code. */
export function designTokens(designMd: string): { ok: true; values: string[] } | { ok: false; reason: string } {
  const read = readFrontMatter(designMd, { asText: true });
  if (!read.ok) return read;
  const values = unique(literals(read.data));
  if (values.length > 0) return { ok: true, values };
  return { ok: false, reason: 'DESIGN.md has no tokens. List the colours, fonts and sizes in its YAML front matter.' };
}

function literals(value: unknown, key = '', seen = new Set<unknown>()): string[] {
  if (typeof value === 'string') {
    if (PROSE_KEYS.test(key)) return [];
    // Code spells a font stack with any quotes and spacing, so each font is a token of its own.
    const pieces = value.split(/font|family/i.test(key) && !value.includes('(') ? /\{[^{}]*\}|,/ : /\{[^{}]*\}/);
    return pieces
      .map((piece) => piece.trim().replace(/^["']|["']$/g, ''))
      .filter((piece) => /[\p{L}\p{N}]/u.test(piece));
  }
  // A YAML alias can make a value contain itself.
  if (typeof value !== 'object' || value === null || seen.has(value)) return [];
  seen.add(value);
  return Object.entries(value).flatMap(([name, inner]) => literals(inner, Array.isArray(value) ? key : name, seen));
}
