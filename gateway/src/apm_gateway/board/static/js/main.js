import { render } from "../vendor/preact/preact.js";
import { hasUnsavedText } from "./drafts.js";
import { onKey } from "./keys.js";
import { followPlan } from "./live.js";
import { project } from "./lookups.js";
import { readAddress, writeAddress } from "./route.js";
import { drawWith, update } from "./state.js";
import { page } from "./views/page.js";

const root = document.getElementById("app");
const arrive = () => readAddress().then(followPlan);

addEventListener("keydown", onKey);
addEventListener("hashchange", arrive);
addEventListener("resize", () => update());
addEventListener("beforeunload", (event) => hasUnsavedText() && event.preventDefault());
document.addEventListener("visibilitychange", followPlan);
setInterval(update, 1000); // the leases run down

arrive();
drawWith(() => {
  const focused = document.activeElement;
  render(page(), root);
  // In a browser without `moveBefore`, an element that is moved loses the focus.
  if (document.activeElement === document.body) focused.focus({ preventScroll: true });
  writeAddress();
  document.title = [project().name, "AgentPM"].filter(Boolean).join(" · ");
});
