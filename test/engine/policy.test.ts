import { expect, test } from 'vitest';
import { cancelReason, choicesFor, decisionProblem } from '../../src/engine/policy.ts';
import { member, runOf } from '../store/rows.ts';

const strict = { otherThanRequester: true, alwaysAllow: ['U0ADMIN'] };
const problem = (personId, choice, policy = strict) => decisionProblem(policy, runOf('r1'), personId, choice)?.kind;

test.each(['approve', 'always', 'draft', 'grant', 'push', 'skip', 'retry'])('%s needs someone else', (choice) => {
  expect(problem(member.id, choice)).toBe('needs-other-approver');
  expect(problem('U0ADMIN', choice)).toBeUndefined();
});

test.each(['reject', 'edit', 'revise', 'answer'])('%s is open to the requester', (choice) => {
  expect(problem(member.id, choice)).toBeUndefined();
});

test('by default a requester approves their own run, and nobody allows a host for good', () => {
  const usual = { otherThanRequester: false, alwaysAllow: [] };
  expect(problem(member.id, 'approve', usual)).toBeUndefined();
  expect(problem(member.id, 'always', usual)).toBe('may-not-allow-always');
});

test.each([
  ['spending', 'reject', 'spending-rejected'],
  ['spec', 'reject', 'agent-rejected'],
  ['spending', 'approve', undefined],
  ['network', 'reject', undefined],
])('at %s, the reason that %s gives to cancel is %s', (kind, choice, reason) => {
  expect(cancelReason({ payload: { kind, proposals: [] } }, { choice, by: member })?.kind).toBe(reason);
});

test.each([
  [{ kind: 'spec', proposals: [{}, {}] }, 'approve reject'],
  [{ kind: 'spec', proposals: [{ doubts: { doneWhenInferred: true } }] }, 'approve reject edit draft'],
  [{ kind: 'spec', proposals: [{ after: [] }], limits: {}, hosts: ['example.com'] }, 'approve revise reject always'],
  [{ kind: 'commit' }, 'approve revise reject'],
  [{ kind: 'question', reply: 'revise', offers: ['push'] }, 'revise push'],
  [{ kind: 'question', reply: 'continue', offers: [] }, ''],
  [{ kind: 'failure' }, 'retry'],
])('%j offers "%s"', (payload, choices) => {
  expect(choicesFor({ payload }).join(' ')).toBe(choices);
});
