/** The files to which a patch adds something shaped like a credential. */
export async function credentialsIn(patch: string): Promise<{ path: string; why: string }[]> {
  const [{ lintSource }, { rules }] = await Promise.all([
    import('@secretlint/core'),
    import('@secretlint/secretlint-rule-preset-recommend'),
  ]);
  // Without this filter, a comment in the diff could switch the scan off.
  const scanners = rules.filter((rule) => rule.meta.type === 'scanner').map((rule) => ({ id: rule.meta.id, rule }));
  const flags: { path: string; why: string }[] = [];
  for (const file of patch.split(/^(?=diff --git )/m)) {
    const [header = '', ...hunks] = file.split(/^@@.*\n/m);
    const path = /^\+\+\+ "?b\/(.*?)"?\t?$/m.exec(header)?.[1];
    const added = hunks.flatMap((hunk) => hunk.split('\n').filter((line) => line.startsWith('+')));
    if (!path || added.length === 0) continue;
    const content = added.map((line) => line.slice(1)).join('\n');
    const source = { filePath: path, content, contentType: 'text' as const };
    const { messages } = await lintSource({ source, options: { config: { rules: scanners }, noPhysicFilePath: true } });
    if (messages.length > 0) flags.push({ path, why: 'adds something shaped like a credential' });
  }
  return flags;
}
