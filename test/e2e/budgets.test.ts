import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { parseTaskPlan } from '../../src/plan/run-files.ts';
import { runScript, task, write } from '../support/shop.ts';
import { requestsOf, stages } from '../support/stories.ts';
import { startTeam } from '../support/team.ts';

test('the planner sizes each task, and a worker at its budget is granted more with no fix round', async () => {
  const sized = [
    task('a', { budget: { max_tool_calls: 2 } }),
    task('b', { budget: { max_tool_calls: 150, max_wall_seconds: 1800 } }),
  ];
  const excessive = [task('a', { budget: { max_wall_seconds: 86_400 } })];
  const last = write('a.txt', 'a\n');
  const team = await startTeam({
    script: runScript(sized, {
      plan: steps(finish({ tasks: excessive }), finish({ tasks: sized })),
      'task-a': steps(write('one.txt', '1\n'), write('two.txt', '2\n'), last, last, finish()),
    }),
  });
  await team.slack.command('run Write a and b');
  await team.approve('before_subagent_dispatch');
  const graph = team.slack.textOf(await team.approve('before_subagent_dispatch'));
  expect(requestsOf(team, 'plan')[1].last).toContain('has a budget above');
  expect(graph).toMatch(/Write a\.txt[\s\S]*2 tool calls in 10m[\s\S]*Write b\.txt[\s\S]*150 tool calls in 30m/);

  await team.press('Grant more budget');
  await team.approve('before_commit');
  expect(stages(await team.reaches('complete'))).not.toContain('team-fix');
  expect(team.remote.read(team.runBranch(), 'a.txt')).toBe('a\n');
  expect(requestsOf(team, 'task-b')[0].spec.budget).toEqual(sized[1].budget);
  expect(parseTaskPlan(team.record('task_plan.md'))).toEqual(sized);
});
