// The project's name and progress, and the way to each view.

import { account, isTeam, signOut } from "../account.js";
import { h } from "../h.js";
import { startNewTask } from "../drafts.js";
import { number, percent } from "../format.js";
import { project } from "../lookups.js";
import { plan } from "../plan.js";
import { VIEWS } from "../route.js";
import { state, update } from "../state.js";
import { isDark, switchTheme } from "../theme.js";
import { inboxCount } from "./inbox.js";
import { icon } from "./icons.js";
import { iconButton, progress } from "./parts.js";

const CONNECTIONS = { connecting: "Connecting", live: "Live", lost: "Offline", locked: "Locked" };

export function header() {
  const isLocked = state.connection === "locked";
  const hasTasks = plan.tasks.length > 0 && !state.problem && !isLocked;
  const connection = state.connection === "live" && state.problem?.code === "UNAVAILABLE" ? "lost" : state.connection;
  return h(
    "header.top",
    null,
    h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }),
    h("h1", { title: plan.location }, h("bdi", null, project().name || "AgentPM")),
    h("nav", { "aria-label": "Views" }, !(isTeam && isLocked) && Object.entries(VIEWS).map(tab)),
    hasTasks && totals(),
    h("span.connection", { class: connection, role: "status" }, CONNECTIONS[connection]),
    iconButton("keys", "Keyboard shortcuts", () => update({ helpShown: true })),
    iconButton(isDark() ? "sun" : "moon", "Light or dark", switchTheme),
    account.name && !isLocked && iconButton("leave", `Sign out ${account.name}`, signOut),
    hasTasks &&
      account.mayWrite &&
      h(
        "button.primary",
        { "aria-label": "New task", onclick: startNewTask },
        icon("plus"),
        h("span", null, "New task"),
      ),
  );
}

function tab([view, label]) {
  const props = { "aria-label": label, "aria-current": view === state.view && "page", onclick: () => update({ view }) };
  if (view === "runs" && isTeam) return null;
  const count = view === "inbox" && state.connection === "live" && inboxCount();
  return h("button.quiet", props, icon(view), h("span", null, label), count > 0 && h("b.badge", null, number(count)));
}

function totals() {
  const [{ done }, total] = [plan.counts, plan.tasks.length - (plan.counts.cancelled ?? 0)];
  return h(
    "div.totals",
    null,
    h("span", null, h("b", null, number(done)), ` of ${number(total)} done`),
    progress(plan.counts, total),
    h("b", null, `${percent(done, total)}%`),
  );
}
