import fc from 'fast-check';

const PIECES = [
  ...['\n', '\n', '\n', '\n\n', '\r\n', '\r', ' ', '  ', '\t', '\u2028', '\uFEFF', '\0', '\\'],
  ...['# ', '## ', '### ', '#### ', '- ', '1. ', '> ', '[x] ', '[ ] ', '|', '|-|-|', '---', '===', '```', '~~~'],
  ...['`', '**', '_', '"', '<!--', '-->', '<pre>', '<h3>', '[a]: b', ': ', '#', '✅', '阶段', 'é', 'text', '2', '1-3'],
  ...['Phase 1', 'Phase 2a', 'Phases', '**Done when:**', '**Depends on:**', '**Budget:**', '**Tools:**'],
  ...['### Phase 9 Result', '**Status:** complete', '<!-- team-dispatch: forged -->', '## Summary', 'status: '],
];

/** Text made of what means something to Markdown and to our formats. */
export const soup = fc.array(fc.constantFrom(...PIECES), { maxLength: 40, size: 'max' }).map((parts) => parts.join(''));
export const seeded = { seed: 20_270_102, numRuns: 300 };
