import { spawnSync } from 'node:child_process';

export const has = (program) => !spawnSync(program, ['--version']).error;

/** The option that has Node run this source before its program. */
export const preloading = (source) => `--import=data:text/javascript,${encodeURIComponent(source)}`;
