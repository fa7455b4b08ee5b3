import { AsyncLocalStorage } from "node:async_hooks";

import { Code } from "@connectrpc/connect";

import { approvable, paragraphs, permitted, warningText } from "../effect.js";
import { DeniedError, UnrecordedError } from "../errors.js";
import { Effect } from "../gen/charter/v1/action_pb.js";
import { newId } from "../request.js";
import type { GuardOptions, Session } from "../session.js";
import { hasCode } from "../transport.js";
import { type Call, Readings } from "./readings.js";

/** What the agents under one root session share. */
export interface Team {
  root: Session;
  /** The user's words in the latest run, which rules are routed by. */
  input: string;
  /** Whether a turn has begun and awaits the gate. It is undefined until one begins in this process. */
  underWay?: boolean;
  /** The escalations that each interrupted tool call awaits. */
  asks: Map<string, string[]>;
}

/** The id of the root session within one of whose tools the code is running. */
export const inToolOf = new AsyncLocalStorage<string>();

export type Guarded<T> = { ran: true; value: T; advice: string } | { ran: false; refusal: string };

/** One agent's dealings with Charter: its session, its rules and its tool calls. */
export class Member {
  /** The agent that first handed off to this one. */
  parent: Member | undefined;
  #session: Promise<Session> | undefined;
  #routed: { task: string; context: string } | undefined;
  /** Text for the agent that no tool result could carry. */
  readonly #notes = new Set<string>();
  /**
   * The ids of checks that used an approval, by part of a call. With one, the guard's check counts as a retry.
   * The SDK's own id would let a run that is resumed twice use the approval twice.
   */
  readonly #approved = new Map<string, string>();

  /** A member with no name has the root session. */
  constructor(
    readonly team: Team,
    readonly name?: string,
  ) {}

  session(): Promise<Session> {
    this.#session ??= this.#startSession().catch((error: unknown) => {
      this.#session = undefined;
      throw error;
    });
    return this.#session;
  }

  async #startSession(): Promise<Session> {
    const { root, input } = this.team;
    if (this.name === undefined) return root;
    const parent = (await this.parent?.session()) ?? root;
    // An approval holds in one session, so a run that resumes in another process must find the same one.
    return parent.startChild({ agent: this.name, task: root.task || input, externalId: `${root.id}/${this.name}`, omitAgentToken: true });
  }

  /** Returns the text for the system prompt. The SDK builds that anew for each model call, so it holds every rule, not only the new. */
  async prompt(): Promise<string> {
    const { root, input } = this.team;
    const task = input.includes(root.task) ? input : paragraphs(root.task, input);
    if (this.#routed?.task !== task) this.#routed = { task, context: (await (await this.session()).rules(task)).context };
    return paragraphs(this.#routed.context, ...this.#notes);
  }

  note(text: string): void {
    if (text) this.#notes.add(text);
  }

  /**
   * Raises the asks of a tool call, and reports whether any awaits an approver. It checks only what would be
   * asked about, so that the decision which permits an action is made just before the action runs.
   */
  async ask(callId: string, calls: (() => Call)[]): Promise<boolean> {
    const session = await this.session();
    const escalations: string[] = [];
    for (const [index, describe] of calls.entries()) {
      try {
        const [part, call] = [partId(callId, index), describe()];
        if (this.#approved.has(part)) continue;
        const readings = await Readings.of(session, call);
        if ((await readings.effect()) !== Effect.ASK) continue;
        const checkId = newId();
        const decision = await session.check(call.action, { callId: checkId, aliases: readings.aliases });
        if (permitted(decision.effect)) this.#approved.set(part, checkId);
        this.note(decision.context);
        if (approvable(decision)) escalations.push(decision.escalationId);
      } catch (error) {
        if (!isModelsFault(error)) throw error;
      }
    }
    if (escalations.length === 0) this.team.asks.delete(callId);
    else this.team.asks.set(callId, escalations);
    return escalations.length > 0;
  }

  /** Guards an action, and returns a refusal as text for the model. Any other failure ends the run. */
  async guard<T>(part: string, describe: () => Call, run: () => Promise<T>, options: GuardOptions<T>): Promise<Guarded<T>> {
    const session = await this.session();
    const callId = this.#approved.get(part);
    this.#approved.delete(part);
    const call = { started: false, advice: "" };
    const start = () => {
      call.started = true;
      return inToolOf.run(this.team.root.id, run);
    };
    try {
      const described = describe();
      const { aliases, warnings } = await Readings.of(session, described);
      const value = await session.guard(described.action, start, { ...options, callId, aliases, onAdvice: (text) => (call.advice = text) });
      return { ran: true, value, advice: paragraphs(...warnings.map(warningText), call.advice) };
    } catch (error) {
      if (!call.started && (error instanceof DeniedError || isModelsFault(error)))
        return { ran: false, refusal: `Charter did not run this call: ${error.message}` };
      this.note(call.advice);
      throw error;
    }
  }
}

/** Names one of a tool call's actions. */
export function partId(callId = "", index = 0): string {
  return `${callId}/${index}`;
}

function isModelsFault(error: unknown): error is Error {
  return hasCode(error, Code.InvalidArgument) && !(error instanceof UnrecordedError);
}
