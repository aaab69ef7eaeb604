import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { bash, TOTAL, write } from '../support/shop.ts';
import { dispatched } from '../support/team.ts';

test('an agent is told when a failed command has left its work in the stash', async () => {
  const between = (command) => bash(`git stash -qu && ${command} && git stash pop -q`);
  const script = steps(
    write('src/total.js', TOTAL),
    between('true'),
    between('false'),
    bash('git stash pop'),
    finish(),
  );
  const team = await dispatched('2', { script });
  await team.checkpoint('before_commit');
  const warned = team.model.requests.map(({ last }) => last.includes('run git stash pop'));
  expect(warned).toEqual([false, false, false, true, false]);
});
