import { expect, test } from 'vitest';
import { missingApproval } from '../../src/steps/dispatch/gate.ts';
import { limitsFrom } from '../../src/steps/dispatch/specs.ts';
import { spec } from '../store/rows.ts';

const shown = { agent: 'executor', spec, ownChecks: [] };
const later = { ...shown, spec: { ...spec, phase_id: '1-conflict' } };
const limits = limitsFrom(['executor'], [spec], { checks: [], attempts: 2 });
const card = (choice, more = {}) => [
  { request: { payload: { kind: 'spec', proposals: [shown], ...more } }, decision: choice && { choice } },
];

test.each([
  ['the very spec that was approved', card('approve'), shown, 0],
  ['a spec within approved limits', card('always', { limits }), later, 2],
])('%s passes', (_, checkpoints, proposal, attempt) => {
  expect(missingApproval(checkpoints, proposal, attempt)).toBeUndefined();
});

test.each([
  ['an undecided spec', card(undefined, { limits }), shown, 0],
  ['a rejected spec', card('reject', { limits }), shown, 0],
  ['a spec that has changed', card('approve'), { ...shown, spec: { ...spec, goal: 'Delete' } }, 0],
  ['another agent', card('approve', { limits }), { ...shown, agent: 'debugger' }, 0],
  ['one attempt too many', card('approve', { limits }), later, 3],
])('%s needs a card', (_, checkpoints, proposal, attempt) => {
  expect(missingApproval(checkpoints, proposal, attempt)?.kind).toBe('outside-limits');
});
