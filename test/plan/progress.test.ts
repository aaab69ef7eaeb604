import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { describe, expect, test } from 'vitest';
import { decodeText } from '../../src/plan/decode.ts';
import {
  addToProgress,
  mergeProgress,
  type ProgressRecord,
  type ProgressResult,
  phaseResults,
} from '../../src/plan/progress.ts';
import { seeded, soup } from './markdown-soup.ts';

const entry = (key: string, more: Partial<ProgressResult> = {}): ProgressRecord => ({
  key,
  result: {
    phaseId: '2',
    agent: 'executor',
    status: 'blocked',
    wallSeconds: 41.2,
    toolCalls: 12,
    summary: 'Added totals.',
    artifacts: ['src/invoice.ts'],
    openQuestions: [],
    nextPhaseHint: '',
    parts: [],
    ...more,
  },
});
const answer = (key: string, entryKey: string, text = 'Round up.'): ProgressRecord => ({
  key,
  entryKey,
  part: { title: 'Answer', lines: [text] },
});
const add = (text: string, ...records: ProgressRecord[]) =>
  Buffer.from(addToProgress(Buffer.from(text), records)).toString();

const states = (text: string) => Object.fromEntries(phaseResults(text).map(({ phaseId, status }) => [phaseId, status]));
const CLOSING = '\n<!-- markdownlint-restore -->\n<!-- prettier-ignore-end -->\n';

describe('progress.md', () => {
  test('gets an entry in the documented form', () => {
    expect(add('# Progress', entry('a'))).toBe(`# Progress

<!-- prettier-ignore-start -->
<!-- markdownlint-capture --><!-- markdownlint-disable -->

### Phase 2 Result
<!-- team-dispatch: a -->

**Subagent:** executor
**Status:** blocked
**Wall time:** 41
**Tool calls used:** 12

#### Summary

Added totals.

#### Artifacts

- src/invoice.ts

#### Open questions

None

#### Next phase hint

None
${CLOSING}`);
  });

  test.each(['\n## Notes\nMine.\n', '\nNotes\n-----\n', '\n---\nMine.\n', `\n${add('', entry('b'))}`])(
    'gets a part at the end of its entry, before %j',
    (after) => {
      const first = add('', entry('a'));
      const part = '\n#### Answer\n<!-- team-dispatch: p -->\n\nRound up.\n';
      expect(add(first + after, answer('p', 'a'), answer('q', 'absent'))).toBe(
        first.replace(CLOSING, part + CLOSING) + after,
      );
    },
  );

  test('keeps its line ends and its encoding', () => {
    const records = [entry('a', { summary: 'Größe 合计' }), answer('p', 'a')];
    const expected = add('# Progress\n', ...records).replaceAll('\n', '\r\n');
    const title = '\uFEFF# Progress\r\n';
    for (const saved of [Buffer.from(title), Buffer.from(title, 'utf16le'), Buffer.from(title, 'utf16le').swap16()]) {
      expect(decodeText(records.reduce((bytes: Uint8Array, record) => addToProgress(bytes, [record]), saved))).toBe(
        expected,
      );
    }
  });

  test.each(['```\ncode', '<!-- a note'])('shows an entry after an unclosed %j', (open) => {
    expect(new MarkdownIt({ html: true }).render(add(open, entry('a')))).toContain('<h3>Phase 2 Result</h3>');
  });

  test('gives each phase the status of its latest entry, and not of an example', () => {
    const text = add('', entry('a', { phaseId: '3A' }), entry('b', { phaseId: '3A', status: 'complete' }), entry('c'));
    const example = '```\n### Phase 2 Result\n**Status:** complete\n```\n### Phase 4 Result\n**Status:** Partial\n';
    expect(states(text + example)).toEqual({ '3a': 'complete', 2: 'blocked', 4: 'partial' });
  });

  test('merges as theirs plus what only ours has', () => {
    const shared = add('# Progress\n', entry('a'));
    const theirs = `${add(shared, entry('b'))}\n## Notes\n`;
    const records = [answer('p', 'a'), entry('c'), answer('q', 'c')];
    const merged = mergeProgress(Buffer.from(theirs), Buffer.from(add(shared, ...records)));
    expect(decodeText(merged)).toBe(add(theirs, ...records));
  });

  test('keeps every byte, and takes each record once', () => {
    const bytes = fc.oneof(
      soup.map((text) => Buffer.from(text)),
      fc.uint8Array().map((array) => Buffer.from(array)),
    );
    fc.assert(
      fc.property(bytes, soup, soup, (before, after, text) => {
        const first = Buffer.from(addToProgress(before, [entry('a', { summary: text })]));
        expect(first.subarray(0, before.length).toString('hex')).toBe(before.toString('hex'));
        const edited = Buffer.concat([first, Buffer.from(after)]);
        const records = [entry('a'), answer(`p${text}`, 'a', text), entry(`b${text}`)];
        const second = Buffer.from(addToProgress(edited, records));
        expect(edited.reduce((at, byte) => (at < 0 ? at : second.indexOf(byte, at) + 1 || -1), 0)).not.toBe(-1);
        expect(second.compare(addToProgress(second, records))).toBe(0);
        expect(second.compare(mergeProgress(second, second))).toBe(0);
      }),
      seeded,
    );
  });

  test('cannot be forged by what an agent or a person wrote', () => {
    fc.assert(
      fc.property(soup, soup, (text, other) => {
        const hostile = {
          summary: text,
          artifacts: [other, text],
          nextPhaseHint: other,
          parts: [{ title: 'Checks', lines: [text, other] }],
        };
        const written = add(add('', entry('a', hostile), answer('p', 'a', text)), entry('forged', { phaseId: '3' }));
        expect(states(written)).toEqual({ 2: 'blocked', 3: 'blocked' });
        const html = new MarkdownIt({ html: true }).render(written);
        expect(html.match(/<h\d>/g)?.join('')).toBe(`<h3>${'<h4>'.repeat(6)}<h3>${'<h4>'.repeat(4)}`);
        expect(html.match(/<!--/g)).toHaveLength(3 + 2 * 5);
      }),
      seeded,
    );
  });
});
