import { type LabelName, labelName, readLabel } from './labels.ts';
import { plainText } from './markdown.ts';
import type { Entry } from './outline.ts';
import { readValue } from './run-files.ts';
import { isCondition, readStatus } from './status.ts';
import { saysNothing } from './text.ts';

export type Step = { text: string; ticked: boolean | undefined };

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

type Scope = { name: LabelName | undefined; depth: number; own: boolean };
type Bullet = Step & { depth: number; name: LabelName | undefined; details: string[] };

/** Labels from `ownUntil` on belong to a part of the phase: its criteria count for the whole, its settings do not. */
export function readBody(entries: Entry[], ownUntil: number, row?: Entry): PhaseBody {
  const labelled: PhaseBody['labelled'] = {};
  const note = (name: LabelName, value: string) => {
    labelled[name] ??= [];
    if (value.trim()) labelled[name].push(readValue(value.trim()));
  };
  const bullets: Bullet[] = [];
  const prose: string[] = [];
  const scopes: Scope[] = [];
  let bullet: Bullet | undefined;

  for (const { header, text } of row?.cells ?? []) {
    const name = labelName(header);
    if (name) for (const value of text.split(/<br ?\/?>/)) note(name, value);
  }
  for (const [index, entry] of entries.entries()) {
    const own = index < ownUntil;
    const label = readLabel(entry);
    const next = entries[index + 1];
    while ((scopes.at(-1)?.depth ?? 0) >= entry.depth) scopes.pop();
    if (bullet && entry.depth <= bullet.depth) bullet = undefined;
    const scope = scopes.findLast(({ name }) => name);
    const isSetting = label?.name !== undefined && !['criteria', 'aside', 'goal'].includes(label.name);

    if (bullet && (!label?.name || (entry.kind === 'item' && label.name !== 'criteria'))) {
      if (entry.kind === 'item' && entry.depth === bullet.depth + 1) bullet.details.push(entry.text);
    } else if (label && (isSetting || entry.kind !== 'item' || scope?.name !== 'criteria')) {
      const introduces = !label.value || /[:：]$/.test(label.value);
      if (label.name && !introduces && (own || label.name === 'criteria')) note(label.name, label.value);
      if (!label.name && entry.kind === 'text' && !introduces) {
        if (scope?.name === 'criteria') note('criteria', entry.text);
        else prose.push(entry.text);
      }
      // A label alone on its line also takes what follows at its own level, when nothing is nested under it.
      const takesSiblings =
        introduces && entry.kind !== 'heading' && next?.depth === entry.depth && next.kind === entry.kind;
      if (introduces || entry.kind !== 'text') {
        const depth = entry.depth - (takesSiblings && next && !readLabel(next) ? 0.5 : 0);
        if (entry.kind !== 'heading' && (scopes.at(-1)?.depth ?? 0) % 1 !== 0) scopes.pop();
        scopes.push({ name: label.name, depth, own });
      } else if ((scopes.at(-1)?.depth ?? 0) % 1 !== 0) scopes.pop();
    } else if (scope?.name && scope.name !== 'goal') {
      if (!scope.own && scope.name !== 'criteria') continue;
      bullet = { text: entry.text, ticked: entry.ticked, depth: entry.depth, name: scope.name, details: [] };
      bullets.push(bullet);
      if (entry.kind !== 'item') bullet = undefined;
    } else if (entry.kind === 'item') {
      bullet = { text: entry.text, ticked: entry.ticked, depth: entry.depth, name: undefined, details: [] };
      bullets.push(bullet);
    } else if (entry.kind === 'text') prose.push(entry.text);
  }

  const steps: Step[] = [];
  for (const { name, text, ticked, details } of bullets) {
    if (name === 'criteria') for (const criterion of withDetails(text, details, true)) note(name, criterion);
    else if (name) note(name, text);
    else steps.push(...withDetails(text, details, false).map((line) => ({ text: line, ticked })));
  }
  const conditions = (labelled.status ?? []).filter(
    (value, index, all) =>
      readStatus(plainText(value)) === undefined &&
      (isCondition(plainText(value)) ||
        (all.length > 1 && readStatus(plainText(all[0] ?? '')) === undefined) ||
        (index === 0 && bullets.some(({ name }) => name === 'status'))),
  );
  if (!labelled.criteria?.length && conditions.length > 0) labelled.criteria = conditions;
  labelled.criteria &&= labelled.criteria.filter(
    (criterion) => !saysNothing(criterion) && !/^tbd\.?$/i.test(criterion),
  );

  const boxes = entries.filter(({ kind, ticked }) => kind === 'item' && ticked !== undefined);
  const described = (labelled.goal ?? prose).slice(0, 1).map((text) => ({ text, ticked: undefined }));
  return {
    steps: steps.some(({ text }) => text) ? steps.filter(({ text }) => text) : described,
    labelled,
    allTicked: boxes.length > 0 ? boxes.every(({ ticked }) => ticked) : undefined,
    text: [...(row ? [row] : []), ...entries].map(({ text }) => text).join('\n'),
  };
}

/** A bullet that ends in a colon, or is only a name, says nothing without those under it. */
function withDetails(text: string, details: string[], isCriterion: boolean): string[] {
  if (details.length === 0) return [text];
  const lead = text.replace(/[:：](\*\*)?$/, '$1');
  if (isCriterion) return details.map((detail) => `${lead}: ${detail}`);
  return lead !== text || plainText(text).length < 25 ? [`${lead}: ${details.join('; ')}`] : [text];
}
