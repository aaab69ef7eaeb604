import { expect, test } from 'vitest';
import { SHOP } from '../support/shop.ts';
import { dispatched } from '../support/team.ts';

const PRESSES_LEFT = `const { PassThrough } = require('node:stream');
const prompt = require('node:readline').createInterface({ input: new PassThrough(), terminal: true });
prompt.write('ab');
prompt.write(null, { name: 'left' });
process.exit(prompt.cursor === 1 ? 0 : 1);
`;

test('the test of an interactive prompt passes, as it does in CI', async () => {
  const files = { ...SHOP, 'test/prompt.js': PRESSES_LEFT };
  const team = await dispatched('2', { files, repository: { checks: ['node test/prompt.js'] } });
  const card = await team.until(() => /before_commit|waive_failing_check/.test(team.card().text) && team.card());
  expect(team.slack.textOf(card)).toMatch(/✅ .*test\/prompt\.js.* passed/);
});
