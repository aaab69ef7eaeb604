import { plainText } from './markdown.ts';
import type { OutlineItem } from './outline.ts';
import { readStatus } from './status.ts';

const LABELS = {
  criteria:
    /^(?:done (?:when|if|means)|(?:complete|finished) when|definition of done|dod|ac|(?:(?:acceptance|exit|success|completion|done|pass|verification|validation) )?criteri(?:a|on)|(?:acceptance|exit)(?: (?:tests?|checks?|gates?|conditions?))?|success|(?:verification )?gate|verif(?:y|ication)|validation|expected (?:results?|outcomes?)|crit[eé]rios?(?: de .+)?|critères?(?: d.+)?|(?:hecho|listo) cuando|(?:abnahme|akzeptanz|erfolgs)kriterien|критери[ий].*|(?:阶段)?[验驗][收证證](?:标准|標準|条件|條件|方式|点)?|(?:完成|退出|成功|完了)(?:标准|標準|条件|條件|基準|定义)|受け?入れ?(?:条件|基準)|(?:완료|수용|검증) ?(?:기준|조건))$/,
  status:
    /^(?:(?:current )?status|state|estado|statut|stato|статус|(?:当前)?状[态態]|狀態|ステータス|상태|trạng thái)$/,
  dependsOn: /^(?:depends(?: on)?|dependenc(?:y|ies)|blocked by|prerequisites?|depende de|依[赖賴存]|前置(?:条件)?)$/,
  goal: /^(?:goal|objective|purpose|objetivo|objectif|ziel|цель|目[标標的]|목표)$/,
  agent: /^(?:sub)?agent$/,
  tools: /^tools$/,
  budget: /^budget$/,
  checkpoints: /^checkpoints?$/,
  memory: /^memory$/,
  /** Labels that hold a phase's settings, not work to do. */
  aside:
    /^(?:notes?|why|context|background|rationale|results?|outcome|findings|evidence|risks?|references?|blocks|independent|owner|priority|duration|effort|estimated?(?: time| effort)?|started|completed|date|decisions(?: made)?|errors(?: encountered)?|(?:key |open )?questions|out of scope|non-goals|files?(?: to [\w/ ]+| created| modified| changed)?|文件(?:清单)?|备注|说明|风险|优先级|.{0,2}(?:时间|耗时|结果)|历史.*)$/,
};

export type LabelName = keyof typeof LABELS;
export type Label = { name: LabelName | undefined; value: string };

const NAMES = Object.keys(LABELS) as LabelName[];
/** "Memory: halve it" is work to do, so these count only in bold or as a column. */
const SETTINGS: (LabelName | undefined)[] = ['agent', 'tools', 'budget', 'checkpoints', 'memory'];
const BOLD = /^(\*\*|__|\*|_)([^*_]{1,60}?)(?:[:：] ?\1|\1 ?(?:[(（][^()（）]{0,30}[)）])?[:：]|\1$)\s*/;
const PLAIN = /^([^:：`*]{1,40})(?:[:：]\s*)/;

export function labelName(text: string): LabelName | undefined {
  const words = plainText(text)
    .toLowerCase()
    .replace(/[(（].*|^[^\p{L}\d]+|^phase \S+ /gu, '')
    .replace(/[^\p{L}]+$/u, '')
    .replace(/[_-]when$/, ' when');
  return words.length > 60 ? undefined : NAMES.find((name) => LABELS[name].test(words));
}

/** The label that an entry begins with. A heading is all label, and a bold one need not be known. */
export function readLabel({ kind, text, ticked, number }: OutlineItem): Label | undefined {
  if (kind === 'row') return undefined;
  const [bold, , boldWords] = BOLD.exec(text) ?? [];
  const [plain, plainWords] = PLAIN.exec(text) ?? [];
  const whole = /^\*\*([^*:：]{1,40})[:：] ?([^*]+)\*\*$/.exec(text);
  if (whole?.[1] && whole[2] && labelName(whole[1])) return { name: labelName(whole[1]), value: whole[2] };

  const words = boldWords ?? plainWords ?? (kind === 'heading' ? text : '');
  const name = labelName(words);
  const value = text.slice((bold ?? plain ?? text).length);
  if (
    kind === 'item' &&
    value &&
    !labelsItem(name, words, value, bold !== undefined && ticked === undefined && number === undefined)
  )
    return undefined;
  if (SETTINGS.includes(name) && !bold) return kind === 'heading' ? { name: undefined, value } : undefined;
  return name || kind === 'heading' || (kind === 'text' && (bold || (plain && !value))) ? { name, value } : undefined;
}

/** "Validation: reject empty names" and "State: use a store" are steps. As labels they are bold, with no box or number. */
function labelsItem(name: LabelName | undefined, words: string, value: string, isSetOff: boolean): boolean {
  if (isSetOff) return true;
  if (name === 'criteria') return !/^(?:verif|valid|success$|gate|验证$)\S*$/i.test(words);
  if (name === 'status') return readStatus(plainText(value)) !== undefined || /^status$/i.test(words);
  return name === 'dependsOn' ? !/^dependenc/i.test(words) : /^(?:notes?|goal|why)$/i.test(words);
}
