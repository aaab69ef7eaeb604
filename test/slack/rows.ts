// Stored state, as the engine would write it.
import { asProse } from '../../src/domain/event.ts';
import { initialState } from '../../src/pipeline/state.ts';
import { makeSpec } from '../../src/plan/spec.ts';

export const MEMBER = { id: 'U0MEMBER', name: 'member' };

export const spec = (fields = {}) =>
  makeSpec({
    phase_id: '2',
    parent_plan_ref: 'task_plan.md#phase-2',
    goal: 'Add invoice totals',
    done_when: ['Totals include tax', '`npm test` exits 0'],
    ...fields,
  });

export const proposal = (fields = {}) => ({
  agent: 'executor',
  spec: spec(),
  ownChecks: [],
  doubts: { doneWhenInferred: false, vague: false, notForAgent: [], warnings: [] },
  ...fields,
});

export const run = ({ origin: { requester = MEMBER, ...origin } = {}, ...fields } = {}) => ({
  id: 'r1',
  channel: 'C0MAIN',
  epoch: 0,
  createdAt: 0,
  updatedAt: 0,
  resumedAt: 0,
  origin: {
    source: { kind: 'person', person: requester },
    repository: 'shop',
    request: { kind: 'dispatch', query: '2', autoApprove: false },
    title: 'Phase 2: Add invoice totals',
    branch: 'team/plan',
    baseBranch: 'main',
    planPath: 'task_plan.md',
    progressPath: 'progress.md',
    records: [],
    setup: ['npm ci'],
    checks: ['npm test'],
    ...origin,
  },
  state: { status: 'live' },
  flow: { kind: 'phases', proposals: [proposal()], current: 0 },
  code: { start: { commit: 'a', parents: [], base: 'a', baseBranch: 'main', conflicts: [] }, head: 'a', merged: {} },
  ...fields,
});

export const pipeline = (tasks, { phase = 'team-exec', ...fields } = {}) => ({
  kind: 'pipeline',
  team: { ...initialState({ teamName: 'r1', task: 'Invoices', agentCount: 4, at: '2027-01-01T00:00:00Z' }), phase },
  tasks: tasks.map((task) => ({
    ...task,
    done_when: [],
    files: [],
    depends_on: [],
    worker: proposal({ spec: spec({ phase_id: `r1-task-${task.id}` }) }),
  })),
  acceptance: [],
  handoffs: [],
  ...fields,
});

export const outcome = (result = {}, fields = {}) => ({
  n: 1,
  result: {
    phase_id: '2',
    status: 'complete',
    summary: 'Totals now include tax.',
    artifacts: [],
    open_questions: [],
    next_phase_hint: '',
    decided: [],
    rejected: [],
    risks: [],
    ...result,
  },
  checks: [],
  commit: 'b',
  changedFiles: 1,
  wallSeconds: 41,
  toolCalls: 12,
  since: 0,
  at: 1,
  ...fields,
});

export const dispatch = (phaseId, state = { status: 'working' }, progress = {}) => ({
  id: `d-${phaseId}`,
  runId: 'r1',
  epoch: 0,
  usd: 0.25,
  assignment: {
    ...proposal({ spec: spec({ phase_id: phaseId }) }),
    ...{ role: { kind: 'work' }, base: 'a', from: 'a', checks: [], conflicts: [], notes: [] },
  },
  state,
  progress: {
    ...{ entries: 0, opened: 0, snapshot: 'a', budget: spec().budget, toolCalls: 0, wallMs: 0, tokens: 12_000 },
    ...{ returns: 0, since: 0, repairs: 0, checkRounds: 0, warned: false },
    ...progress,
  },
});

const about = { agent: 'executor', spec: spec() };

export const requests = {
  spec: (payload = {}) => ({
    key: 'spec:1',
    name: 'before_subagent_dispatch',
    payload: { kind: 'spec', proposals: [proposal()], warnings: [], ...payload },
  }),
  commit: (payload = {}) => ({
    key: 'commit:1',
    name: 'before_commit',
    about,
    payload: {
      kind: 'commit',
      start: 'a',
      tree: 'b',
      summary: 'Totals now include tax.',
      changes: [{ path: 'src/invoice.ts', status: 'modified', added: 3, removed: 1, binary: false }],
      diff: '-const tax = 0;\n+const tax = rate < 1 && net * rate;',
      diffCut: false,
      checks: [{ command: 'npm test', passed: true, output: '', ms: 4000 }],
      flags: [],
      warnings: [],
      ...payload,
    },
  }),
  network: () => ({
    key: 'network:1',
    name: 'before_network_access',
    about,
    payload: { kind: 'network', call: 'npm install', hosts: ['registry.example.com'] },
  }),
  question: (payload = {}) => ({
    key: `question:entry ${payload.label ?? 'Q1'}`,
    name: 'open_questions',
    about,
    payload: {
      kind: 'question',
      reply: 'continue',
      label: 'Q1',
      entryKey: 'entry',
      situation: asProse('executor is blocked.'),
      questions: ['Which currency?'],
      offers: [],
      ...payload,
    },
  }),
};

export const checkpoint = (request, fields = {}) => ({
  id: '0123456789abcdef01234567',
  runId: 'r1',
  status: 'open',
  current: true,
  hash: 'h',
  request,
  createdAt: 0,
  ...fields,
});
