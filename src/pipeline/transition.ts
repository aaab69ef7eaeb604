import { NOT_CANCELLED, type Stage, type TeamState } from './state.ts';

type Transition = { ok: true; state: TeamState } | { ok: false; reason: string };
type Phase = TeamState['phase'];
type Cause = { reason: string; at: string };

/** Every transition except `cancel`, from any stage, and `resume`. */
const NEXT: Record<Phase, Phase[]> = {
  'team-plan': ['team-prd'],
  'team-prd': ['team-exec'],
  'team-exec': ['team-verify'],
  'team-verify': ['team-fix', 'complete', 'failed'],
  'team-fix': ['team-exec', 'team-verify', 'complete', 'failed'],
  complete: [],
  failed: [],
  cancelled: [],
};

/** Why a stage cannot be entered, whichever stage the run comes from. */
const GUARDS: Partial<Record<Phase, (state: TeamState) => string | undefined>> = {
  'team-exec': noPlan,
  'team-verify': (state) => badCounter(state.execution) ?? unfinishedTasks(state),
  'team-fix': noAttemptLeft,
};

export function transition(state: TeamState, to: Stage | 'complete' | 'failed', why: Cause): Transition {
  if (state.cancel.requested) return refuse('The run is cancelled.');
  const next = NEXT[state.phase];
  if (next.length === 0) return refuse(`The run is already ${state.phase}.`);
  if (!next.includes(to)) return refuse(`${state.phase} cannot go to ${to}, only to ${next.join(', ')}.`);
  return enter(state, to, why);
}

/** Cancelling twice changes nothing, except that a discard still gives up the right to resume. */
export function cancel(state: TeamState, why: Cause & { discard: boolean }): Transition {
  if (state.phase === 'cancelled') {
    const preserve_for_resume = state.cancel.preserve_for_resume && !why.discard;
    return { ok: true, state: { ...state, cancel: { ...state.cancel, preserve_for_resume } } };
  }
  if (!isStage(state.phase)) return refuse(`The run is already ${state.phase}, so there is nothing to cancel.`);
  const request = { requested: true, requested_at: why.at, preserve_for_resume: !why.discard };
  return enter({ ...state, cancel: request }, 'cancelled', why);
}

/** Fix attempts that were used still count. */
export function resume(state: TeamState, to: 'team-plan' | 'team-exec', why: Cause): Transition {
  if (state.phase !== 'cancelled') {
    return refuse(`Only a cancelled run can be resumed, and this one is ${state.active ? 'in ' : ''}${state.phase}.`);
  }
  if (!state.cancel.preserve_for_resume) return refuse('The run was cancelled with --discard. Start a new run.');
  return enter({ ...state, cancel: { ...NOT_CANCELLED } }, to, why);
}

function enter(state: TeamState, phase: Phase, { reason, at }: Cause): Transition {
  const obstacle = GUARDS[phase]?.(state);
  if (obstacle) return refuse(`Cannot enter ${phase}: ${obstacle}.`);
  const { execution, fix_loop } = state;
  const active = isStage(phase);
  return {
    ok: true,
    state: {
      ...state,
      phase,
      active,
      phase_history: [...state.phase_history, { phase, entered_at: at, reason }],
      execution: active ? execution : { ...execution, workers_active: 0 },
      fix_loop: {
        ...fix_loop,
        attempt: fix_loop.attempt + (phase === 'team-fix' ? 1 : 0),
        last_failure_reason: phase === 'team-fix' || phase === 'failed' ? reason : fix_loop.last_failure_reason,
      },
    },
  };
}

function noPlan({ artifacts }: TeamState): string | undefined {
  return artifacts.plan_path || artifacts.prd_path ? undefined : 'there is neither a plan_path nor a prd_path';
}

function unfinishedTasks({ execution }: TeamState): string | undefined {
  const total = execution.tasks_total;
  const ended = execution.tasks_completed + execution.tasks_failed;
  if (total === 0) return 'tasks_total is 0, so there is nothing to verify';
  return ended === total ? undefined : `${ended} tasks are completed or failed, but tasks_total is ${total}`;
}

function noAttemptLeft({ fix_loop: { attempt, max_attempts } }: TeamState): string | undefined {
  const spent = attempt >= max_attempts ? `all ${max_attempts} fix attempts are used` : undefined;
  return badCounter({ attempt, max_attempts }) ?? spent;
}

function badCounter(counters: Record<string, number>): string | undefined {
  const bad = Object.entries(counters).find(([, value]) => !Number.isSafeInteger(value) || value < 0);
  return bad && `${bad[0]} is ${bad[1]}, and must be a whole number, 0 or more`;
}

function isStage(phase: Phase): boolean {
  return NEXT[phase].length > 0;
}

function refuse(reason: string): Transition {
  return { ok: false, reason };
}
