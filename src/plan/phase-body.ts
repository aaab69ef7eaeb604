import { isEmptyField } from './empty-field.ts';
import { type Label, type LabelName, labelName, readLabel } from './labels.ts';
import { plainText } from './markdown.ts';
import type { OutlineItem } from './outline.ts';
import { readValue } from './run-files.ts';
import { isCondition, readStatus } from './status.ts';

type Step = { text: string; ticked: boolean | undefined };

/** What a phase says under its title. */
export type PhaseBody = {
  /** Its outermost bullets; or its goal line or first paragraph, where it has none. */
  steps: Step[];
  /** The values under each label. */
  labelled: Partial<Record<LabelName, string[]>>;
  /** Whether all its boxes are ticked; undefined where it has none. */
  allTicked: boolean | undefined;
  /** Every line of it, to find the files that it mentions. */
  text: string;
};

/** A bullet, a paragraph or a label's value, with the label that it falls under and the bullets nested in it. */
type Statement = Step & { label: LabelName | undefined; isBullet: boolean; details: string[] };

/** Entries from `ownUntil` on belong to the phase's parts: their criteria and steps count for it, their settings do not. */
export function readBody(head: OutlineItem, entries: OutlineItem[], ownUntil: number): PhaseBody {
  const cells = (head.cells ?? []).flatMap(({ header, text }) =>
    text.split(/<br ?\/?>/).map((value) => statement(value.trim(), labelName(header) ?? 'aside')),
  );
  const statements = [
    ...cells,
    ...readStatements(entries.slice(0, ownUntil)),
    ...readStatements(entries.slice(ownUntil)).filter(({ label }) => !label || label === 'criteria'),
  ].filter(({ text }) => text && !/^~~[^~]+~~/.test(text));

  const labelled: PhaseBody['labelled'] = {};
  for (const { label, text, details } of statements) {
    if (!label || label === 'aside') continue;
    const lines =
      label === 'criteria' && details.length > 0 ? details.map((detail) => `${lead(text)}: ${detail}`) : [text];
    labelled[label] ??= [];
    for (const line of lines) labelled[label].push(readValue(line));
  }
  const criteria = (labelled.criteria ?? []).filter((line) => !isEmptyField(line) && !/^tbd\.?$/i.test(line));
  labelled.criteria = criteria.length > 0 ? criteria : criteriaInStatus(statements);

  const bullets = statements.filter(({ label, isBullet }) => isBullet && (!label || label === 'goal'));
  const described = statements.find(({ label }) => label === 'goal') ?? statements.find(({ label }) => !label);
  const boxes = entries.filter(({ kind, ticked }) => kind === 'item' && ticked !== undefined);
  return {
    steps: (bullets.length > 0 || !described ? bullets : [described]).map(asStep),
    labelled,
    allTicked: boxes.length > 0 ? boxes.every(({ ticked }) => ticked) : undefined,
    text: [head, ...entries].map(({ text }) => text).join('\n'),
  };
}

function statement(text: string, label: LabelName | undefined, item?: OutlineItem): Statement {
  return { text, label, ticked: item?.ticked, isBullet: item !== undefined, details: [] };
}

function readStatements(entries: OutlineItem[]): Statement[] {
  const statements: Statement[] = [];
  const scopes: { name: LabelName | undefined; depth: number; takesSiblings: boolean }[] = [];
  let bullet: { depth: number; details: string[] } | undefined;

  for (const [index, entry] of entries.entries()) {
    const label = readLabel(entry);
    if (
      bullet &&
      entry.depth > bullet.depth &&
      (!label?.name || (entry.kind === 'item' && label.name !== 'criteria'))
    ) {
      if (entry.kind === 'item' && entry.depth === bullet.depth + 1) bullet.details.push(entry.text);
      continue;
    }
    if (bullet && entry.depth <= bullet.depth) bullet = undefined;
    const isClosed = ({ depth, takesSiblings }: (typeof scopes)[number]) =>
      depth > entry.depth || (depth === entry.depth && (label !== undefined || !takesSiblings));
    for (let last = scopes.at(-1); last && isClosed(last); last = scopes.at(-1)) scopes.pop();
    const scope = scopes.findLast(({ name }) => name)?.name;

    if (label && !(scope === 'criteria' && isCriterion(entry, label))) {
      const introduces = !label.value || /[:：]$/.test(label.value);
      if (!introduces) statements.push(statement(label.name ? label.value : entry.text, label.name ?? scope));
      const takesSiblings = introduces && label.name === 'criteria' && entries[index + 1]?.depth === entry.depth;
      if (introduces || entry.kind !== 'text') scopes.push({ name: label.name, depth: entry.depth, takesSiblings });
    } else if (entry.kind === 'item') {
      const item = statement(entry.text, scope, entry);
      statements.push(item);
      bullet = { depth: entry.depth, details: item.details };
    } else if (entry.kind === 'text' || scope === 'criteria') statements.push(statement(entry.text, scope));
  }
  return statements;
}

/** Among criteria, "Result: the total is 3" and "Status: 200 is returned" are criteria too. */
function isCriterion({ kind, text }: OutlineItem, { name, value }: Label): boolean {
  const isSetting = text.startsWith('**') || (name === 'status' && readStatus(plainText(value)) !== undefined);
  return kind === 'item' && name !== 'criteria' && (name === 'aside' || !isSetting);
}

/** Some plans put what must hold under Status: a list to tick, or "complete when …". */
function criteriaInStatus(statements: Statement[]): string[] {
  const values = statements.filter(({ label }) => label === 'status');
  const isStatus = ({ text }: Statement) => readStatus(plainText(text)) !== undefined;
  const hasStatus = values.some(isStatus);
  return values
    .filter((value) => !isStatus(value))
    .filter(
      ({ text, isBullet, ticked }) => isCondition(plainText(text)) || ticked !== undefined || (isBullet && !hasStatus),
    )
    .map(({ text }) => text);
}

function lead(text: string): string {
  return text.replace(/[:：](\*\*)?$/, '$1');
}

/** A bullet that ends in a colon, or is only a name, says nothing without those under it. */
function asStep({ text, ticked, details }: Statement): Step {
  const needsDetails = details.length > 0 && (lead(text) !== text || plainText(text).length < 25);
  return { text: needsDetails ? `${lead(text)}: ${details.join('; ')}` : text, ticked };
}
