import { closesFence, fenceOpenedBy } from './markdown.ts';
import { isLintComment, LINT_OFF, LINT_ON } from './progress-text.ts';

/** Offsets into the text. `end` is just after the last line that is not blank, before its line end. */
type ProgressEntry = {
  phaseId: string;
  key: string | undefined;
  status: string | undefined;
  fingerprint?: string;
  /** A person approved the push of its work. */
  approved?: boolean;
  /** Whether linters are switched off where it ends. */
  unlinted?: boolean;
  start: number;
  end: number;
  parts: { key: string; start: number }[];
};

export function keyLine(key: string): string {
  return `<!-- team-dispatch: ${key} -->`;
}

export const fingerprintLine = (fingerprint: string) => `<!-- team-dispatch phase: ${fingerprint} -->`;

const FINGERPRINT = /^<!-- team-dispatch phase: (\w+) -->/;
const KEY = /^<!-- team-dispatch: (\S*) -->[ \t]*$/;
const RESULT = /^#{2,3} Phase (.{1,300}) Result[ \t]*$/i;

type Line = { text: string; start: number };

/**
 * Finds the Result entries of a progress file in one pass over its lines, since a Markdown parser is too slow for a
 * log that only grows. `closer` is the line that ends a fence or comment which the file leaves open.
 */
export function scanProgress(text: string): { entries: ProgressEntry[]; closer: string | undefined } {
  const entries: ProgressEntry[] = [];
  let entry: ProgressEntry | undefined;
  let hidden: { closer: string; indent: number } | undefined;
  // The last line that is not blank, and where the entry ended before it.
  let previous: Line = { text: '', start: 0 };
  let endBefore = 0;
  let unlinted = false;
  let unlintedBefore: boolean | undefined;

  for (const match of text.matchAll(/[^\r\n]+/g)) {
    // A byte-order mark, as one character or as three bytes, is not part of the first line.
    const content = match.index === 0 ? match[0].replace(/^(?:\uFEFF|ï»¿)/, '') : match[0];
    const line = { text: content, start: match.index + match[0].length - content.length };
    const indent = content.search(/[^ \t]/);
    if (indent < 0) continue;
    if (isLintComment(content)) {
      if (content.startsWith(LINT_OFF)) unlinted = true;
      if (content.startsWith(LINT_ON)) unlinted = false;
      if (hidden?.closer === '-->') hidden = undefined;
      continue;
    }
    const key = KEY.exec(content)?.[1];
    const keyedId = key === undefined ? undefined : RESULT.exec(previous.text)?.[1];

    if (keyedId !== undefined) {
      // A key counts even inside a fence. Otherwise a fence that a person left open would make every record repeat.
      if (entry?.start !== previous.start) {
        if (entry) Object.assign(entry, { end: endBefore, unlinted: unlintedBefore });
        entry = open(keyedId, previous.start);
        entries.push(entry);
      }
      entry.key = key;
      hidden = undefined;
    } else if (key !== undefined && previous.text.startsWith('#### ')) {
      entry?.parts.push({ key, start: previous.start });
      hidden = undefined;
    } else if (hidden && (hidden.closer === '-->' ? content.includes('-->') : closesFence(content, hidden.closer))) {
      hidden = undefined;
    } else if (!hidden || indent < hidden.indent) {
      const closer = fenceOpenedBy(content) ?? (/^<!--(?!.*-->)/.test(content) ? '-->' : undefined);
      hidden = closer ? { closer, indent } : undefined;
      if (/^#{1,3}(?:[ \t]|$)/.test(content)) {
        const id = RESULT.exec(content)?.[1];
        entry = id === undefined ? undefined : open(id, line.start);
        if (entry) entries.push(entry);
      } else if (entry && /^(?:-{3,}|={3,})[ \t]*$/.test(content)) {
        const underlines = /^(?:\r\n|\r|\n)$/.test(text.slice(previous.start + previous.text.length, line.start));
        if (underlines && /^[^\s#<*-]/.test(previous.text) && entry.status)
          Object.assign(entry, { end: endBefore, unlinted: unlintedBefore });
        entry = undefined;
      } else if (entry) entry.status ??= /^(?:- )?\*\*Status(?::\*\*|\*\*:)[ \t]*(\w+)/i.exec(content)?.[1];
    }

    if (entry) {
      endBefore = entry.end;
      entry.end = line.start + content.length;
      unlintedBefore = entry.unlinted;
      entry.unlinted = unlinted;
      if (!hidden) entry.fingerprint ??= FINGERPRINT.exec(content)?.[1];
      if (content === '#### Approved') entry.approved = true;
    }
    previous = line;
  }
  return { entries, closer: hidden?.indent === 0 ? hidden.closer : undefined };
}

function open(phaseId: string, start: number): ProgressEntry {
  return { phaseId, key: undefined, status: undefined, start, end: start, parts: [] };
}
