import type { ContentBlock, Message } from '../../agent/messages.ts';
import type { Reply, ToolCall } from '../../agent/model.ts';
import { notices } from '../../agent/prompts/notices.ts';
import { hasBrokenSignature, withoutThinking } from '../../agent/redact-reply.ts';
import type { JournalEntry } from '../../domain/journal.ts';
import type { FileBlock } from '../../domain/steering.ts';

const CHARS_PER_TOKEN = 3;
const IMAGE_TOKENS = 1600;

/** The conversation that a journal adds up to, and where it stands. */
export class Transcript {
  readonly entries: JournalEntry[] = [];
  readonly messages: Message[] = [];
  /** The last reply, until something has been said to it. */
  reply: Reply | undefined;
  /** The calls of that reply that have no result yet, in order. */
  unanswered: ToolCall[] = [];
  /** By id, the images that came after the last reply. */
  readonly newImages = new Map<string, FileBlock>();
  asksSummary = false;
  /** Replies in a row that broke off. */
  brokenOff = 0;
  /** As the API last counted, plus an estimate for what came since. */
  tokens = 0;
  /** A stored reply has a broken signature. Every later signature binds that block, so none can be replayed. */
  private dropsThinking = false;

  constructor(readonly opening: Extract<JournalEntry, { kind: 'open' }>) {
    this.addUserBlock({ type: 'text', text: opening.text }, opening.text);
  }

  /** Where the last reply is among the entries; -1 before the first. */
  get lastTurn(): number {
    return this.entries.findLastIndex(({ kind }) => kind === 'reply');
  }

  get wasRefused(): boolean {
    const last = this.entries[this.lastTurn];
    return last?.kind === 'reply' && last.reply.stop === 'refused';
  }

  add(entry: Exclude<JournalEntry, { kind: 'open' | 'file' }>): void {
    this.entries.push(entry);
    if (entry.kind === 'reply') {
      const { calls, usage, stop } = entry.reply;
      this.dropsThinking ||= hasBrokenSignature(entry.reply.content);
      const content = this.dropsThinking ? withoutThinking(entry.reply.content) : entry.reply.content;
      if (content.length > 0) this.messages.push({ role: 'assistant', content });
      this.newImages.clear();
      this.reply = entry.reply;
      this.unanswered = calls;
      this.brokenOff = stop === 'cut' || stop === 'continue' ? this.brokenOff + 1 : 0;
      this.tokens = usage.input + usage.cacheRead + usage.cacheWrite + usage.output;
    } else if (entry.kind === 'result') {
      const { id, content, isError } = entry;
      this.addUserBlock({ type: 'tool_result', tool_use_id: id, content, ...(isError && { is_error: true }) }, content);
      this.unanswered = this.unanswered.filter((call) => call.id !== id);
      if (this.unanswered.length === 0) this.reply = undefined;
    } else if (entry.kind === 'withdrawn') {
      this.withdraw(entry.id);
    } else {
      this.addUserBlock({ type: 'text', text: entry.text }, entry.text);
      this.reply = undefined;
      this.asksSummary ||= entry.asksSummary === true;
    }
  }

  addFile(id: string, block: FileBlock): void {
    this.addUserBlock(this.newImages.get(id) ?? block, block.type === 'text' ? block.text : '');
    if (block.type !== 'image') return;
    this.tokens += IMAGE_TOKENS;
    if (!this.newImages.has(id)) this.newImages.set(id, block);
  }

  private withdraw(id: string): void {
    const [image, last] = [this.newImages.get(id), this.messages.at(-1)];
    this.newImages.delete(id);
    if (!Array.isArray(last?.content)) return;
    last.content = last.content.map((block) =>
      block === image ? { type: 'text', text: notices.unreadable() } : block,
    );
  }

  private addUserBlock(block: ContentBlock, text: string): void {
    const last = this.messages.at(-1);
    if (last?.role === 'user' && Array.isArray(last.content)) last.content.push(block);
    else this.messages.push({ role: 'user', content: [block] });
    this.tokens += text.length / CHARS_PER_TOKEN;
  }
}
