import type { Limits } from '../../pipeline/limits.ts';
import { checkCommands } from '../../plan/checks.ts';
import type { Budget, PhaseSpec } from '../../plan/spec.ts';
import type { Shown } from '../../store/checkpoints.ts';
import type { Origin } from '../../store/runs.ts';
import type { Proposal } from '../../store/work.ts';
import type { Part } from '../layout.ts';
import { brief, bullets, code, codes, count, join, line, listed, md, quote, type Safe } from '../text.ts';

const SEPARATE_PROPOSALS = 8;
const SEPARATE_NOTES = 4;
const SHORT_CRITERIA = 3;

const budgetOf = (budget: Budget) => `${count(budget.max_tool_calls, 'tool call')}, ${budget.max_wall_seconds} s`;

const aims = (spec: PhaseSpec): Safe => join([md`*Goal:* ${line(spec.goal)}`, listed('Done when', spec.done_when)]);

/** Every field of a spec but its aims, by name. */
function termsOf({ agent, spec }: { agent: string; spec: PhaseSpec }): [string, Safe][] {
  const { inputs, return_contract: returns } = spec;
  return [
    ['Agent', code(agent)],
    ['Plan', code(spec.parent_plan_ref)],
    ['Reads first', codes(inputs.files)],
    ['Memories', codes(inputs.memory_keys)],
    ['Tools', codes(spec.tools_allowed)],
    ['Denied', codes(spec.tools_denied)],
    ['Budget', md`${budgetOf(spec.budget)}`],
    ['Checkpoints', codes(spec.hitl_checkpoints)],
    ['Returns', md`${returns.format} with ${codes(returns.fields)}`],
  ];
}

const terms = (rows: [string, Safe][]) => join(rows.map(([name, value]) => md`*${name}:* ${value}`));

export const warnings = (texts: (string | Safe)[]): Safe =>
  join(texts.map((text) => md`⚠️ ${typeof text === 'string' ? line(text) : text}`));

function doubtsOf({ doubts }: Proposal): Safe {
  if (!doubts) return md``;
  const { vague, doneWhenInferred, notForAgent } = doubts;
  const inferred = doneWhenInferred
    ? ['The phase states no criteria, so these were inferred. Confirm or edit them.']
    : [];
  const guesses = vague
    ? ['The phase says too little to infer criteria from. Edit them, or have them drafted.']
    : inferred;
  return join([warnings([...guesses, ...doubts.warnings]), listed('Not for the agent', notForAgent)]);
}

export function specInShort({ agent, spec }: { agent: string; spec: PhaseSpec }): Part {
  const criteria = spec.done_when.slice(0, SHORT_CRITERIA).map((criterion) => brief(criterion, 150));
  const more = spec.done_when.length - criteria.length;
  return join([
    md`*Goal:* ${brief(spec.goal, 300)} (${code(agent)}, phase ${code(spec.phase_id)})`,
    bullets(more > 0 ? [...criteria, `and ${more} more in the full spec`] : criteria),
  ]);
}

const specInFull = (about: { agent: string; spec: PhaseSpec }): Part[] => [
  aims(about.spec),
  terms([['Phase', code(about.spec.phase_id)], ...termsOf(about)]),
];

/** What all the specs share is said once. */
function manyProposals(proposals: Proposal[]): Part[] {
  const inputs = proposals.map(({ spec }) => new Set(spec.inputs.files));
  const common = new Set([...(inputs[0] ?? [])].filter((file) => inputs.every((files) => files.has(file))));
  const all = proposals.map(({ agent, spec }) =>
    termsOf({ agent, spec: { ...spec, inputs: { ...spec.inputs, files: [...common] } } }),
  );
  const isShared = (value: Safe, row: number) => all.every((rows) => rows[row]?.[1].plain === value.plain);
  const shared = all[0]?.filter(([, value], row) => isShared(value, row)) ?? [];
  const names = new Set(shared.map(([name]) => name));
  const each = proposals.map((proposal, i) => {
    const { spec, after = [] } = proposal;
    const own = spec.inputs.files.filter((file) => !common.has(file));
    const rows = all[i]?.filter(([name]) => !names.has(name)) ?? [];
    return {
      id: code(spec.phase_id),
      aims: join([
        md`*${line(spec.goal)}* ${code(spec.phase_id)}`,
        bullets(spec.done_when),
        after.length > 0 && md`*After:* ${codes(after)}`,
        doubtsOf(proposal),
      ]),
      terms: terms(own.length > 0 ? [...rows, ['Also reads', codes(own)]] : rows),
    };
  });
  const sharedPart = md`*In every spec*\n${terms(shared)}`;
  if (each.length <= SEPARATE_PROPOSALS) return [...each.map((one) => join([one.aims, one.terms])), sharedPart];
  // Apart, so that one spec's terms never crowd out another's goal.
  const differences = each.map((one) => one.terms.plain !== '' && join([one.id, one.terms]));
  return [join(each.map((one) => one.aims)), sharedPart, join(differences)];
}

function limitsOf(limits: Limits): Part[] {
  const rows: [string, Safe][] = [
    ['Agents', codes(limits.agents)],
    ['Tools', codes(limits.tools)],
    ['Budget of each', md`${budgetOf(limits.budget)}`],
    ['Fix attempts', md`${limits.attempts}`],
  ];
  return [md`*Limits for later dispatches*, which ask again only when outside them\n${terms(rows)}`];
}

/** The first few stand apart, and the rest share a part, as a card has only so many blocks. */
function inputsOf(notes: { title: string; text: string }[]): Part[] {
  const rest = notes.slice(SEPARATE_NOTES).map(({ title, text }) => `${title}\n${text}`);
  return [
    ...notes
      .slice(0, SEPARATE_NOTES)
      .map(({ title, text }) => ({ title: md`*Input:* ${brief(title, 150)}`, code: text })),
    { title: md`*More inputs*`, code: rest.join('\n\n') },
  ];
}

/** Everything that `before_subagent_dispatch` approves. */
export function specCard(shown: Extract<Shown, { kind: 'spec' }>, { request, setup, title }: Origin): Part[] {
  const { proposals, limits } = shown;
  const checks = new Set([
    ...proposals.flatMap(({ spec }) => checkCommands(spec.done_when)),
    ...(limits?.checks ?? []),
  ]);
  const inSpecs = new Set(proposals.flatMap(({ spec }) => spec.done_when));
  const acceptance = listed('Acceptance criteria', limits?.criteria.filter((line) => !inSpecs.has(line)) ?? []);
  const prompts = (commands: Iterable<string>) => [...commands].map((command) => `$ ${command}`).join('\n');
  return [
    request.kind === 'run' && request.task !== title ? md`*Task*\n${quote(request.task)}` : md``,
    ...(proposals.length > 1
      ? [acceptance, ...manyProposals(proposals)]
      : proposals.flatMap((proposal) => specInFull(proposal).toSpliced(1, 0, acceptance, doubtsOf(proposal)))),
    ...inputsOf('notes' in request ? request.notes : []),
    { title: md`*Setup*, before the agent starts`, code: prompts(setup) },
    checks.size > 0 ? { title: md`*Checks* that the bot will run`, code: prompts(checks) } : md`*No checks will run*`,
    ...(limits ? limitsOf(limits) : []),
    warnings([
      ...shown.warnings,
      ...(request.autoApprove
        ? [md`*Auto-approve is on:* the \`reviewer\` agent decides on the result and the push in a person's place.`]
        : []),
    ]),
  ];
}
