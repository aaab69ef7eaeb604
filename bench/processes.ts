// What a process costs together with all its descendants, from /proc.
import { readdirSync, readFileSync } from 'node:fs';

const MS_PER_TICK = 10;
const SAMPLE_MS = 100;

/** A process may end between being listed and being read. */
function reading(read, otherwise) {
  try {
    return read();
  } catch {
    return otherwise;
  }
}

const proc = (path) => reading(() => readFileSync(`/proc/${path}`, 'utf8'), '');

function family(pid) {
  const threads = reading(() => readdirSync(`/proc/${pid}/task`), []);
  const children = threads.flatMap((thread) => proc(`${pid}/task/${thread}/children`).split(' ').filter(Boolean));
  return [pid, ...children.flatMap(family)];
}

export const runs = (pid, program) => family(pid).some((each) => proc(`${each}/comm`).trim() === program);

const sum = (pid, of) => family(pid).reduce((total, each) => total + of(each), 0);

/** User and system time, with that of children that have ended. */
export const cpuMs = (pid) =>
  sum(pid, (each) =>
    (proc(`${each}/stat`).split(') ')[1] ?? '')
      .split(' ')
      .slice(11, 15)
      .reduce((a, b) => a + Number(b), 0),
  ) * MS_PER_TICK;

/**
 * The whole machine's busy time, less this process's, which runs the stand-ins. A sandbox's processes are not always
 * waited for by their parent, so only this counts them all. It needs an otherwise idle machine.
 */
export function othersCpuMs() {
  const [user, nice, system, , , irq, softirq] = proc('stat').split(/\s+/).slice(1, 8).map(Number);
  const own = process.cpuUsage();
  return (user + nice + system + irq + softirq) * MS_PER_TICK - (own.user + own.system) / 1000;
}

export const pssMb = (pid) =>
  sum(pid, (each) => Number(/^Pss:\s+(\d+)/m.exec(proc(`${each}/smaps_rollup`))?.[1] ?? 0)) / 1024;

/** Samples until the result is called, which gives the peak. Sampling is slow, so never time the same run. */
export function watchMemory(pid) {
  let peak = pssMb(pid);
  const timer = setInterval(() => {
    peak = Math.max(peak, pssMb(pid));
  }, SAMPLE_MS);
  return () => {
    clearInterval(timer);
    return peak;
  };
}
