// The whole page.

import { isTeam } from "../account.js";
import { h } from "../h.js";
import { plan } from "../plan.js";
import { state } from "../state.js";
import { activity } from "./activity.js";
import { agents } from "./agents.js";
import { columns } from "./columns.js";
import { editor } from "./editor.js";
import { graph } from "./graph.js";
import { header } from "./header.js";
import { inbox } from "./inbox.js";
import { banners, emptyPlan, idle, locked, unreadable } from "./notices.js";
import { help, question, toast } from "./overlays.js";
import { panel } from "./panel.js";
import { requirements } from "./requirements.js";
import { runs } from "./runs.js";
import { toolbar } from "./toolbar.js";

export function page() {
  return [header(), banners(), h("div.body", null, body()), editor(), help(), question(), toast()];
}

function body() {
  if (state.connection === "locked") return h("main", null, locked());
  if (state.problem) return h("main", null, unreadable(state.problem));
  if (!plan.version) return h("main", { "aria-busy": true });
  return [h("main", null, view()), panel()];
}

function view() {
  if (state.view === "activity") return activity(); // even of an empty plan, whose tasks an undo may bring back
  if (state.view === "inbox") return inbox();
  if (state.view === "runs" && !isTeam) return runs();
  if (!plan.tasks.length) return emptyPlan();
  if (state.view === "requirements") return requirements();
  return [toolbar(), agents(), idle(), state.view === "graph" ? graph() : columns()];
}
