import { choicesFor } from '../../runs/checkpoints/decide.ts';
import { canUndo } from '../../runs/checkpoints/undo.ts';
import type { Checkpoint, Choice, Shown } from '../../store/checkpoints.ts';
import type { Origin } from '../../store/runs.ts';
import type { FileChange } from '../../store/work.ts';
import type { Button } from '../actions.ts';
import { type Blocks, buttonRow, fit, note, type Part } from '../layout.ts';
import type { SlackSettings } from '../settings.ts';
import { brief, bullets, code, count, dollars, join, listed, md, named, quote, type Safe, when } from '../text.ts';
import { answersGiven } from './answered.ts';
import { checkResults } from './result.ts';
import { specCard, specInShort, warnings } from './spec.ts';

/** What a card needs beside the stored state. `room` is the characters that its blocks may hold. */
export type Frame = { settings: Pick<SlackSettings, 'command' | 'approvers'>; room: number };

/** What was too long for a message, to go into the thread. */
export type Overflow = { key: string; name: string; title: string; text: string };

/** The same in the channel and in the thread, so that one file serves both. */
const SHARE_OF_ROOM = 0.6;

export const CHOICES: Record<Choice['choice'], { label: string; done: string; style?: Button['style'] }> = {
  approve: { label: 'Approve', done: 'Approved', style: 'primary' },
  reject: { label: 'Reject', done: 'Rejected', style: 'danger' },
  edit: { label: 'Edit', done: 'Edited' },
  always: { label: 'Always allow for this repository', done: 'Always allowed' },
  draft: { label: 'Have the planner draft it', done: 'Sent to the planner' },
  grant: { label: 'Grant more budget', done: 'More budget granted', style: 'primary' },
  push: { label: 'Review and push what there is', done: 'Sent on to be pushed' },
  skip: { label: 'Skip', done: 'Skipped' },
  retry: { label: 'Retry', done: 'Retried', style: 'primary' },
  revise: { label: 'Send back', done: 'Sent back' },
  answer: { label: 'Answer', done: 'Answered' },
};

const APPROVE_AND_REMEMBER = {
  label: 'Approve and always allow hosts',
  done: 'Approved, with its hosts always allowed,',
};

const wordsFor = (choice: Choice['choice'], { kind }: Shown) =>
  choice === 'always' && kind === 'spec' ? { ...CHOICES.always, ...APPROVE_AND_REMEMBER } : CHOICES[choice];

const TROUBLES = {
  model: 'The model could not be used',
  setup: 'Setup failed',
  git: 'Git failed',
  mcp: 'An MCP server could not be used',
  other: 'The work has stalled',
} as const;

const REPLIES = {
  continue: 'Reply in the thread, and the agent goes on with your answer.',
  revise: 'Press Send back, or reply in the thread, to say what should change.',
  record: 'Reply in the thread. The agents at work and all later ones get your answer.',
} as const;

const EFFECTS = {
  spec: '',
  commit: 'Approve pushes these changes. Send back asks what to change. Reject pushes no code, and keeps the work.',
  result: '',
  destructive: 'Approve keeps the change. Reject undoes it, and the agent is told.',
  network: 'Approve runs the command again with access. Reject goes on without.',
  mcp: 'Approve makes this one call, which the bot cannot undo. On Reject, the agent is told.',
  named: 'On Reject, the agent is told not to take this step.',
  waiver: 'Approve lets this failure stand, on record under your name. Reject has it fixed.',
  trouble: 'The work so far is kept.',
} as const;

const NO_BUDGET = 'A reply in the thread reaches the agent, but gives it no more budget. The button does.';

/** A question that a finished agent has left holds nothing up. */
export const blocksWork = ({ ask: { shown } }: Checkpoint): boolean =>
  shown.kind !== 'question' || shown.reply !== 'record';

function headline(shown: Shown): Safe {
  switch (shown.kind) {
    case 'spec':
      return shown.proposals.length > 1 ? md`Start these ${shown.proposals.length} dispatches?` : md`Start this agent?`;
    case 'commit':
      return md`Push ${count(shown.changes.length, 'changed file')}?`;
    case 'result':
      return md`Accept this result?`;
    case 'destructive':
      return md`Let ${count(shown.files.length, 'file')} be ${[...new Set(shown.files.map(({ how }) => how))].join(' or ')}?`;
    case 'network':
      return md`Allow network access for this run?`;
    case 'mcp':
      return md`Call ${code(shown.tool)}${shown.begun ? ' again' : ''}?`;
    case 'named':
      return md`Let the agent go on?`;
    case 'waiver':
      return md`Waive a check that already failed before this work?`;
    case 'spending':
      return md`Go on past the spending cap?`;
    case 'question':
      return md`${brief(shown.label, 20)}: ${shown.questions.length > 0 ? 'Open questions' : 'What next?'}`;
    case 'trouble':
      return md`${TROUBLES[shown.cause]}`;
  }
}

/** For notifications and lists, where a question is worth more than its heading. */
export function summaryOf({ ask: { name, shown } }: Checkpoint): Safe {
  const asked = shown.kind === 'question' && shown.questions[0] && brief(`${shown.label}: ${shown.questions[0]}`, 100);
  return md`${brief(name, 80)} · ${asked || headline(shown)}`;
}

function changeLine({ path, from, status, added, removed, binary }: FileChange): Safe {
  const name = from ? md`${code(from)} → ${code(path)}` : code(path);
  return join([name, binary ? 'binary' : `+${added} −${removed}`, status !== 'modified' && `(${status})`], ' ');
}

/** Drops the hashes and repeated names from each file's header, and never a line of a hunk. Sets the files apart. */
function withoutPlumbing(diff: string): string {
  let inHeader = false;
  const kept = diff.split('\n').filter((text) => {
    if (/^(diff --git |@@)/.test(text)) inHeader = text.startsWith('diff');
    return !(inHeader && /^(index |--- |\+\+\+ |(new|deleted) file mode 100644$)/.test(text));
  });
  return kept.join('\n').replaceAll('\ndiff --git ', '\n$&').replace(/\n$/, '');
}

/** Files that share a reason share a line. A reason is worded for one file. */
function flagLines(flags: { path: string; why: string }[]): Safe[] {
  const paths = new Map(flags.map(({ why }): [string, Safe[]] => [why, []]));
  for (const { path, why } of flags) paths.get(why)?.push(code(path));
  return [...paths].map(
    ([why, files]) => md`Look closely at ${files.length > 1 ? 'each of ' : ''}${join(files, ', ')}: ${brief(why, 300)}`,
  );
}

function commitCard(shown: Extract<Shown, { kind: 'commit' }>, { branch, baseBranch }: Origin): Part[] {
  const total = (side: 'added' | 'removed') => shown.changes.reduce((sum, change) => sum + change[side], 0);
  const { title, earlier = [] } = shown;
  return [
    title ? md`*Title:* ${brief(title, 200)}` : md``,
    quote(shown.summary),
    warnings([...flagLines(shown.flags), ...shown.warnings]),
    listed('Risks', shown.risks ?? []),
    ...(shown.checks.length > 0 ? checkResults(shown.checks) : [md`*No checks ran* on this code.`]),
    join([
      md`*Changes* for ${code(branch)}: +${total('added')} −${total('removed')}`,
      bullets(shown.changes.map(changeLine)),
    ]),
    earlier.length > 0
      ? join([
          md`*Already on the branch,* and merged into ${named(baseBranch)} with this: ${count(earlier.length, 'file')}`,
          bullets(earlier.map(changeLine)),
        ])
      : md``,
    {
      title: shown.diffCut ? md`*Diff*, its start: the whole is a file in the thread` : md`*Diff*`,
      code: withoutPlumbing(shown.diff),
    },
  ];
}

function body(shown: Shown, origin: Origin): Part[] {
  switch (shown.kind) {
    case 'spec':
      return specCard(shown, origin);
    case 'commit':
      return commitCard(shown, origin);
    case 'result':
      return [
        quote(shown.summary),
        warnings(shown.warnings),
        listed('Risks', shown.risks ?? []),
        ...checkResults(shown.checks),
      ];
    case 'destructive':
      return [
        listed(
          'Files',
          shown.files.map(({ path, how }) => md`${code(path)} ${how === 'wiped' ? 'mostly wiped' : how}`),
        ),
        { title: md`*By this call*`, code: shown.call },
      ];
    case 'network':
      return [listed('Hosts', shown.hosts.map(code)), { title: md`*Wanted by*`, code: shown.call }];
    case 'mcp':
      return [
        warnings(
          shown.begun
            ? ['This call was cut short, and may already have taken effect. Check before you repeat it.']
            : [],
        ),
        { title: md`*Its input*`, code: shown.input },
      ];
    case 'named':
      return [quote(shown.text)];
    case 'waiver':
      return [
        { title: md`*The check*`, code: shown.command },
        ...(shown.output === shown.startOutput
          ? [
              {
                title: md`*Its output*, the same with this work and on the starting commit`,
                code: shown.output || '(none)',
              },
            ]
          : [
              { title: md`*Its output with this work*`, code: shown.output || '(none)' },
              { title: md`*Its output on the starting commit*`, code: shown.startOutput || '(none)' },
            ]),
      ];
    case 'spending': {
      const [who, scope] = shown.scope === 'run' ? ['This run has', 'a run'] : ['Today all runs have', 'a day'];
      return [md`${who} cost ${dollars(shown.spentUsd)}, and the cap for ${scope} is ${dollars(shown.capUsd)}.`];
    }
    case 'question':
      return [quote(shown.situation), listed(shown.questions.length > 1 ? 'Questions' : 'Question', shown.questions)];
    case 'trouble':
      return [quote(shown.reason), { title: md`*Output*`, code: shown.output ?? '' }];
  }
}

/** What each way of deciding leads to. A reply has no button to stand for it, so that advice is not small print. */
function advice(shown: Shown): Part {
  if (shown.kind === 'spending') {
    const next = dollars((Math.floor(shown.spentUsd / shown.capUsd) + 1) * shown.capUsd);
    return { note: md`Approve goes on, and asks again at ${next}. Reject stops the run, and keeps its work.` };
  }
  if (shown.kind !== 'question') return { note: md`${EFFECTS[shown.kind]}` };
  if (shown.offers.includes('grant')) return { note: md`${NO_BUDGET}` };
  return shown.reply === 'none' ? md`` : md`💬 ${REPLIES[shown.reply]}`;
}

export const undoButton = ({ id }: Checkpoint): Button => ({
  label: 'Undo reject',
  action: { do: 'undo', checkpoint: id },
});

function buttonsOf(card: Checkpoint, { settings }: Frame): Blocks {
  const { id: checkpoint, ask, status } = card;
  const offered = status === 'open' ? choicesFor(ask) : [];
  const choices = offered.flatMap((choice): Button[] => {
    if (choice === 'answer' || (choice === 'always' && settings.approvers.alwaysAllow.length === 0)) return [];
    const { label, style } = wordsFor(choice, ask.shown);
    if (choice === 'revise') return [{ label, action: { do: 'send-back', checkpoint } }];
    return [
      { label, style, action: choice === 'edit' ? { do: 'edit', checkpoint } : { do: 'decide', checkpoint, choice } },
    ];
  });
  const hasSpec = ask.about !== undefined || ask.shown.kind === 'spec';
  const spec: Button = { label: 'Full spec', action: { do: 'spec', checkpoint } };
  return buttonRow([...choices, canUndo(card) && undoButton(card), hasSpec && spec]);
}

function verdictOf({ ask, decision }: Checkpoint): Safe {
  if (decision) {
    const what = join([wordsFor(decision.choice, ask.shown).done, 'by', brief(decision.by.name, 80)], ' ');
    return md`${decision.choice === 'reject' ? '🚫' : decision.choice === 'revise' ? '↩️' : '✅'} *${what}*, ${when(decision.at)}`;
  }
  return md`⌛ *No longer open:* what it showed has changed, or the run has stopped or moved on.`;
}

/** A checkpoint in full, with its buttons while it is open. */
export function checkpointBlocks(checkpoint: Checkpoint, origin: Origin, frame: Frame) {
  const { id, ask } = checkpoint;
  const about =
    ask.about &&
    ask.shown.kind !== 'spec' &&
    specInShort(ask.about.spec, 'checks' in ask.shown ? ask.shown.checks : []);
  // The criteria lead where the work is judged by them. Elsewhere they are background.
  const judged = ask.shown.kind === 'commit' || ask.shown.kind === 'result';
  const fitted = fit(
    [about && !judged ? { note: about } : about, answersGiven(ask.answers), ...body(ask.shown, origin)],
    frame.room * SHARE_OF_ROOM,
  );
  const name = `checkpoint-${id.slice(0, 8)}.txt`;
  const overflow = fitted.whole && { key: `whole:${id}`, name, title: `${ask.name}, in full`, text: fitted.whole };
  const asker = about && !judged && ask.about && named(ask.about.agent.slice(0, 40));
  const title = md`*${headline(ask.shown)}*  ${code(ask.name.slice(0, 80))}`;
  const head = fit([join([title, asker], ' · ')], 400);
  const ending = fit([checkpoint.status === 'open' ? advice(ask.shown) : verdictOf(checkpoint)], 400);
  const blocks = [
    ...head.blocks,
    ...fitted.blocks,
    ...(overflow ? note(md`✂️ Too long for a card. All of it is in the thread, as ${code(name)}.`) : []),
    ...ending.blocks,
    ...buttonsOf(checkpoint, frame),
  ];
  return { blocks, chars: head.chars + fitted.chars + ending.chars, overflow: overflow || undefined };
}
