// Chromium's own sandbox needs user namespaces, which ours forbids. Without this flag it would refuse to start.
import { findProgram } from './toolchains.ts';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];

/** Scripts for `folder` that start the machine's browsers, and the variables by which test runners find one. */
export function browserLaunchers(folder: string, searchPath = '') {
  const files: Record<string, string> = {};
  for (const name of NAMES) {
    const program = findProgram(name, searchPath);
    if (program) files[`bin/${name}`] = `#!/bin/sh\nexec '${program.replaceAll("'", "'\\''")}' --no-sandbox "$@"\n`;
  }
  const [first] = Object.keys(files);
  if (!first) return { files, env: {} };
  const variables = ['CHROME_BIN', 'CHROME_PATH', 'CHROMIUM_BIN', 'PUPPETEER_EXECUTABLE_PATH'];
  const env = Object.fromEntries(variables.map((name) => [name, `${folder}/${first}`]));
  return { files, env: { ...env, PATH: `${folder}/bin:${searchPath}` } };
}
