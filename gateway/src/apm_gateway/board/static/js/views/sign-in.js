// The form that opens a team's board.

import { currentToken } from "../account.js";
import { signInWithToken } from "../api.js";
import { h } from "../h.js";
import { followPlan } from "../live.js";
import { state, update } from "../state.js";
import { notice } from "./parts.js";

const UNENCRYPTED = "This connection is not encrypted, so others on the network could read your token. Use https://.";
let failure = "";

async function submit(event) {
  event.preventDefault();
  const { token, stay } = event.target.elements;
  try {
    await signInWithToken(token.value.trim(), { forLater: stay.checked });
    failure = "";
    update({ connection: "connecting", problem: null });
    followPlan();
  } catch (error) {
    failure = error.message;
    update();
    token.select();
  }
}

const focusOnce = (input) => input?.focus();

export function signInForm() {
  const project = decodeURIComponent(location.pathname.split("/board/").slice(1).join("/board/").replace(/\/$/, ""));
  const refusal = failure || (currentToken() && state.refusal);
  return notice(
    "lock",
    `Sign in to ${project}`,
    h("p", null, "Whoever runs this server makes a token with ", h("code", null, "agentpm token create"), "."),
    !isSecureContext && h("p.error", null, UNENCRYPTED),
    h(
      "form.sign-in",
      { onsubmit: submit },
      h("input", {
        id: "token",
        type: "password",
        "aria-label": "Token",
        placeholder: "apm_…",
        autocomplete: "current-password",
        pattern: ".*\\S.*",
        required: true,
        ref: focusOnce,
      }),
      h("button.primary", null, "Sign in"),
      h("label", null, h("input", { id: "stay", type: "checkbox" }), "Stay signed in on this computer"),
    ),
    refusal && h("p.error", { role: "alert" }, refusal),
  );
}
