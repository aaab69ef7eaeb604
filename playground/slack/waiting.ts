import { profileOf } from './directory.ts';
import { textOf } from './reading.ts';
import type { Message, Team } from './team.ts';

const indent = (text: string, by: string) => text.replace(/^/gm, by);

function describe(message: Message): string {
  const { ts, user, ephemeralTo, edits } = message;
  const notes = [ephemeralTo && `only for ${profileOf(ephemeralTo)?.name}`, edits > 0 && `edits: ${edits}`];
  return `${[ts, profileOf(user)?.name, ...notes].filter(Boolean).join(' · ')}\n${indent(textOf(message), '  ')}`;
}

/** The workspace as text: each channel with its threads, then what went wrong. */
export function dump(team: Team): string {
  const channels = team.channels.map(({ id, name }): [string, string[]] => [
    `#${name}`,
    team.messages
      .filter(({ channel }) => channel === id)
      .sort((a, b) => Number(a.thread_ts ?? a.ts) - Number(b.thread_ts ?? b.ts))
      .map((message) => indent(describe(message), message.thread_ts ? '  | ' : '')),
  ]);
  const sections: [string, string[]][] = [
    ...channels,
    ['Open views', team.views.filter(({ open }) => open).map(textOf)],
    ['Refused calls', team.calls.flatMap(({ method, error }) => (error ? `${method}: ${error}` : [])).slice(-20)],
    ['Violations', team.violations],
  ];
  const filled = sections.filter(([, lines]) => lines.length > 0);
  return filled.map(([title, lines]) => `${title}\n${indent(lines.join('\n'), '  ')}`).join('\n') || 'Slack is empty.';
}

type Truthy<T> = Exclude<T, false | 0 | '' | null | undefined>;

/** Resolves with the first truthy result of `predicate`, which runs now and after each change. */
export function waitFor<T>(team: Team, predicate: () => T, timeoutMs: number): Promise<Truthy<T>> {
  // Made here so that its stack points at the caller.
  const timeout = new Error();
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      stop();
      timeout.message = `Waited ${timeoutMs} ms for ${predicate}\n\n${dump(team)}`;
      reject(timeout);
    }, timeoutMs).unref();
    function stop() {
      clearTimeout(timer);
      team.off('change', check);
    }
    function check() {
      try {
        const result = predicate();
        if (!result) return;
        resolve(result as Truthy<T>);
      } catch (error) {
        reject(error);
      }
      stop();
    }
    team.on('change', check);
    check();
  });
}
