/**
 * `away`: waiting helps, until `retryAt` where the host named a time. `denied`: the credentials are wrong, or may not
 * see this. `refused`: the request itself can never succeed.
 */
export class HostError extends Error {
  constructor(
    readonly code: 'away' | 'denied' | 'refused',
    message: string,
    readonly details: { status?: number; retryAt?: number } = {},
  ) {
    super(message);
  }
}
