// Follows the feed, and takes it up again after any break.

import { isTeam } from "./account.js";
import { lines } from "./api.js";
import { absorb } from "./plan.js";
import { update } from "./state.js";

const RETRY_MS = 1000;
const REFUSALS = ["UNAUTHENTICATED", "PERMISSION_DENIED"];
let following = null;

/** A hidden tab lets go of its feed, since a browser allows only six connections to one server. */
export function followPlan() {
  following?.abort();
  following = new AbortController();
  if (!document.hidden) follow(following.signal);
}

async function follow(signal) {
  while (!signal.aborted) {
    let connection = "lost";
    try {
      for await (const news of lines("watch", signal)) {
        if (signal.aborted) return;
        if (isTeam && REFUSALS.includes(news.error?.code)) throw news.error;
        if (!news.error) absorb(news);
        update({ connection: "live", problem: news.error ?? null });
      }
    } catch (error) {
      if (isTeam && REFUSALS.includes(error.code) && !signal.aborted) {
        return update({ connection: "locked", refusal: error.message }); // only signing in can mend it
      }
      if (error.code === "UNAUTHENTICATED") connection = "locked";
    }
    if (!signal.aborted) update({ connection });
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
