import type { CheckResult, Outcome } from '../../store/work.ts';
import type { Part } from '../layout.ts';
import { code, count, duration, join, line, listed, md, quote, type Safe } from '../text.ts';

export const STATUS_ICONS = { complete: '✅', partial: '🟡', blocked: '⛔' } as const;

const STOPPED_BY = {
  budget: 'stopped at its budget',
  checks: 'its checks still fail',
  invalid: 'its return could not be read',
  refusal: 'the model declined',
} as const;

function checkLine({ command, passed, waivedBy, ms }: CheckResult): Safe {
  if (passed) return md`✅ ${code(command)} passed in ${duration(ms)}`;
  return waivedBy ? md`⚠️ ${code(command)} failed, waived by ${line(waivedBy.name)}` : md`❌ ${code(command)} failed`;
}

/** Failures come first, so that a cut never hides one. */
export function checkResults(checks: CheckResult[]): Part[] {
  const failed = checks.filter((check) => !check.passed);
  return [
    join([checks.length > 0 && md`*Checks*`, ...[...failed, ...checks.filter((check) => check.passed)].map(checkLine)]),
    { title: md`*What failed*`, code: failed.map(({ command, output }) => `$ ${command}\n${output}`).join('\n\n') },
  ];
}

export function statusOf({ result, stoppedBy }: Outcome): Safe {
  const verdict = result.verdict ?? result.decision;
  return join([result.status, stoppedBy && STOPPED_BY[stoppedBy], verdict && `verdict: ${verdict}`], ', ');
}

export function resultInFull(outcome: Outcome): Part[] {
  const { result } = outcome;
  const measures = [count(outcome.toolCalls, 'tool call'), `${count(outcome.changedFiles, 'file')} changed`];
  return [
    quote(result.summary),
    quote(result.reason ?? ''),
    listed('Open questions', result.open_questions),
    listed('Defects', result.defects?.map(({ title }) => title) ?? []),
    ...checkResults(outcome.checks),
    listed('Artifacts', result.artifacts),
    result.next_phase_hint ? md`*Next:* ${line(result.next_phase_hint)}` : md``,
    { note: join([duration(outcome.wallSeconds * 1000), ...measures], ' · ') },
  ];
}
