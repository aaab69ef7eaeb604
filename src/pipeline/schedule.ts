import type { Task } from '../plan/return.ts';
import { claims, overlap } from './overlap.ts';

/** A `held` task waits for a person: it keeps its files and frees its worker. */
export type TaskState = 'waiting' | 'running' | 'held' | 'completed' | 'failed';

/** A task that is not listed is waiting. */
type States = Record<string, TaskState>;

/** The tasks to start now, those with the longest chain behind them first. */
export function nextTasks<T extends Task>(tasks: T[], states: States, workers: number): T[] {
  const inState = (state: TaskState) => tasks.filter((task) => stateOf(task.id, states) === state);
  const running = inState('running');
  const taken = claims([...running, ...inState('held')].flatMap((task) => task.files));
  const chain = chainLength(tasks);
  const ready = inState('waiting')
    .filter((task) => task.depends_on.every((id) => stateOf(id, states) === 'completed'))
    .sort((a, b) => chain(b) - chain(a));

  const starting: T[] = [];
  for (const task of ready) {
    if (running.length + starting.length >= workers) break;
    const wanted = claims(task.files);
    if (overlap(wanted, taken)) continue;
    starting.push(task);
    taken.push(...wanted);
  }
  return starting;
}

/** The waiting tasks that depend, at any depth, on a failed one. */
export function blockedTasks<T extends Task>(tasks: T[], states: States): T[] {
  const lost = new Set<Task>(tasks.filter((task) => stateOf(task.id, states) === 'failed'));
  // A set's iterator also visits what is added on the way.
  for (const task of lost) for (const dependant of dependants(task, tasks)) lost.add(dependant);
  return tasks.filter((task) => lost.has(task) && stateOf(task.id, states) === 'waiting');
}

/** Only for graphs without a cycle. */
function chainLength(tasks: Task[]): (task: Task) => number {
  const known = new Map<Task, number>();
  return function length(task): number {
    const result = known.get(task) ?? 1 + Math.max(0, ...dependants(task, tasks).map(length));
    known.set(task, result);
    return result;
  };
}

function dependants(task: Task, tasks: Task[]): Task[] {
  return tasks.filter((other) => other.depends_on.includes(task.id));
}

function stateOf(id: string, states: States): TaskState {
  // Ids come from a model, and "constructor" is a plausible one.
  return (Object.hasOwn(states, id) && states[id]) || 'waiting';
}
