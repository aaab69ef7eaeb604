const DONE =
  'completed?|done|finished|shipped|(?:already )?implemented|已?完成|已?完了|완료|complet(?:ad)?[oa]|conclu[ií]d[oa]|terminad[oa]|terminée?|hecho|erledigt|abgeschlossen|fertig|завершен[оа]?|выполнен[оа]?|готово|hoàn thành|selesai|tamamlandı';
const OPEN =
  'pending|in[ _-]?progress|not[ _-]started|incomplete|to[ _-]?do|planned|blocked|paused|partial|wip|current|deferred|skipped|进行中|進行中|[待未](?:开始|開始|完成|办|处理)|未着手|진행 ?중|대기|pendi?ente|en (?:curso|progreso|cours)|em andamento|à faire|offen|в работе';
const DONE_SIGN = /[✅✔✓☑]|\[[xX]\]/u;
const SIGN = '[\\p{Extended_Pictographic}✓☐\\uFE0F\\u200D]';
const WORD = `(?:${DONE}|${OPEN})(?![\\p{Script=Latin}\\d])`;
const STARTS_DONE = new RegExp(`^[^\\p{L}\\d]*(?:100% )?(?:all |fully |全部)?(?:${DONE})(?!\\p{Script=Latin})`, 'iu');
const STARTS_OPEN = new RegExp(`^[^\\p{L}\\d]*(?:${OPEN})(?!\\p{Script=Latin})`, 'iu');

/** Whether a status such as "✅ complete (12 May)" means done; undefined for text that is no status. */
export function readStatus(text: string): boolean | undefined {
  if (STARTS_OPEN.test(text) || /^(?:\[[ /~-]?\]|[☐⬜⏳🚧🔄❌])/u.test(text)) return false;
  if (isCondition(text)) return undefined;
  return STARTS_DONE.test(text) || text.search(DONE_SIGN) === 0 ? true : undefined;
}

/** "Complete when the tests pass" says what must hold, not that it does. */
export function isCondition(status: string): boolean {
  return /^\W*(?:\w+ )?(?:only )?(?:when|once|if)\b/i.test(status);
}

const LEADING = new RegExp(
  `^(?:\\[([ xX/~>!-]?|${SIGN}+|${WORD})\\](?!\\()|\`\\[?(${WORD})\\]?\`|(${SIGN}+))\\s*`,
  'iu',
);

/** Strips a checkbox, a tag or a sign from the start of an item: `[x]`, `[in_progress]`, ✅. */
export function takeBox(inline: string): { text: string; ticked: boolean | undefined } {
  const [mark, box, tag, sign] = LEADING.exec(inline) ?? [];
  if (mark === undefined) return { text: inline, ticked: undefined };
  const ticked = sign ? readStatus(sign) : /^x$/i.test(box ?? '') || readStatus(box ?? tag ?? '') === true;
  return { text: inline.slice(mark.length), ticked };
}

const TRAILING = [
  `[(（[【] ?(?:${SIGN}+ ?)?(?:status: ?|状态[:：] ?)?(${WORD}[^()（）[\\]]*|[x ])[)）\\]】](?: ?${SIGN})*`,
  `(?:[—–|→:：]| -{1,2}) ?(?:${SIGN}+ ?)?(?:status: ?)?(${WORD})(?: ?(?:${SIGN}|\\([^()]*\\)))*`,
  `([✅✔✓☑⏳🚧🔄⬜☐❌].*)`,
].map((pattern) => new RegExp(`${pattern}$`, 'iu'));
const ONLY_STATUS = new RegExp(`^[^\\p{L}\\d]*(?:${WORD}[^\\p{L}]*)?$`, 'iu');

/** Strips a status from the end of a title: "(complete)", "— done", "✅ SHIPPED". */
export function takeStatus(title: string): { title: string; done: boolean | undefined } {
  if (ONLY_STATUS.test(title)) return { title: '', done: readStatus(title) };
  for (const pattern of TRAILING) {
    const match = pattern.exec(title);
    if (!match?.[1] || match.index === 0) continue;
    const done = /^x$/i.test(match[1]) || readStatus(match[1]) === true;
    return { title: title.slice(0, match.index).replace(/[\s—–:-]+$/, ''), done };
  }
  return { title, done: undefined };
}

/** A status in backticks or bold would read as the title's last word once the Markdown is gone, so it gets brackets. */
export function bracketStatus(inline: string): string {
  return inline.replace(MARKED, ' ($1)');
}

const MARKED = new RegExp(` (?:\`|\\*\\*)(${WORD})(?:\`|\\*\\*)$`, 'iu');
