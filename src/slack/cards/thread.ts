import type { Checkpoint } from '../../store/checkpoints.ts';
import type { Content } from '../../store/posts.ts';
import type { Run } from '../../store/runs.ts';
import { buttonRow, fit, message, note, type Part } from '../layout.ts';
import { brief, code, join, md, mention } from '../text.ts';
import { blocksWork, checkpointBlocks, type Frame, summaryOf } from './checkpoint.ts';
import { iconOf, phaseName, resultInFull, statusOf } from './result.ts';
import type { Drawn } from './run.ts';
import { specInShort } from './spec.ts';

type Of<Kind> = Extract<Content, { kind: Kind }>;

export function checkpointPost(checkpoint: Checkpoint, { origin }: Run, frame: Frame): Drawn {
  const { blocks, overflow } = checkpointBlocks(checkpoint, origin, frame);
  const requester = checkpoint.status === 'open' && mention(origin.requester.id);
  const need = blocksWork(checkpoint) ? 'this run is waiting.' : 'a question for you. Nothing waits on it.';
  const summary = join([requester, summaryOf(checkpoint), brief(origin.title, 120)], ' · ');
  return {
    message: message(summary, requester ? note(md`${requester}, ${need}`) : [], blocks),
    overflows: overflow ? [overflow] : [],
  };
}

/** `key` names the file for what does not fit. */
export function fitOrAttach(parts: Part[], key: string, name: string, frame: Frame) {
  const { blocks, whole: text } = fit(parts, frame.room - 400);
  if (!text) return { blocks, overflows: [] };
  return {
    blocks: [...blocks, ...note(md`✂️ Too long for a message. All of it follows as ${code(name)}.`)],
    overflows: [{ key: `whole:${key}`, name, title: name, text }],
  };
}

export function dispatchPost(content: Of<'dispatch'>, key: string, run: Run, frame: Frame): Drawn {
  const { agent, spec, outcome } = content;
  const icon = outcome ? iconOf(outcome) : '▶️';
  const state = outcome ? statusOf(outcome) : 'dispatched';
  const head = md`${icon} *${brief(agent, 40)}* on ${phaseName(run, spec.phase_id)}: ${state}`;
  const parts = [head, specInShort(spec, outcome?.checks), ...(outcome ? resultInFull(outcome) : [])];
  const { blocks, overflows } = fitOrAttach(parts, `${key}:${outcome?.n ?? 0}`, 'result.txt', frame);
  const button = { label: 'Full spec', action: { do: 'dispatch-spec' as const, run: run.id, post: key } };
  const transcript = { label: 'Transcript', action: { do: 'transcript' as const, run: run.id, phase: spec.phase_id } };
  const summary = join([head, brief(outcome?.result.summary ?? spec.goal, 200)], ' · ');
  return { message: message(summary, blocks, buttonRow([button, transcript])), overflows };
}

export function noticePost({ text, notify }: Of<'notice'>, key: string, run: Run, frame: Frame): Drawn {
  const whole = join([notify && mention(run.origin.requester.id), text], ' · ');
  const { blocks, overflows } = fitOrAttach([whole], key, 'notice.txt', frame);
  return { message: message(whole.plain.trim() ? whole : md`Run ${run.id}`, blocks), overflows };
}
