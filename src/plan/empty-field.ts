/** Whether a text is a way of leaving a field empty, such as "None." or "N/A". */
export function isEmptyField(text: string): boolean {
  const words = text.replace(/[*_`()[\]]/g, '').trim();
  return (
    /^[-–—~.…]*$/.test(words) ||
    /^(?:none|null|nil|n\/a|nothing|no|(?:there are )?no (?:\w+ )?(?:questions|artifacts|dependencies)|无|暂无|なし|없음|ninguna?|aucune?|keine)(?: (?:yet|so far|for now|right now|at (?:this|the) \w+|currently|remain(?:ing)?|outstanding|open|needed|identified|for this \w+))*[.!。]?$/i.test(
      words,
    )
  );
}
