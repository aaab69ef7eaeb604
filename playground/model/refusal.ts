/** A request that the API turns down, with the status, type and wording of its answer. */
export class Refusal extends Error {
  readonly status: number;
  readonly type: string;

  constructor(status: number, type: string, message: string) {
    super(message);
    this.status = status;
    this.type = type;
  }
}

export function invalid(message: string): Refusal {
  return new Refusal(400, 'invalid_request_error', message);
}
