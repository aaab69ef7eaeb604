// What only the person who asked sees.
import type { listAgents, listPhases } from '../../runs/commands/browse.ts';
import type { Refused } from '../../runs/commands/draft.ts';
import type { Run } from '../../store/runs.ts';
import type { Button, Place } from '../actions.ts';
import { buttonRow, fit, type Message, message, note, type Part } from '../layout.ts';
import { LIMITS } from '../limits.ts';
import { brief, code, join, listed, md, type Text, when } from '../text.ts';
import { STATUS_ICONS } from './result.ts';
import { type Listed, statusInList } from './run.ts';

type Found<List extends (...args: never[]) => unknown> = Extract<Awaited<ReturnType<List>>, { ok: true }>;

const PHASE_ICONS = { ...STATUS_ICONS, open: '▫️', running: '🔄', waiting: '✋' };

function answer(summary: Text, parts: (Part | false)[], buttons: (Button | false)[] = []): Message {
  const { blocks, whole } = fit(parts, LIMITS.messageText - 1000);
  return message(md`${summary}`, blocks, whole ? note(md`✂️ Shortened to fit.`) : [], buttonRow(buttons));
}

export const say = (text: Text): Message => answer(text, [md`${text}`]);

export function refusal({ reason, phases = [], noPlan }: Refused, place: Place): Message {
  const rows = phases.map(({ id, title, line }) => md`*${brief(id, 40)}* ${brief(title, 100)} (line ${line})`);
  const draft: Button = { label: 'Draft a plan', action: { do: 'draft-plan', ...place }, style: 'primary' };
  return answer(reason, [md`${reason}`, listed('Phases', rows)], [!!noPlan && draft]);
}

export function planPage({ planPath, phases }: Found<typeof listPhases>, place: Place, wanted: number): Message {
  const pages = Math.max(1, Math.ceil(phases.length / LIMITS.rowsAPage));
  const page = Math.min(Math.max(wanted, 1), pages);
  const done = phases.filter(({ state }) => state === 'complete').length;
  const head = join(
    [md`${code(planPath)}: ${done} of ${phases.length} phases complete`, pages > 1 && `page ${page} of ${pages}`],
    ' · ',
  );
  const rows = phases.slice((page - 1) * LIMITS.rowsAPage, page * LIMITS.rowsAPage).map(
    ({ id, title, state, runId, doubtful }): Part => ({
      row: join(
        [
          md`${PHASE_ICONS[state]} *${brief(id, 40)}* ${brief(title, 200)} · ${state}`,
          runId ? md`in run ${code(runId)}` : doubtful && '(changed since its result)',
        ],
        ' ',
      ),
      button: { label: 'Dispatch', action: { do: 'dispatch', ...place, phase: id } },
    }),
  );
  const turn = (label: string, to: number): Button => ({ label, action: { do: 'plan', ...place, page: to } });
  return answer(
    head,
    [head, ...rows],
    [page > 1 && turn('Previous', page - 1), page < pages && turn('Next', page + 1)],
  );
}

export function agentList({ agents, broken }: Found<typeof listAgents>, repository: string): Message {
  const rows = agents.map(({ name, model, source, description }) =>
    join([md`${code(name)} (${brief(model, 40)}, ${brief(source, 100)})`, brief(description, 160)], ' '),
  );
  const faults = broken.map(({ path, reason }) => md`${code(path)}: ${brief(reason, 300)}`);
  return answer(`The agents of ${repository}`, [listed('Broken agent files', faults), listed('Agents', rows)]);
}

export function runList(question: string, runs: Listed[], buttonFor: (run: Run) => Button): Message {
  const rows = runs.slice(0, LIMITS.rowsAPage).map((one): Part => {
    const { run } = one;
    const { icon, label } = statusInList(one);
    const about = join([code(run.id), label, brief(run.origin.requester.name, 40), when(run.createdAt)], ' · ');
    return { row: md`${icon} *${brief(run.origin.title, 150)}*\n${about}`, button: buttonFor(run) };
  });
  const more = runs.length > rows.length && { note: md`These are the newest. For an older one, give its id.` };
  return answer(question, [md`${question}`, ...rows, more]);
}

export function repositoryList(names: string[], current: string, command: string): Message {
  const head = md`This channel works on ${code(current)}.`;
  const others = names.filter((name) => name !== current).map(code);
  return answer(head, [head, listed(`Switch with ${command} repo NAME`, others)]);
}

const USAGE = {
  dispatch: [
    '<phase> [--agent NAME] [--auto-approve] [--plan PATH] [--base BRANCH] [--repo NAME]',
    'A phase of the plan, by its id or words of its title. Also `next`, `2-4` or `all`',
  ],
  run: [
    '[N:AGENT] <task> [--workers N] [--auto-approve] [--base BRANCH] [--repo NAME]',
    'Plans a task, works it in parallel, verifies and fixes it',
  ],
  plan: ['[--plan PATH] [--base BRANCH] [--repo NAME]', 'The phases and their state'],
  status: ['[run]', 'Where a run stands'],
  cancel: ['[run] [--discard]', 'Stops a run, and keeps its work unless you discard it'],
  resume: ['[run]', 'Goes on with a cancelled run'],
  repo: ['[name]', "Shows or sets this channel's repository"],
  agents: ['[--repo NAME]', 'The agents that you can name'],
  help: ['', 'This list'],
} as const;

export const usageOf = (command: string, name: keyof typeof USAGE) => code(`${command} ${name} ${USAGE[name][0]}`);

export function help(command: string): Message {
  const names = Object.keys(USAGE) as (keyof typeof USAGE)[];
  const rows = names.map((name) => join([usageOf(command, name), USAGE[name][1]]));
  const talk = md`${code(command)} alone opens a form. Mention me in any thread to start a run from it, or in a run's thread to steer it.`;
  const rule = md`No agent starts and no code is pushed before an approval. Answer questions in the run's thread.`;
  return answer(`How to use ${command}`, [join(rows, '\n\n'), talk, { note: rule }]);
}
