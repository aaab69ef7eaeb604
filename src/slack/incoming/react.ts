// Who may do it, and what it is: every command, click, form and reply passes through `react`.

import { getRun } from '../../store/runs.ts';
import type { Action } from '../actions.ts';
import { help, say, usageOf } from '../cards/answers.ts';
import { draftPlanModal } from '../cards/modals.ts';
import { nextPhase } from '../cards/run.ts';
import type { Context } from '../context.ts';
import { md } from '../text.ts';
import {
  choose,
  openCheckpointSpec,
  openDispatchSpec,
  openEdit,
  openModal,
  openSendBack,
  sendBack,
  undo,
} from './checkpoints.ts';
import { control, noSuchRun, runHere } from './controls.ts';
import { startTask } from './conversation.ts';
import { hintFor } from './hints.ts';
import { channelsOf } from './home.ts';
import { type Caller, type Incoming, type Reaction, record } from './incoming.ts';
import { takeMention } from './mentions.ts';
import type { Command } from './parse.ts';
import { isAnswer, takeReply } from './replies.ts';
import { chooseRepository, recoverRun, showAgents, showPlan, startFix, startRun } from './repositories.ts';
import { openTaskForm } from './task-form.ts';
import { postTranscript } from './transcripts.ts';

async function onCommand(context: Context, caller: Caller, command: Command): Promise<Reaction> {
  switch (command.name) {
    case 'help':
      return help(context.settings.command);
    case 'invalid':
      return say(md`${command.reason}\nUsage: ${usageOf(context.settings.command, command.usage)}`);
    case 'start':
      return startRun(context, caller, command.request, command.repo);
    case 'plan':
      return showPlan(context, caller, command, 1);
    case 'agents':
      return showAgents(context, caller, command.repo);
    case 'repo':
      return chooseRepository(context, caller, command.repo);
    default:
      return control(context, caller, command);
  }
}

async function onClick(context: Context, caller: Caller, action: Action, triggerId: string): Promise<Reaction> {
  const dispatch = (query: string, { repo, plan, base }: { repo: string; plan?: string; base?: string }) =>
    startRun(context, caller, { kind: 'dispatch', query, plan, base, autoApprove: false }, repo);
  switch (action.do) {
    case 'decide':
      return choose(context, caller, action.checkpoint, { choice: action.choice });
    case 'home':
      return undefined;
    case 'edit':
      return openEdit(context, caller, action.checkpoint, triggerId);
    case 'send-back':
      return openSendBack(context, caller, action.checkpoint, triggerId);
    case 'undo':
      return undo(context, caller, action.checkpoint);
    case 'spec':
      return openCheckpointSpec(context, caller, action.checkpoint, triggerId);
    case 'fix':
      return startFix(context, caller, action.finding);
    case 'dispatch':
      return dispatch(action.phase, action);
    case 'plan':
      return showPlan(context, caller, action, action.page);
    case 'draft-plan':
      return openModal(context, triggerId, draftPlanModal(action, caller.channel));
    case 'cancel':
      return control(context, caller, { ...action, name: 'cancel' });
    case 'status':
    case 'resume':
      return control(context, caller, { name: action.do, run: action.run });
  }
  const run = await runHere(context, caller, action.run);
  if (!run) return noSuchRun(context, action.run);
  if (action.do === 'transcript') return postTranscript(context, run, action.phase);
  if (action.do === 'dispatch-spec') return openDispatchSpec(context, run, action.post, triggerId);
  return dispatch(nextPhase(run)?.id ?? 'next', { ...run.origin.request, repo: run.origin.repository });
}

export async function react(context: Context, key: string, item: Incoming): Promise<Reaction> {
  const { access, engine } = context;
  if (item.kind === 'home') return undefined;
  const answers = item.kind === 'reply' && (await isAnswer(context, item));
  if (item.kind === 'reply' && !answers && !item.mentioned) return hintFor(context, item);
  const [admission, problem] = await Promise.all([access.admit(item.user), access.channelProblem(item.channel)]);
  if (!admission.ok) return say(admission.reason);
  const command = item.kind === 'command' ? item.command : undefined;
  if (problem && command?.name !== 'help') return say(problem);
  if (item.inHome && !(await channelsOf(context, item.user)).includes(item.channel)) {
    return say('You are no longer in the channel of that run, so nothing was changed.');
  }

  const caller = { channel: item.channel, person: admission.person };
  if (command?.name === 'resume' && command.run && !(await getRun(engine.store.db, command.run))) {
    // Only its branch can know this run, so the item moves to a slow lane.
    const recover = { ...item, kind: 'recover' as const, run: command.run };
    return async (tx) => void (await record(tx, `recover:${key}`, recover));
  }
  switch (item.kind) {
    case 'command':
      return onCommand(context, caller, item.command);
    case 'click':
      return onClick(context, caller, item.action, item.triggerId);
    case 'edit':
      return choose(context, caller, item.checkpoint, { choice: 'edit', spec: item.spec });
    case 'send-back':
      return sendBack(context, caller, item.checkpoint, item.text);
    case 'draft-plan': {
      const { goal, place } = item;
      return startRun(context, caller, { kind: 'draft-plan', goal, base: place.base, autoApprove: false }, place.repo);
    }
    case 'reply':
      return answers ? takeReply(context, caller, item) : takeMention(context, caller, item);
    case 'task':
      return startTask(context, caller, item.task);
    case 'form':
      return openTaskForm(context, caller, item.triggerId, item.thread);
    case 'recover':
      return recoverRun(context, caller, item.run);
  }
}
