import type { Answer } from '../../store/checkpoints.ts';
import { brief, join, line, listed, md, type Safe } from '../text.ts';

const LATE = '⚠️ This came after the agents had finished, so check that their work follows it.';

/** What people have answered in the thread, for whoever approves the work. */
export function answersGiven(answers: Answer[] = []): Safe {
  const lines = answers.map(({ questions, by, text, late }) =>
    join([brief(questions.join(' '), 300), md`→ ${brief(by.name, 80)}: ${line(text)}`, late && LATE], ' '),
  );
  return listed('Answers from the thread', lines);
}
