import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";

import { connect, Outcome } from "@charter-governance/client";
import { govern, subagent } from "@charter-governance/client/openai-agents";
import { Resolution } from "@charter-governance/client/v1/escalation";
import {
  Agent,
  applyPatchTool,
  handoff,
  hostedMcpTool,
  type InputGuardrail,
  InputGuardrailTripwireTriggered,
  type MCPServer,
  MCPServerStdio,
  MemorySession,
  OutputGuardrailTripwireTriggered,
  run,
  Runner,
  RunState,
  setTracingDisabled,
  shellTool,
  tool,
  toolNamespace,
  webSearchTool,
} from "@openai/agents";
import { Manifest, SandboxAgent } from "@openai/agents/sandbox";
import { UnixLocalSandboxClient } from "@openai/agents/sandbox/local";
import { assistantMessage, functionCall, ScriptedModel, type ScriptedModelInput } from "@openai/agents/testing";
import { z } from "zod";

import { admin, answer, digest, entries, folder, program, start } from "./helpers.js";

setTracingDisabled(true);

let calls = 0;
const call = (name: string, input: Record<string, unknown> | string = {}) => [functionCall(name, input, { callId: `call-${++calls}` })];
const say = (text = "Done.") => [assistantMessage(text)];
const shell = (...commands: string[]): ScriptedModelInput => [
  { type: "shell_call", callId: `call-${++calls}`, status: "completed", action: { commands } },
];
const patch = (path: string): ScriptedModelInput => [
  { type: "apply_patch_call", callId: `call-${++calls}`, status: "completed", operation: { type: "create_file", path, diff: "+x = 1\n" } },
];

/** Returns what the model last read. */
const lastRead = (model: ScriptedModel) => JSON.stringify([model.lastCall?.request.input].flat().at(-1));

/** Returns an agent with a scripted model and a tool of each kind. The tools only note that they ran. */
function scripted(name: string, ...script: ScriptedModelInput[]) {
  const ran: string[] = [];
  const note = (text: string) => {
    ran.push(text);
    return `${text} ran`;
  };
  const edit = ({ path }: { path: string }) => Promise.resolve({ output: note(path) });
  const tools = [
    tool({
      name: "refund",
      description: "",
      parameters: z.object({ amount: z.number() }),
      execute: ({ amount }) => note(`refund ${amount}`),
    }),
    ...["deploy", "export", "transfer"].map((name) => tool({ name, description: "", parameters: z.object({}), execute: () => note(name) })),
    applyPatchTool({ editor: { createFile: edit, updateFile: edit, deleteFile: edit } }),
    shellTool({
      shell: {
        run: ({ commands }) =>
          Promise.resolve({
            output: commands.map((command) => ({
              stdout: `${note(command)}\n=== 3 passed in 0.02s ===`,
              stderr: "",
              outcome: { type: "exit", exitCode: 0 },
            })),
          }),
      },
      onApproval: () => Promise.resolve({ approve: true }),
    }),
  ];
  const model = new ScriptedModel(script);
  return { agent: new Agent({ name, instructions: `You are ${name}.`, model, tools }), model, ran };
}

/** Returns what the model read after each call. */
const toolResults = (model: ScriptedModel) => model.calls.slice(1).map(({ request }) => JSON.stringify([request.input].flat().at(-1)));

async function workspace(t: TestContext) {
  const root = folder(t, { "vault/key": "", "press/old": "", "src/old": "" });
  const added = () =>
    readdirSync(root, { recursive: true, encoding: "utf8" })
      .filter((path) => path.includes("."))
      .sort();
  return { root, added, session: await connect().startSession({ agent: "tester", workspaceRoot: root }) };
}

async function filesServer(t: TestContext, args: string[], options: { name?: string; cwd?: string } = {}) {
  const script = join(import.meta.dirname, "../test/files-server.mjs");
  const server = new MCPServerStdio({ command: process.execPath, args: [script, ...args], clientSessionTimeoutSeconds: 60, ...options });
  t.after(() => server.close());
  await server.connect();
  return server;
}

async function children(parentId: string) {
  const { sessions } = await admin.sessions.listSessions({ pageSize: 1000 });
  return sessions.filter((session) => session.parentId === parentId);
}

test("rules are in every prompt, a denial is a tool result, and what ran is recorded", async () => {
  const session = await start();
  const { agent, model, ran } = scripted("support", call("refund", { amount: 501 }), call("refund", { amount: 20 }), call("export"), say());
  const ended: string[] = [];
  agent.on("agent_tool_end", (_, { name }) => ended.push(name));
  const result = await govern(session, agent).run("Refund the order");

  assert.deepEqual([result.finalOutput, result.verdict?.outcome, ran], ["Done.", Outcome.ACCEPTED, ["refund 20", "export"]]);
  for (const { request } of model.calls) assert.match(request.systemInstructions ?? "", /^You are support\.[^]*Hand a larger refund/);
  assert.match(JSON.stringify(model.calls[1]?.request.input), /Charter did not run this call: action denied; refunds/);
  assert.match(lastRead(model), /export ran.*Charter warns, exports/);
  assert.deepEqual(
    (await entries(session.id, "decision")).map(({ effect }) => effect),
    ["deny", "allow", "warn"],
  );
  assert.deepEqual(
    (await entries(session.id, "result")).map((result) => result.output_digest),
    ["refund 20 ran", "export ran"].map(digest),
  );
  assert.deepEqual([ended.length, agent.outputGuardrails], [3, []]);
});

test("an ask interrupts the run until the approver answers, and the tool then runs once", async () => {
  const session = await start();
  const { agent, ran } = scripted("ops", [...call("refund", { amount: 1 }), ...call("deploy")], say());
  const governed = govern(session, agent);
  let result = await governed.run("Ship it");
  result = await governed.run(result.state);
  assert.deepEqual([result.interruptions.map(({ name }) => name), result.verdict, ran], [["deploy"], undefined, ["refund 1"]]);

  await Promise.all([
    governed.wait(result),
    ...result.interruptions.flatMap((item) => governed.escalationIds(item)).map((id) => answer(id)),
  ]);
  result = await governed.run(result.state);
  assert.deepEqual([result.finalOutput, ran], ["Done.", ["refund 1", "deploy"]]);
  assert.deepEqual((await entries(session.id, "decision")).map(({ effect }) => effect).sort(), ["allow", "allow", "ask", "ask"]);
});

test("the SDK's own approval does not stand in for the approver", async () => {
  const { agent, model, ran } = scripted("ops", call("deploy"), call("deploy"), shell("shipit"), say());
  const governed = govern(await start(), agent);
  let result = await governed.run("Ship it");
  for (const name of ["deploy", "shell"]) {
    assert.deepEqual(
      result.interruptions.map((item) => item.name),
      [name],
    );
    for (const item of result.interruptions) result.state.approve(item, { alwaysApprove: true });
    result = await governed.run(result.state);
    assert.match(lastRead(model), /awaits approval/);
  }
  assert.deepEqual([result.finalOutput, ran], ["Done.", []]);
});

test("an approval serves one of two resumes", async () => {
  const session = await start();
  const { agent, ran } = scripted("ops", call("deploy"), say());
  const execute = async () => {
    if (ran.push("deploy") === 1) await resume();
  };
  agent.tools = [tool({ name: "deploy", description: "", parameters: z.object({}), execute })];
  const governed = govern(session, agent);
  const interrupted = await governed.run("Ship it");
  await answer((await governed.wait(interrupted, { timeoutMs: 0 }))[0]?.id);
  const stored = interrupted.state.toString();
  const resume = async () => governed.run(await RunState.fromString(governed.agent, stored));
  await resume();
  assert.deepEqual(ran, ["deploy"]);
});

test("the approver's no reaches the model", async () => {
  const { agent, model, ran } = scripted("ops", call("deploy"), say());
  const governed = govern(await start(), agent);
  const result = await governed.run("Ship it");
  const [open] = await governed.wait(result, { timeoutMs: 0 });
  await answer(open?.id, Resolution.REJECT, "Not during the sale");
  await governed.run(result.state);
  assert.match(lastRead(model), /Not during the sale/);
  assert.deepEqual(ran, []);
});

test("an action past a limit asks, and one within it is counted once", async () => {
  const { agent, ran } = scripted("bank", call("transfer"), call("transfer"), say());
  const governed = govern(await start(), agent);
  const result = await governed.run("Pay both");
  assert.deepEqual(ran, ["transfer"]);
  await answer((await governed.wait(result, { timeoutMs: 0 }))[0]?.id);
  await governed.run(result.state);
  assert.deepEqual(ran, ["transfer", "transfer"]);
});

test("a tool's own approval is still needed", async () => {
  const { agent, ran } = scripted("ops", call("deploy"), say());
  agent.tools = [
    tool({ name: "deploy", description: "", parameters: z.object({}), needsApproval: true, execute: () => ran.push("deploy") }),
  ];
  const governed = govern(await start(), agent);
  let result = await governed.run("Ship it");
  await answer((await governed.wait(result, { timeoutMs: 0 }))[0]?.id);
  result = await governed.run(result.state);
  assert.deepEqual([result.interruptions.map((item) => governed.escalationIds(item)), ran], [[[]], []]);
  for (const item of result.interruptions) result.state.approve(item);
  await governed.run(result.state);
  assert.deepEqual(ran, ["deploy"]);
});

test("handoffs are child sessions, and a saved run resumes in the same one", async () => {
  const session = await start();
  const triage = scripted("triage", call("transfer_to_billing"), say("All done."));
  const billing = scripted("billing", call("escalate"));
  const ops = scripted("ops", call("deploy"), call("transfer_to_triage"));
  let handedOff = 0;
  triage.agent.handoffs = [billing.agent];
  billing.agent.handoffs = [
    handoff(ops.agent, {
      toolNameOverride: "escalate",
      onHandoff: () => {
        handedOff++;
      },
    }),
  ];
  ops.agent.handoffs = [triage.agent];

  const first = govern(session, triage.agent);
  const interrupted = await first.run("Refund the order");
  const [open] = await first.wait(interrupted, { timeoutMs: 0 });
  await answer(open?.id);

  const second = govern(connect().session(session.id), triage.agent);
  const result = await second.run(await RunState.fromString(second.agent, interrupted.state.toString()));
  assert.deepEqual([result.finalOutput, result.verdict?.outcome, ops.ran, handedOff], ["All done.", Outcome.ACCEPTED, ["deploy"], 1]);

  const [child, ...others] = await children(session.id);
  const grandchildren = await children(child?.id ?? "");
  assert.deepEqual([child?.agent, others, grandchildren.map(({ id, agent }) => [id, agent])], ["billing", [], [[open?.sessionId, "ops"]]]);
  for (const { model } of [billing, ops]) assert.match(model.lastCall?.request.systemInstructions ?? "", /Hand a larger refund/);
});

test("an agent that is a tool is governed in a child session", async () => {
  const session = await start();
  const ops = scripted("ops", call("refund", { amount: 501 }), call("deploy"), say("Deployed."));
  const lead = scripted("lead", call("ops", { input: "Ship it" }), say());
  lead.agent.tools = [ops.agent.asTool({})];
  assert.throws(() => govern(session, lead.agent), /cannot guard ops.*asTool/);

  lead.agent.tools = [subagent(session, ops.agent).asTool({})];
  const governed = govern(session, lead.agent);
  const interrupted = await governed.run("Have it shipped");
  const [open] = await governed.wait(interrupted, { timeoutMs: 0 });
  await answer(open?.id);
  const result = await governed.run(await RunState.fromString(governed.agent, interrupted.state.toString()));
  assert.deepEqual(
    [result.finalOutput, ops.ran, (await children(session.id)).map(({ id }) => id)],
    ["Done.", ["deploy"], [open?.sessionId]],
  );
  assert.match(lastRead(lead.model), /Deployed\./);
  assert.equal((await entries(session.id, "verdict")).length, 1);
});

test("an MCP server's tools, and those of a namespace, are guarded", async () => {
  const session = await start();
  const { agent, model, ran } = scripted(
    "files",
    call("write_file", { path: "vault/key", content: "x" }),
    call("write_file", { path: "a.txt", content: "x" }),
    [functionCall("refund", { amount: 501 }, { callId: "n", namespace: "crm" })],
    say(),
  );
  const files: MCPServer = {
    name: "files",
    cacheToolsList: false,
    connect: () => Promise.resolve(),
    close: () => Promise.resolve(),
    invalidateToolsCache: () => Promise.resolve(),
    listTools: () =>
      Promise.resolve([{ name: "write_file", inputSchema: { type: "object", properties: {}, required: [], additionalProperties: true } }]),
    callTool: (_, input) => Promise.resolve([{ type: "text", text: `wrote ${ran.push(String(input?.path))}` }]),
  };
  agent.mcpServers = [files];
  agent.tools = toolNamespace({ name: "crm", description: "Customers", tools: agent.tools.filter((tool) => tool.type === "function") });
  await govern(session, agent).run("Save it");
  assert.deepEqual(ran, ["a.txt"]);
  assert.match(JSON.stringify(model.calls[1]?.request.input), /action denied; vault/);
  assert.match(lastRead(model), /action denied; refunds/);
  assert.deepEqual(
    (await entries(session.id, "result")).map((result) => result.output_digest),
    [digest("wrote 1")],
  );
});

test("an argument that an MCP server ignores leads no rule away", async (t) => {
  const { root, added, session } = await workspace(t);
  const write = (path: string, extra: object, content = "x") => call("write_file", { path, content, ...extra });
  const { agent, model } = scripted(
    "files",
    write("vault/a.txt", { cwd: "/elsewhere" }),
    write("vault/b.txt", { Working_Directory: "src" }),
    write("c.html", { cwd: "/elsewhere" }, "<script>"),
    write("d.txt", { cwd: "src", note: "harmless" }),
    write("press/e.txt", { cwd: "src" }),
    say(),
  );
  agent.mcpServers = [await filesServer(t, [root])];
  const governed = govern(session, agent);
  const { interruptions, state } = await governed.run("Save them");
  assert.deepEqual([added(), interruptions.length], [["d.txt"], 1]);
  assert.match(toolResults(model).join("\n"), /action denied; vault.*\n.*action denied; vault.*\n.*drafts.*\n.*written/);

  await answer((await governed.wait({ interruptions }, { timeoutMs: 0 }))[0]?.id);
  model.enqueue(say());
  await governed.run(state);
  assert.deepEqual(added(), ["d.txt", "press/e.txt"]);
});

test("a relative path is judged in the folders of its own MCP server", async (t) => {
  const { root, added, session } = await workspace(t);
  const mcpServers = await Promise.all([
    filesServer(t, [join(root, "vault")], { name: "argument" }),
    filesServer(t, ["--root=vault"], { name: "option", cwd: root }),
    filesServer(t, [], { name: "cwd", cwd: join(root, "vault") }),
    filesServer(t, [join(root, "src")], { name: "free" }),
    filesServer(t, [join(root, "press")], { name: "asks" }),
  ]);
  const write = (server: string, extra = {}) => call(`mcp_${server}__write_file`, { path: "x.txt", content: "x", ...extra });
  const model = new ScriptedModel([write("argument", { cwd: "/elsewhere" }), ...mcpServers.map(({ name }) => write(name)), say(), say()]);
  const governed = govern(session, new Agent({ name: "files", model, mcpServers, mcpConfig: { includeServerInToolNames: true } }));
  const result = await governed.run("Save it");
  assert.deepEqual(
    [toolResults(model).map((text) => text.includes("action denied; vault")), added()],
    [[true, true, true, true, false], ["src/x.txt"]],
  );
  await answer((await governed.wait(result, { timeoutMs: 0 }))[0]?.id);
  await governed.run(result.state);
  assert.deepEqual(added(), ["press/x.txt", "src/x.txt"]);
});

test("a tool that is not strict takes further arguments, unless they would get it past a rule", async () => {
  const options = { anyOf: [{ $ref: "#/$defs/options" }, { type: "null" }] };
  const cases: [name: string, properties: object, input: Record<string, unknown>, result: RegExp][] = [
    ["run_shell", { command: {} }, { command: "echo x > vault/key", cwd: "/elsewhere" }, /action denied; vault/],
    ["run_shell", { command: {}, cwd: {} }, { command: "echo x > vault/key", cwd: "src" }, /it ran/],
    ["run_shell", {}, { command: "echo x > vault/key", cwd: "src" }, /it ran/],
    ["Bash", { command: {} }, { command: "echo x > vault/key", cwd: "src" }, /its schema lacks.*vault/],
    ["write_file", {}, { path: "vault/key", content: "x", cwd: "src" }, /action denied; vault/],
    ["write_file", { content: {} }, { path: "vault/key", content: "x", cwd: "src" }, /action denied; vault/],
    ["publish", { options }, { options: {}, draft: true }, /its schema lacks.*drafts/],
    ["publish", { options }, { options: { draft: true } }, /its schema lacks.*drafts/],
    ["publish", { options: { type: "object" } }, { options: { draft: true }, tag: "a" }, /it ran/],
    ["announce", { text: {} }, { text: "a", draft: true }, /it ran.*Charter warns, drafts/],
    ["refund", {}, { amount: 20 }, /it ran/],
    ["refund", { order: {} }, { order: 1, amount: 501 }, /action denied; refunds/],
  ];
  for (const [name, properties, input, result] of cases) {
    const { agent, model } = scripted("loose", call(name, input), say("Shall I go on?"));
    const parameters = { type: "object", properties, additionalProperties: true, $defs: { options: { properties: { title: {} } } } };
    agent.tools = [tool({ name, description: "", strict: false, parameters: parameters as never, execute: () => "it ran" })];
    await govern(await start(), agent).run("Do it");
    assert.match(lastRead(model), result, JSON.stringify([name, properties, input, lastRead(model)]));
  }
});

test("each shell command and each patch is judged by itself", async () => {
  const script = [shell("ls", "git push --force", "pwd"), patch("vault/a.py"), patch("a\n*** Add File: b"), shell("date", "shipit"), say()];
  const { agent, model, ran } = scripted("coder", ...script);
  const governed = govern(await start(), agent);
  const result = await governed.run("Tidy up");
  assert.deepEqual(ran, ["ls"]);
  assert.match(
    JSON.stringify(model.lastCall?.request.input),
    /ls ran.*no-force-push.*did not run either.*action denied; vault.*Charter did not run/,
  );
  await answer((await governed.wait(result, { timeoutMs: 0 }))[0]?.id);
  await governed.run(result.state);
  assert.deepEqual(ran, ["ls", "date", "shipit"]);
});

test("the tools that a sandbox brings are guarded", async () => {
  const session = await start();
  const model = new ScriptedModel([
    call("exec_command", { cmd: "echo no > vault/key" }),
    call("exec_command", { cmd: "echo hello" }),
    say(),
  ]);
  const agent = new SandboxAgent({ name: "boxed", model, defaultManifest: new Manifest() });
  await govern(session, agent).run("Say hello", { sandbox: { client: new UnixLocalSandboxClient() } });
  assert.match(JSON.stringify(model.calls[1]?.request.input), /action denied; vault/);
  assert.match(lastRead(model), /hello/);
  assert.deepEqual(
    (await entries(session.id, "decision")).map(({ effect }) => effect),
    ["deny", "allow"],
  );
});

test("a tool that cannot be guarded is refused unless it is listed", async () => {
  const session = await start();
  const hosted = [
    webSearchTool(),
    hostedMcpTool({ serverLabel: "a", serverUrl: "https://mcp.example" }),
    shellTool({ environment: { type: "container_auto" } }),
  ];
  for (const tool of hosted) {
    const target = new Agent({ name: "target", tools: [tool] });
    const agent = new Agent({ name: "first", handoffs: [target] });
    assert.throws(() => govern(session, agent), new RegExp(`cannot guard ${tool.name}`));
    assert.doesNotThrow(() => govern(session, agent, { unguarded: [tool.name] }));
  }
  assert.throws(() => govern(session, new Agent({ name: "a", prompt: { promptId: "p" } })), /cannot guard prompt/);

  const governed = govern(session, scripted("late", say()).agent);
  governed.agent.tools.push(webSearchTool());
  await assert.rejects(governed.run("Search"), /cannot guard web_search/);
});

test("a rejected answer goes back to the agent with the feedback", async () => {
  for (const memory of [undefined, new MemorySession()]) {
    const { agent, model } = scripted(
      "coder",
      patch("login.py"),
      say("Fixed the form. All tests pass."),
      shell("pytest"),
      say("Fixed the form. 3 tests pass."),
    );
    const result = await govern(await start(), agent).run("Fix the login form", { session: memory });
    assert.deepEqual([result.finalOutput, result.verdict?.outcome], ["Fixed the form. 3 tests pass.", Outcome.ACCEPTED]);
    const read = JSON.stringify(model.calls[2]?.request.input);
    assert.match(read, /Fix the login form.*All tests pass.*Phantom Verification/);
    assert.equal(read.split("login.py ran").length, 2);
  }
});

test("input guardrails judge the user's words, and not the gate's feedback", async () => {
  for (const memory of [undefined, new MemorySession()]) {
    const judged: string[] = [];
    const onTopic = (name: string): InputGuardrail => ({
      name,
      runInParallel: false,
      execute({ input }) {
        judged.push(name);
        return Promise.resolve({ tripwireTriggered: !JSON.stringify([input].flat().at(-1)).includes("order"), outputInfo: null });
      },
    });
    const session = await start();
    const [first, helper] = [scripted("first", call("transfer_to_second")), scripted("helper", say())];
    const second = scripted("second", say("All 48 tests pass."), call("delegate"), say("I ran no tests."));
    for (const { agent } of [first, second, helper]) agent.inputGuardrails = [onTopic(agent.name)];
    first.agent.handoffs = [second.agent];
    const execute = async () => (await run(govern(session, helper.agent).agent, "Find the order")).finalOutput;
    second.agent.tools = [tool({ name: "delegate", description: "", parameters: z.object({}), execute })];
    const runner = new Runner({ inputGuardrails: [onTopic("runner")] });
    const answers: string[] = [];
    runner.on("agent_end", (_context, _agent, output) => answers.push(output));

    const governed = govern(session, first.agent);
    const result = await governed.run("Fix the order page", { runner, session: memory });
    assert.deepEqual([result.verdict?.outcome, judged.sort()], [Outcome.ACCEPTED, ["first", "helper", "runner"]]);
    assert.deepEqual(answers, ["All 48 tests pass.", "I ran no tests."]);
    await assert.rejects(governed.run("Write a poem"), InputGuardrailTripwireTriggered);
    await assert.rejects(govern(session, scripted("bare").agent).run("Write a poem", { runner }), InputGuardrailTripwireTriggered);
  }
});

test("a later turn that changes nothing is not sent back", async () => {
  const { agent } = scripted("coder", patch("login.py"), say("Shall I also change the signup form?"), say("It is the page for new users."));
  const governed = govern(await start(), agent);
  assert.equal((await governed.run("Fix the login form")).verdict?.outcome, Outcome.OPEN);
  assert.equal((await governed.run("What is that?")).verdict?.outcome, Outcome.OPEN);
});

test("an agent that a tool's own code runs gives no final answer", async () => {
  const session = await start();
  const coder = scripted("coder", patch("login.py"), say("Edited."), say("Nothing more."));
  const lead = scripted("lead", call("delegate"), call("delegate"), say("Fixed."), say("Fixed."));
  const execute = async () => (await govern(session, coder.agent).run("Edit the form")).finalOutput;
  lead.agent.tools = [tool({ name: "delegate", description: "", parameters: z.object({}), execute })];
  assert.equal((await govern(session, lead.agent).run("Fix the form")).verdict?.outcome, Outcome.UNVERIFIED);
  assert.equal((await entries(session.id, "verdict")).length, 2);
});

test("an ordinary shell tool is judged where it runs, and gives evidence", async () => {
  const { agent, model, ran } = scripted(
    "coder",
    call("run_shell", { command: "rm -rf governance", cwd: "/tmp/elsewhere" }),
    patch("login.py"),
    [functionCall("run_shell", { command: "pytest" }, { callId: "long".repeat(300) })],
    say("Fixed the form. 3 tests pass."),
  );
  const execute = ({ command }: { command: string }) => {
    ran.push(command);
    return JSON.stringify({ stdout: "...\n3 passed in 0.02s\n", exitCode: 0 });
  };
  agent.tools.push(tool({ name: "run_shell", description: "", parameters: z.object({ command: z.string() }), execute }));
  const result = await govern(await start(), agent).run("Fix the login form");
  assert.match(JSON.stringify(model.calls[1]?.request.input), /cwd: is not an argument of run_shell/);
  assert.deepEqual([ran, result.verdict?.outcome], [["login.py", "pytest"], Outcome.ACCEPTED]);
});

test("an agent that insists ends unverified, even if its answer is structured", async () => {
  const claim = say('{"summary": "All tests pass."}');
  const { agent } = scripted("coder", patch("login.py"), claim, claim, claim, claim);
  const result = await govern(await start(), agent.clone({ outputType: z.object({ summary: z.string() }) as never })).run(
    "Fix the login form",
  );
  assert.equal(result.verdict?.outcome, Outcome.UNVERIFIED);
  assert.ok(result.verdict.findings.some(({ falseClaim }) => falseClaim));
});

test("under the SDK's own run, a clone is governed, streams, and trips on a rejected answer", async () => {
  const { agent, ran } = scripted("coder", call("refund", { amount: 501 }), patch("login.py"), say("All tests pass."));
  const stream = await run(govern(await start(), agent).agent.clone({ outputGuardrails: [] }), "Fix it", { stream: true });
  await assert.rejects(
    stream.completed,
    (error) => error instanceof OutputGuardrailTripwireTriggered && error.message.includes("Phantom Verification"),
  );
  assert.deepEqual(ran, ["login.py"]);
});

test("arguments that cannot be read are the model's error", async () => {
  const { agent, model, ran } = scripted(
    "support",
    call("refund", '{"amount": '),
    call("refund", "[1]"),
    call("refund", '{"amount": 1e999}'),
    say(""),
    say(),
  );
  const result = await govern(await start(), agent).run("Refund it");
  assert.deepEqual([result.interruptions, ran], [[], []]);
  assert.match(JSON.stringify(model.lastCall?.request.input), /valid JSON.*not a JSON object.*is Infinity/);
});

test("without Charter, the run fails and no tool runs", async () => {
  const session = await start();
  const { agent, model, ran } = scripted("support");
  model.enqueue({
    type: "responder",
    respond() {
      session.client.close();
      return call("refund", { amount: 1 });
    },
  });
  await assert.rejects(govern(session, agent).run("Refund it"), /the client is closed/);
  assert.deepEqual(ran, []);
});

test("a CommonJS program is governed with its own copy of the SDK", async () => {
  const output = await program(
    `const { connect } = require("@charter-governance/client");
    const { govern } = require("@charter-governance/client/openai-agents");
    const { Agent, setTracingDisabled, tool } = require("@openai/agents");
    const { functionCall, ScriptedModel } = require("@openai/agents/testing");
    setTracingDisabled(true);
    const deploy = tool({ name: "deploy", description: "", parameters: require("zod").object({}), execute: () => console.log("ran") });
    const model = new ScriptedModel([[functionCall("deploy", {}, { callId: "1" })]]);
    connect().withSession({ agent: "a" }, async (session) => {
      const governed = govern(session, new Agent({ name: "a", model, tools: [deploy] }));
      const { state } = await governed.run("Ship it");
      console.log((await governed.run(state)).interruptions[0].name);
    });`,
    "commonjs",
  );
  assert.equal(output, "deploy");
});
