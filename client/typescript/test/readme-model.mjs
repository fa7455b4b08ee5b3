// Takes the provider's place in the README's example, with `node --import`.
import { setDefaultModelProvider, setTracingDisabled } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";

const model = new ScriptedModel([[functionCall("refund", { amount: 20 }, { callId: "1" })], [assistantMessage("I refunded 20.")]]);
setTracingDisabled(true);
setDefaultModelProvider({ getModel: () => model });
