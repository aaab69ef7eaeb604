import type Anthropic from '@anthropic-ai/sdk';
import { stringify } from 'yaml';
import type { Turn } from './turn.ts';

export type Fault =
  | { kind: 'http'; status: number; type: string; message?: string; retryAfterSeconds?: number }
  // The others strike halfway through the step's content.
  | { kind: 'error_event'; type?: string; message?: string }
  | { kind: 'drop' }
  | { kind: 'stall' };

/** One answer of the model. */
export type Step = {
  /** Reaches the client only if it asked for a thinking `display`. */
  thinking?: string;
  text?: string;
  calls?: { name: string; input: unknown }[];
  /** By default `tool_use` or `end_turn`. With `max_tokens`, the last call's input is cut off. */
  stop?: Anthropic.StopReason | 'compaction' | 'server_timeout';
  /** The `stop_details` of a refusal. */
  refusal?: Partial<Pick<Anthropic.RefusalStopDetails, 'category' | 'explanation'>>;
  usage?: Partial<
    Record<'input_tokens' | 'output_tokens' | 'cache_read_input_tokens' | 'cache_creation_input_tokens', number>
  >;
  fault?: Fault;
};

/**
 * Keep it a function of the turn alone, so that a repeated request gets the same answer.
 * It may hand the turn on to another script, such as `finish()` or `steps()`.
 */
export type Script = (turn: Turn) => Answer | Promise<Answer>;
type Answer = Step | Script;

export function say(text: string): Step {
  return { text };
}

export function call(name: string, input: unknown): Step {
  return { calls: [{ name, input }] };
}

/** Several calls in one turn: `calls(call('Read', …), call('Grep', …))`. */
export function calls(...each: Step[]): Step {
  return { calls: each.flatMap((step) => step.calls ?? []) };
}

type Return = {
  status?: 'complete' | 'partial' | 'blocked';
  summary?: string;
  artifacts?: string[];
  questions?: string[];
  hint?: string;
  [frontMatter: string]: unknown;
};

/** A valid return for the turn's phase. Fields that are not named here go into its front matter. */
export function finish(fields: Return = {}): (turn: Pick<Turn, 'phaseId'>) => Step {
  const { status = 'complete', summary = 'Done.', artifacts = [], questions = [], hint = '', ...extra } = fields;
  const list = (items: string[]) => items.map((item) => `- ${item}`).join('\n');
  const sections = { Summary: summary, Artifacts: list(artifacts), 'Open questions': list(questions) };
  const body = Object.entries({ ...sections, 'Next phase hint': hint })
    .map(([title, text]) => `## ${title}\n${text && `${text}\n`}`)
    .join('\n');
  return ({ phaseId }) => say(`---\n${stringify({ phase_id: phaseId, status, ...extra })}---\n${body}`);
}

export async function resolveStep(answer: Answer, turn: Turn): Promise<Step> {
  return typeof answer === 'function' ? resolveStep(await answer(turn), turn) : answer;
}

/** Answers by the turn's index. The last entry repeats. */
export function steps(...entries: Answer[]): Script {
  return (turn) => entries[Math.min(turn.index, entries.length - 1)] ?? {};
}
