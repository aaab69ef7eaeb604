import { expect, test } from 'vitest';
import { checkpointKey, waiverScope } from '../../src/domain/checkpoint-key.ts';
import { journalEntrySchema } from '../../src/domain/journal.ts';
import { parseJson, parseStored } from '../../src/domain/parse.ts';
import { agentSpecSchema } from '../../src/domain/proposal.ts';
import { requesterOf, runSchema } from '../../src/domain/run.ts';
import { member, passed, runOf, spec } from '../store/rows.ts';

const run = { ...runOf('r1'), state: { status: 'live' }, epoch: 0, createdAt: 1, updatedAt: 1, resumedAt: 0 };

test('a parse keeps the order of keys, and keys that the schema does not know', () => {
  const reversed = Object.fromEntries(Object.entries(spec).reverse());
  const proposal = JSON.stringify({ later: 1, spec: reversed, agent: 'executor' });
  const reply = JSON.stringify({
    reply: {
      stop: 'tools',
      usage: { output: 1, input: 1, cacheWrite: 0, cacheRead: 0 },
      calls: [{ input: { z: 1, a: 2 }, name: 'Bash', id: 't1' }],
      text: ' ',
      content: [{ signature: 's', thinking: '', type: 'thinking', later: true }],
    },
    kind: 'reply',
  });
  expect(JSON.stringify(parseJson(agentSpecSchema, proposal, 'spec'))).toBe(proposal);
  expect(JSON.stringify(parseJson(journalEntrySchema, reply, 'journal'))).toBe(reply);
});

test('a value of the wrong shape is named, with the field', () => {
  expect(() => parseStored(runSchema, { ...run, state: { status: 'cancelled' } }, 'run r1')).toThrow(
    /run r1 is damaged at state\.reason/,
  );
});

test("an automation's run is its owner's", () => {
  const origin = { ...run.origin, source: { kind: 'automation', id: 'nightly', owner: member } };
  expect(requesterOf(parseStored(runSchema, { ...run, origin }, 'run'))).toEqual(member);
});

test('checkpoint keys have the formats under which released decisions are stored', () => {
  const commit = checkpointKey.commit('start', 'tree', [passed]);
  expect([
    checkpointKey.spec([{ agent: 'executor', spec }]),
    commit,
    checkpointKey.result(commit, 'r1:1', 2),
    checkpointKey.destructive('r1:1', 'tree'),
    checkpointKey.network(['a.example', 'b.example']),
    checkpointKey.mcp('r1:1', 0, 3, { id: 't1', name: 'mcp__a__b', input: {} }),
    checkpointKey.custom('r1:1', 0, 3),
    checkpointKey.waiver(waiverScope('start', 'false'), 'output', ['b', 'a']),
    checkpointKey.spending('run', 1),
    checkpointKey.question('r1-ab-1', 'continue'),
    checkpointKey.attempt(checkpointKey.failure('model'), 'r1:1', 4),
    checkpointKey.recordsFailure,
  ]).toEqual([
    'spec:1d79e12921a841fcf8fd718ccdf9cc78',
    'commit:f8606e8e87ea21604b6fc48a52f20f64',
    'result:commit:f8606e8e87ea21604b6fc48a52f20f64:r1:1:2',
    'destructive:8bd29ee8e98ec4eca633c62fe8503c79',
    'network:a.example,b.example',
    'mcp:e3b28dd3869896fc1e6e8a2833f37d49',
    'named:r1:1:0:3',
    'waiver:2c8c72cad6062486935fbeebb2ef406c:c2cccc16ddde887694a59e54d48fbbcd',
    'spending:run:1',
    'question:r1-ab-1 continue',
    'trouble:model:r1:1:4',
    'trouble:records',
  ]);
});
