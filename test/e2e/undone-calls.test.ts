import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { service } from '../support/service.ts';
import { bash, TOTAL, write } from '../support/shop.ts';
import { dispatched } from '../support/team.ts';

const addTotal = write('src/total.js', TOTAL);
const told = (team) => team.model.requests.map(({ last }) => last);

test.each([
  ['the stash', 'git stash -qu', 'git stash pop -q', /^served$/m],
  ['/tmp', 'mv notes.md /tmp', 'mv /tmp/notes.md .', /docs.example.com\nYour command was not run again/],
])('work that a call took from %s survives the approval of its host', async (_, putAway, takeBack, result) => {
  const proxy = await service((_, response) => response.end('served'));
  const script = steps(
    bash(`echo mine > notes.md; ${putAway}`),
    bash(`${takeBack} && curl -fs http://docs.example.com/`),
    addTotal,
    finish(),
  );
  const team = await dispatched('2', { script, env: proxy.asProxy });
  await team.approve('before_network_access');
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
  expect(team.remote.read('team/plan', 'notes.md')).toBe('mine\n');
  expect(told(team)[2]).toMatch(result);
});

test('after a rejected `git rm`, git status shows no deletion', async () => {
  const script = steps(addTotal, bash('git rm -q src/legacy.js'), bash('git status --short'), finish());
  const team = await dispatched('2', { script });
  await team.reject('before_destructive_edit');
  await team.checkpoint('before_commit');
  expect(told(team)[3].trim()).toBe('?? src/total.js');
});
