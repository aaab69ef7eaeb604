import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { bash, SHOP, TOTAL, write } from '../support/shop.ts';
import { dispatched } from '../support/team.ts';

const addTotal = write('src/total.js', TOTAL);

/** A long log of old failures, with one line in its middle that depends on the work. */
const suite = (line) => `for (let i = 0; i < 2000; i++) {
  console.log(i === 1000 && require('node:fs').existsSync('broken') ? '${line}' : i % 2 ? 'not ok ' + i + ' - old ' + i : 'ok ' + i);
}
process.exit(1);
`;
const redMain = (line, script) =>
  dispatched('2', { files: { ...SHOP, 'suite.js': suite(line) }, repository: { checks: ['node suite.js'] }, script });

test('a new failure among many old ones goes to the agent, and only the old ones are offered for a waiver', async () => {
  const team = await redMain(
    'not ok 1000 - refunds add up',
    steps(addTotal, write('broken', ''), finish(), bash('rm broken'), finish()),
  );
  expect(team.slack.textOf(await team.approve('waive_failing_check'))).toContain('the same with this work');
  expect(team.model.requests[3].last).toMatch(/New failures.*\n- refunds add up\n/);
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  expect(team.remote.list('team/plan')).not.toContain('broken');
});

test('a new failure that stays is shown on the push card as failed', async () => {
  const team = await redMain('not ok 1000 - refunds add up', steps(addTotal, write('broken', ''), finish()));
  await team.press('Review and push what there is');
  const card = team.slack.textOf(await team.checkpoint('before_commit'));
  expect(card).toMatch(/node suite\.js`? failed\n[\s\S]*New failures.*\n- refunds add up/);
  expect(team.raised('waive_failing_check')).toEqual([]);
});

test('a difference in an unknown format leads the waiver card', async () => {
  const team = await redMain('Refund error: off by one', steps(addTotal, write('broken', ''), finish()));
  const card = team.slack.textOf(await team.checkpoint('waive_failing_check'));
  expect(card).toMatch(/not in the output on the starting commit:\nRefund error: off by one/);
  expect(card).not.toContain('the same with this work');
});

test('a starting commit that passed once is checked again before an agent is blamed', async () => {
  let status = 200;
  const calendar = createServer((_, response) => response.writeHead(status).end()).listen(0, '127.0.0.1');
  await once(calendar, 'listening');
  onTestFinished(() => void calendar.close().closeAllConnections());
  const { port } = calendar.address();
  const repository = { checks: [`test ! -e broken && curl -fsS http://127.0.0.1:${port}/`], services: [port] };
  // The agent's own failure has the starting commit checked, and pass.
  const expires = () => {
    status = 500;
    return bash('rm broken');
  };
  const team = await dispatched('2', {
    repository,
    script: steps(addTotal, write('broken', ''), finish(), expires, finish()),
  });
  await team.approve('waive_failing_check');
  await team.checkpoint('before_commit');
  expect(team.model.requests).toHaveLength(5);
});
