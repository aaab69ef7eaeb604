// Where a run's files are on the records branch.
import { posix } from 'node:path';

export const runFile = (runId: string, name: string) => posix.join('.planning', runId, name);
export const statePath = (runId: string) => `.omc/state/${runId}/team-state.json`;
export const requestPath = (runId: string) => `.omc/state/${runId}/request.json`;
export const handoffsFolder = (runId: string) => `.omc/handoffs/${runId}/`;
export const recordFolders = (runId: string) => [`.planning/${runId}/`, `.omc/state/${runId}/`, handoffsFolder(runId)];
