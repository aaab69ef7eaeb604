import fc from 'fast-check';
import { lint } from 'markdownlint/sync';
import { format } from 'prettier';
import { expect, test } from 'vitest';
import { addToProgress, mergeProgress } from '../../src/plan/progress.ts';
import { seeded, soup } from './markdown-soup.ts';

const HABITS = [
  ...[
    '\n',
    '\n',
    '\n\n',
    ' ',
    '    ',
    '\t',
    '  \n',
    '* ',
    '+ ',
    '- ',
    '1) ',
    '10. ',
    '> ',
    '*a*',
    '__b__',
    'a__b__c',
    '***',
    '* * *',
  ],
  ...[
    '```',
    '```js\n',
    '~~~',
    '`',
    '$$',
    '{%',
    '%}',
    '{{',
    '}}',
    '[^1]: ',
    '[[',
    ']]',
    'a | b\n- | -',
    '|a|\n|-|',
    ':::',
  ],
  ...['<!-- markdownlint-enable -->', '<!-- markdownlint-restore -->', '<!-- prettier-ignore-end -->', '<b>', '-->'],
  ...[
    '<!-- markdownlint-configure-file { "MD013": { "line_length": 5 } } -->',
    'https://example.com',
    'long '.repeat(30),
  ],
];
const habits = fc.array(fc.constantFrom(...HABITS), { maxLength: 25, size: 'max' }).map((parts) => parts.join(''));
const written = fc.oneof(soup, habits, habits, fc.string({ unit: 'grapheme' }));

/** What people add later, in every style that a linter holds a file to. */
const NOTES = `
## Notes

- Some _stress_ and **weight**.

---

| a   | b   |
| --- | --- |
| 1   | 2   |

\`\`\`sh
npm test
\`\`\`
`;

/** An entry as version 0.1 wrote it, with no comments for linters. */
const UNMARKED = `# Progress

### Phase 1 Result
<!-- team-dispatch: old -->

**Status:** complete
`;

const entry = (key, text, other) => ({
  key,
  result: {
    phaseId: '2',
    fingerprint: '0123456789ab',
    agent: 'executor',
    status: 'complete',
    wallSeconds: 1,
    toolCalls: 1,
    summary: text,
    artifacts: [other, text],
    openQuestions: [other],
    nextPhaseHint: other,
    parts: [{ title: 'Checks', lines: [other, text] }],
  },
});
const answer = (key, entryKey, text) => ({ key, entryKey, part: { title: 'Answer', lines: [text] } });
const add = (text, ...records) => Buffer.from(addToProgress(Buffer.from(text), records)).toString();
const findings = (text) => lint({ strings: { text } }).text.map((one) => `${one.lineNumber}: ${one.ruleNames[1]}`);

async function expectGreen(text, options = {}) {
  expect(await format(text, { parser: 'markdown', ...options })).toBe(text);
  expect(findings(text)).toEqual([]);
}

test.each([
  ['a new file', '', {}],
  ['a title', '# Progress\n', {}],
  ['notes', `# Progress\n${NOTES.replace('Notes', 'Monday')}`, { proseWrap: 'always', printWidth: 40, tabWidth: 2 }],
  ['Windows line ends', '# Progress\r\n\r\n- Started.\r\n', { endOfLine: 'crlf' }],
])('Prettier and markdownlint stay green on %s, whatever was written', async (_, green, options) => {
  if (green) await expectGreen(green, options);
  const notes = options.endOfLine ? NOTES.replaceAll('\n', '\r\n') : NOTES;
  await fc.assert(
    fc.asyncProperty(written, written, async (text, other) => {
      const first = add(green, entry('a', text, other)) + notes;
      await expectGreen(add(first, answer('p', 'a', other), entry('b', other, text)), options);
    }),
    { ...seeded, numRuns: 60 },
  );
});

test('a merge with what people wrote stays green', async () => {
  const ours = add('# Progress\n', entry('a', '* one', 'two'), answer('p', 'a', '*three*'), entry('b', '$$', ''));
  await expectGreen(Buffer.from(mergeProgress(Buffer.from(`# Progress\n${NOTES}`), Buffer.from(ours))).toString());
});

test('a part under an unmarked entry adds no finding', () => {
  const text = add(add(UNMARKED, answer('p', 'old', 'long '.repeat(30))), answer('q', 'old', '* one'));
  expect(text.match(/#### Answer/g)).toHaveLength(2);
  expect(findings(text)).toEqual(findings(UNMARKED));
});

test('a name with underscores within it can be searched for', () => {
  expect(add('', entry('a', 'Called mcp__tracker__close, __once__', ''))).toContain(
    'Called mcp__tracker__close, \\_\\_once\\_\\_',
  );
});
