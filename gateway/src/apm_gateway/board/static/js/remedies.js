// Carries out what the server offers as a button: an action with its arguments. board/buttons.py lists them.

import { ask, change, reporting, sendBack, setStatus } from "./actions.js";
import { call } from "./api.js";
import { counted } from "./format.js";
import { withId } from "./plan.js";
import { update } from "./state.js";
import { undo } from "./undoing.js";

const onTask = (action) => (given) => withId(given.id) && action(withId(given.id), given);

async function answer({ id }) {
  const text = await ask(
    `Answer #${id}`,
    "The task is then handed out again, with your answer.",
    "Send",
    "Your answer",
  );
  return text && change(`Answered #${id}`, "answer", { id, text });
}

async function fix() {
  const { totals } = await call("fix", { dryRun: true });
  const count = Object.values(totals).reduce((sum, each) => sum + each);
  const how = "it drops as few dependencies as it can, and renumbers repeated ids";
  const text = `This makes ${counted(count, "repair")}: ${how}.`;
  return (await ask("Mend the plan?", text, "Mend it")) && change("Mended the plan", "fix", {});
}

const WAYS = {
  accept: (given) => change("Kept the plan as it is", "accept", given),
  answer,
  approve: (given) => change(`Approved #${given.id}`, "approve", given),
  fix,
  generate: () => change("Wrote the task files", "generate", {}),
  reopen: onTask(sendBack),
  status: onTask((task, { status }) => setStatus(task, status)),
  undepend: (given) => change(`#${given.id} no longer waits for #${given.dependsOn}`, "undepend", given),
  undo: ({ changeId }) => undo(changeId),
  validate: () => update({ view: "graph", graphFocus: null }),
};

export const press = reporting(async (remedy) => WAYS[remedy.action](remedy.arguments));
