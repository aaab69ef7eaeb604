/** Settings that are missing or wrong. Each problem names its setting and the next step, and holds no secret. */
export class SettingsError extends Error {
  constructor(problems: string[]) {
    super(problems.join('\n'));
  }
}
