/// <reference lib="esnext.disposable" preserve="true" />
import { types } from "node:util";

import type { MessageInitShape } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";

import { type Action, actionInit, toolAction } from "./action.js";
import type { Client } from "./client.js";
import { approvable, paragraphs, permitted, warningText } from "./effect.js";
import { CharterError, DeniedError, invalidField, UnrecordedError } from "./errors.js";
import type { AliasSchema, CheckActionResponse } from "./gen/charter/v1/action_pb.js";
import { EscalationState } from "./gen/charter/v1/escalation_pb.js";
import type {
  RecordResultResponse,
  ReportSchema,
  VerifyEvidenceRequestSchema,
  VerifyEvidenceResponse,
} from "./gen/charter/v1/evidence_pb.js";
import type { RouteRulesRequestSchema, RouteRulesResponse } from "./gen/charter/v1/routing_pb.js";
import type { EndSessionResponse, StartSessionRequestSchema } from "./gen/charter/v1/session_pb.js";
import type { ActivateSkillResponse, ProposeSkillRequestSchema, ProposeSkillResponse } from "./gen/charter/v1/skill_pb.js";
import { failureText, fitOutput, type Result, resultOf, resultOfError } from "./result.js";
import { abortError, type CallOptions } from "./transport.js";

/** A request's fields, less those that a session fills in. */
type Fields<Init, Filled extends string = never> = Omit<Extract<Init, { $typeName?: undefined }>, "$typeName" | "sessionId" | Filled>;

/** Describes an agent's piece of work. Only `agent` is needed. */
export type SessionInit = Fields<MessageInitShape<typeof StartSessionRequestSchema>> & { agent: string };

export interface CheckOptions extends CallOptions {
  /** Your own id for the tool call. By default it is random. */
  callId?: string;
  /** Other names of the action's files, and other folders that it may run in. They can only make the verdict stricter. */
  aliases?: MessageInitShape<typeof AliasSchema>[];
}

export interface GuardOptions<T> extends CheckOptions {
  /** On an ask, wait for the approver and check again: for as long as it takes, or for this many milliseconds. */
  wait?: boolean | number;
  /** Says what to record of the action's value, where the default would not find its exit code or output. */
  result?: (value: T) => Result;
  /** Takes the text that Charter has for the agent about a permitted action: warnings, and rules that the action or its failure brings. */
  onAdvice?: (text: string) => void;
}

function finished<T>(value: T): T {
  if (types.isGeneratorObject(value)) throw new TypeError("a generator cannot be guarded, since it runs only after it has returned");
  return value;
}

/** A handle on one agent's session. Disposing of it ends the session. */
export class Session implements AsyncDisposable {
  readonly #client: Client;
  readonly #agentToken: string;
  /** The task, if this handle started the session. */
  readonly task: string;

  /** Use `Client.startSession` or `Client.session`. */
  constructor(
    client: Client,
    /** Charter's id for the session. */
    readonly id: string,
    { task = "", agentToken = "" } = {},
  ) {
    this.#client = client;
    this.#agentToken = agentToken;
    this.task = task;
  }

  get client(): Client {
    return this.#client;
  }

  /** The token to hand to the agent itself, if this handle started the session. */
  get agentToken(): string {
    return this.#agentToken;
  }

  /** Starts a subagent's session. It shares this one's workspace and halts, and ends with it. */
  startChild(init: Omit<SessionInit, "parentId">, options?: CallOptions): Promise<Session> {
    return this.#client.startSession({ ...init, parentId: this.id }, options);
  }

  /** Routes the rules for a task, by default the session's. Put the answer's `context` in the prompt. */
  rules(
    request: string | Fields<MessageInitShape<typeof RouteRulesRequestSchema>> = {},
    options?: CallOptions,
  ): Promise<RouteRulesResponse> {
    return this.#client.routing.routeRules({ ...(typeof request === "string" ? { task: request } : request), sessionId: this.id }, options);
  }

  /** Asks whether an action may run. A denial is an answer, not an error: see `permitted`. */
  check(action: Action, { callId, aliases, signal, timeoutMs }: CheckOptions = {}): Promise<CheckActionResponse> {
    return this.#client.actions.checkAction({ sessionId: this.id, action: actionInit(action), callId, aliases }, { signal, timeoutMs });
  }

  /** Records the result of a permitted action. It needs an orchestrator's token. */
  record(decisionId: string, result: Result = {}, options?: CallOptions): Promise<RecordResultResponse> {
    return this.#record(decisionId, result, false, options);
  }

  /**
   * Checks an action, calls `run` only if it is permitted, records the result, and returns what `run` returned.
   * It records also when `run` throws or the signal aborts meanwhile, since the action may have had its effect.
   *
   * @throws {DeniedError} if the action is not permitted.
   * @throws {UnrecordedError} if it ran and could not be recorded.
   * @throws {CharterError} if the check failed, and so nothing ran.
   */
  async guard<T>(action: Action, run: (decision: CheckActionResponse) => T, options: GuardOptions<Awaited<T>> = {}): Promise<Awaited<T>> {
    if (typeof run !== "function") throw invalidField("run", "is not a function; pass the tool, not what it returned");
    const decision = await this.#decide(action, options);
    if (!permitted(decision.effect)) throw new DeniedError(decision);
    if (options.signal?.aborted) throw abortError(options.signal);

    const [outcome] = await Promise.allSettled([(async () => finished(await run(decision)))()]);
    let recorded: RecordResultResponse;
    try {
      const result = outcome.status === "rejected" ? resultOfError(outcome.reason) : (options.result ?? resultOf)(outcome.value);
      recorded = await this.#record(decision.decisionId, result, options.onAdvice !== undefined, { timeoutMs: options.timeoutMs });
    } catch (error) {
      const cause = error instanceof CharterError ? error : new CharterError(String(error), Code.InvalidArgument, "", { cause: error });
      throw new UnrecordedError(cause, decision.decisionId, outcome);
    }
    const advice = paragraphs(...decision.violations.map(warningText), decision.context, recorded.context);
    if (advice) options.onAdvice?.(advice);
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  }

  /**
   * Returns a function that guards each call of `fn`. Given a tool's name, it sends the first parameter
   * as the `arguments`. Given a function, it sends the action which that makes of all the parameters.
   */
  guarded<Input extends [input?: object], T>(
    tool: string,
    fn: (...input: Input) => T,
    options?: Omit<GuardOptions<Awaited<T>>, "callId">,
  ): (...input: Input) => Promise<Awaited<T>>;
  guarded<Input extends unknown[], T>(
    toAction: (...input: NoInfer<Input>) => Action,
    fn: (...input: Input) => T,
    options?: Omit<GuardOptions<Awaited<T>>, "callId">,
  ): (...input: Input) => Promise<Awaited<T>>;
  guarded<T>(tool: string | ((...input: unknown[]) => Action), fn: (...input: unknown[]) => T, options?: GuardOptions<Awaited<T>>) {
    return async (...input: unknown[]): Promise<Awaited<T>> => {
      if (typeof tool === "string" && input.length > 1) {
        throw invalidField(
          "action.arguments",
          `${tool} was given ${input.length} parameters, and the rules would see one; guard it with a function that makes its action`,
        );
      }
      return await this.guard(typeof tool === "string" ? toolAction(tool, input[0]) : tool(...input), () => fn(...input), options);
    };
  }

  /** Returns the approved version of a skill, with its files. */
  activateSkill(name: string, { digest, ...options }: CallOptions & { digest?: string } = {}): Promise<ActivateSkillResponse> {
    return this.#client.skills.activateSkill({ sessionId: this.id, name, digest }, options);
  }

  /** Submits a skill for review. A blocked proposal is an answer, not an error. */
  proposeSkill(skill: Fields<MessageInitShape<typeof ProposeSkillRequestSchema>>, options?: CallOptions): Promise<ProposeSkillResponse> {
    return this.#client.skills.proposeSkill({ ...skill, sessionId: this.id }, options);
  }

  /** Checks a report, or the agent's closing message, against the record. A rejection is an answer, not an error. */
  verify(
    report: string | MessageInitShape<typeof ReportSchema>,
    { signal, timeoutMs, ...request }: CallOptions & Fields<MessageInitShape<typeof VerifyEvidenceRequestSchema>, "report"> = {},
  ): Promise<VerifyEvidenceResponse> {
    return this.#client.evidence.verifyEvidence(
      { ...request, sessionId: this.id, report: typeof report === "string" ? { markdown: report } : report },
      { signal, timeoutMs },
    );
  }

  /** Ends the session and its descendants. Work with no accepted report is recorded as unverified. */
  end(options?: CallOptions): Promise<EndSessionResponse> {
    return this.#client.sessions.endSession({ sessionId: this.id }, options);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.end();
  }

  async #decide(
    action: Action,
    { wait = false, ...options }: CheckOptions & Pick<GuardOptions<unknown>, "wait">,
  ): Promise<CheckActionResponse> {
    let decision = await this.check(action, options);
    if (wait === false) return decision;
    const deadline = wait === true ? Infinity : performance.now() + wait;
    // An ask that lapses is raised anew, under another id.
    for (let awaited = ""; approvable(decision) && decision.escalationId !== awaited;) {
      awaited = decision.escalationId;
      const escalation = await this.#client.wait(awaited, { signal: options.signal, timeoutMs: Math.max(deadline - performance.now(), 0) });
      if (escalation.state === EscalationState.OPEN) break;
      const { context } = decision;
      decision = await this.check(action, options);
      decision.context = paragraphs(context, decision.context);
    }
    return decision;
  }

  async #record(
    decisionId: string,
    { exitCode, output = "", ...result }: Result,
    wantsRules: boolean,
    options?: CallOptions,
  ): Promise<RecordResultResponse> {
    const text = fitOutput(output);
    return this.#client.evidence.recordResult(
      {
        ...result,
        sessionId: this.id,
        decisionId,
        // Windows has exit codes past 2^31.
        exitCode: typeof exitCode === "number" && exitCode >= 2 ** 31 && exitCode < 2 ** 32 ? exitCode | 0 : (exitCode ?? undefined),
        output: text,
        failureText: wantsRules && exitCode !== 0 ? failureText(text) : "",
      },
      options,
    );
  }
}
