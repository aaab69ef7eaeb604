import { expect, test } from 'vitest';
import { outsideLimits } from '../../src/pipeline/limits.ts';
import { makeSpec } from '../../src/plan/spec.ts';

const budget = { max_tool_calls: 80, max_wall_seconds: 600 };
const limits = {
  agents: ['executor'],
  tools: ['Read', 'Edit', 'Bash(npm test:*)'],
  budget,
  checks: ['npm test'],
  criteria: [],
  attempts: 3,
};

function gate({ agent = 'Executor', attempt = 3, ...fields }) {
  const spec = makeSpec({
    phase_id: 'r1-fix-3',
    parent_plan_ref: 'task_plan.md',
    goal: 'Mend the totals',
    done_when: ['`npm test` exits 0', 'Totals are rounded'],
    tools_allowed: ['Read', 'Edit(src/**)', 'Bash(npm test:*)'],
    budget,
    ...fields,
  });
  return outsideLimits({ agent, spec, attempt }, limits);
}

test('a dispatch at its limits, or with narrower tools, passes', () => {
  expect(gate({})).toBeUndefined();
});

test.each([
  ['agent debugger', { agent: 'debugger' }],
  ['tool Bash was', { tools_allowed: ['Bash'] }],
  ['tool Bash(npm:*)', { tools_allowed: ['Bash(npm:*)'] }],
  ['81 tool calls', { budget: { ...budget, max_tool_calls: 81 } }],
  ['601 seconds', { budget: { ...budget, max_wall_seconds: 601 } }],
  ['4 attempts', { attempt: 4 }],
  ['NaN attempts', { attempt: Number.NaN }],
  ['npm test && make deploy', { done_when: ['`npm test && make deploy` exits 0'] }],
  ['before_destructive_edit', { hitl_checkpoints: ['before_commit'] }],
])('a person is asked about: %s', (words, change) => {
  expect(gate(change)).toContain(words);
});
