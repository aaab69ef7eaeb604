import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Modal } from './blocks.ts';
import { type Methods, method } from './method.ts';
import { parseModal } from './parse-blocks.ts';
import { rates } from './rate-limits.ts';
import { parseOrRefuse, Refusal, Violation } from './refusal.ts';
import type { Team, View } from './team.ts';
import { wireView } from './wire.ts';

const MAX_STACKED_VIEWS = 3;

const submissionAck = z
  .discriminatedUnion('response_action', [
    z.strictObject({ response_action: z.literal('errors'), errors: z.record(z.string(), z.string().min(1)) }),
    z.strictObject({ response_action: z.literal(['update', 'push']), view: z.unknown() }),
    z.strictObject({ response_action: z.literal('clear') }),
  ])
  .optional();

export class Modals {
  readonly #team: Team;
  readonly #triggers = new Map<string, { user: string; expiresAt: number; used: boolean }>();

  constructor(team: Team) {
    this.#team = team;
  }

  issueTrigger(user: string): string {
    const id = randomUUID();
    this.#triggers.set(id, { user, expiresAt: this.#team.now() + this.#team.deadlineMs, used: false });
    return id;
  }

  methods(): Methods {
    const rules = { rate: rates.tier4 };
    const optional = z.string().optional();
    return {
      'views.open': method(rules, { trigger_id: z.string(), view: z.unknown() }, (args) => {
        const modal = parseModal(args.view);
        const trigger = this.#triggers.get(args.trigger_id);
        if (!trigger) throw new Violation('invalid_trigger_id');
        if (trigger.used) throw new Violation('exchanged_trigger_id');
        if (this.#team.now() > trigger.expiresAt) throw new Violation('expired_trigger_id');
        trigger.used = true;
        this.#closeAll(trigger.user);
        return { view: wireView(this.#open(modal, trigger.user)) };
      }),

      'views.update': method(
        rules,
        { view_id: optional, external_id: optional, hash: optional, view: z.unknown() },
        ({ view_id, external_id, hash, ...args }) => {
          const modal = parseModal(args.view);
          const view = this.#team.views.findLast((candidate) =>
            external_id ? candidate.external_id === external_id : candidate.id === view_id,
          );
          if (!view) throw new Violation('not_found');
          if (!view.open) throw new Refusal('not_found');
          if (hash && hash !== view.hash) throw new Refusal('hash_conflict');
          this.#replace(view, modal);
          return { view: wireView(view) };
        },
      ),
    };
  }

  /** Does what the ack of a submission asks for. An empty one closes the view. */
  applyAck(view: View, payload: unknown): void {
    const ack = parseOrRefuse(submissionAck, payload, 'invalid_response_action');
    view.errors = undefined;
    if (!ack) view.open = false;
    else if (ack.response_action === 'clear') this.#closeAll(view.user);
    else if (ack.response_action === 'errors') this.#showErrors(view, ack.errors);
    else if (ack.response_action === 'update') this.#replace(view, parseModal(ack.view));
    else this.#open(parseModal(ack.view), view.user);
    this.#team.emit('change');
  }

  #showErrors(view: View, errors: Record<string, string>): void {
    for (const id of Object.keys(errors)) {
      if (view.blocks.some(({ type, block_id }) => type === 'input' && block_id === id)) continue;
      throw new Violation('invalid_response_action', `the view has no input block "${id}"`);
    }
    view.errors = errors;
  }

  #stackOf(user: string): View[] {
    return this.#team.views.filter((view) => view.user === user && view.open);
  }

  #closeAll(user: string): void {
    for (const view of this.#stackOf(user)) view.open = false;
  }

  #open(modal: Modal, user: string): View {
    if (this.#stackOf(user).length >= MAX_STACKED_VIEWS) throw new Violation('push_limit_reached');
    const view = { ...modal, id: `V0${this.#team.views.length}`, hash: this.#team.nextTs(), user, open: true };
    this.#team.views.push(view);
    return view;
  }

  #replace(view: View, modal: Modal): void {
    Object.assign(view, { submit: undefined, close: undefined }, modal, { hash: this.#team.nextTs() });
  }
}
