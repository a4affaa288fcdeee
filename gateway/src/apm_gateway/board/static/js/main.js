import { render } from "../vendor/preact/preact.js";
import { guardAgainstDoubleClicks } from "./clicks.js";
import { hasUnsavedText } from "./drafts.js";
import { onKey } from "./keys.js";
import { followPlan } from "./live.js";
import { project } from "./lookups.js";
import { readAddress, writeAddress } from "./route.js";
import { drawWith, update } from "./state.js";
import { page } from "./views/page.js";

const root = document.getElementById("app");

addEventListener("keydown", onKey);
addEventListener("hashchange", async () => (await readAddress()) && followPlan());
addEventListener("resize", () => update());
addEventListener("beforeunload", (event) => hasUnsavedText() && event.preventDefault());
document.addEventListener("visibilitychange", followPlan);
setInterval(update, 1000); // the leases run down

guardAgainstDoubleClicks();
readAddress().then(followPlan);
drawWith(() => {
  const focused = document.activeElement;
  render(page(), root);
  // A card that changes column is a new element, and without `moveBefore` one that is moved loses the focus too.
  const { uid } = focused.dataset;
  const again = focused.isConnected ? focused : uid && root.querySelector(`[data-uid="${CSS.escape(uid)}"]`);
  if (document.activeElement === document.body) again?.focus({ preventScroll: true });
  writeAddress();
  document.title = [project().name, "AgentPM"].filter(Boolean).join(" · ");
});
