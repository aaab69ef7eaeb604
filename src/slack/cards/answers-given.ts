import type { Answer } from '../../domain/checkpoint.ts';
import { brief, join, line, md, type SafeText, titledList } from '../blocks/text.ts';

const LATE = '⚠️ This came after the agents had finished, so check that their work follows it.';

/** What people have answered in the thread, for whoever approves the work. */
export function answersGiven(answers: Answer[] = []): SafeText {
  const lines = answers.map(({ questions, by, text, late }) =>
    join([brief(questions.join(' '), 300), md`→ ${brief(by.name, 80)}: ${line(text)}`, late && LATE], ' '),
  );
  return titledList('Answers from the thread', lines);
}
