import type { Decision, Shown } from '../../store/checkpoints.ts';
import type { About } from '../../store/work.ts';
import type { Pass } from '../pass.ts';

export type Question = Omit<Extract<Shown, { kind: 'question' }>, 'kind' | 'label'>;

/** Puts a question in the thread, under the run's next label. */
export function askQuestion(
  pass: Pass,
  key: string,
  about: About | undefined,
  question: Question,
): Promise<Decision | undefined> {
  return pass.ask(key, () => {
    const label = `Q${pass.checkpoints.filter(({ ask }) => ask.shown.kind === 'question').length + 1}`;
    return { name: 'open_questions', about, shown: { kind: 'question', label, ...question } };
  });
}
