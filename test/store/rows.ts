// The smallest values that the schemas accept.
import { asProse } from '../../src/domain/event.ts';
import { makeSpec } from '../../src/plan/spec.ts';

export const member = { id: 'U0MEMBER', name: 'member' };
export const spec = makeSpec({ phase_id: '1', parent_plan_ref: 'task_plan.md', goal: 'Add', done_when: ['Added'] });
export const passed = { command: 'true', passed: true, output: '', ms: 1 };

export const runOf = (id: string, { channel = 'C1', ...origin } = {}) => ({
  id,
  channel,
  origin: {
    source: { kind: 'person', person: member },
    request: { kind: 'dispatch', query: '1', autoApprove: false },
    ...{ repository: 'shop', title: 'Add', branch: 'team/plan', baseBranch: 'main' },
    ...{ planPath: 'task_plan.md', progressPath: 'progress.md', records: [], setup: [], checks: [] },
    ...origin,
  },
  code: { start: { commit: 'a', parents: [], base: 'a', baseBranch: 'main', conflicts: [] }, head: 'a', merged: {} },
  flow: { kind: 'phases', proposals: [], current: 0 },
});

export const dispatchOf = (id: string, runId = id) => ({
  id,
  runId,
  epoch: 0,
  usd: 0.25,
  assignment: {
    ...{ agent: 'executor', spec, ownChecks: [], role: { kind: 'work' } },
    ...{ base: 'a', from: 'a', checks: [], conflicts: [], notes: [] },
  },
  state: { status: 'working' },
  progress: {
    ...{ entries: 0, opened: 0, toolCalls: 0, wallMs: 0, tokens: 0, returns: 0, since: 0, repairs: 0, checkRounds: 0 },
    ...{ snapshot: 'a', budget: spec.budget, warned: false },
  },
});

export const question = (key: string, reply = 'continue') => ({
  key,
  name: 'open_questions',
  payload: { kind: 'question', reply, label: 'Q1', situation: asProse('Stuck'), questions: [], offers: [] },
});

export const said = (text: string) => ({ kind: 'say', text });

export const pushOf = (runId: string) => ({
  runId,
  commit: runId,
  summary: { phaseId: '1', goal: 'Add', summary: '', criteria: [], doubts: [], approvedBy: member.name },
  link: { state: 'compare', url: 'https://example.com/compare' },
});
