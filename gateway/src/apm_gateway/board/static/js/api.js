// Calls to the board's server, with this run's key or, on a team's board, the person's token.

import { account, currentToken, isTeam, keepToken, readOnlyNotice } from "./account.js";
import { recall, remember } from "./storage.js";

export const SERVER = isTeam ? "The server" : "agentpm board";
let key = recall("key");

class Failure extends Error {
  constructor({ code, message, details = {} }) {
    super(message);
    Object.assign(this, { code, details });
  }
}

const UNANSWERED = ["UNREACHABLE", "UNAVAILABLE", "DEADLINE_EXCEEDED"];
let unanswered = null; // the last write, if nobody knows whether it was made

async function post(name, body, { signal, bearer = isTeam ? currentToken() : key, headers } = {}) {
  const request = {
    method: "POST",
    headers: { Authorization: `Bearer ${encodeURIComponent(bearer)}`, ...headers },
    body: JSON.stringify(body),
    signal,
  };
  const response = await fetch(`api/${encodeURIComponent(name)}`, request).catch(() => {
    throw new Failure({ code: "UNREACHABLE", message: `${SERVER} does not answer. Check that it is running.` });
  });
  if (response.ok) return response;
  const unexpected = { error: { code: "INTERNAL", message: `${SERVER} failed. Its log says why.` } };
  throw new Failure((await response.json().catch(() => unexpected)).error);
}

export async function call(name, body = {}) {
  return (await post(name, body)).json();
}

/** Trying again after a lost reply repeats the request's id, so the write is made once. */
export async function write(name, body) {
  if (!account.mayWrite) throw new Failure({ code: "PERMISSION_DENIED", message: readOnlyNotice() });
  const request = JSON.stringify([name, body]);
  const id = unanswered?.request === request ? unanswered.id : crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered = { request, id };
  try {
    const reply = await (await post(name, body, { headers: { "Idempotency-Key": id } })).json();
    unanswered = null;
    return reply;
  } catch (error) {
    if (error instanceof Failure && !UNANSWERED.includes(error.code)) unanswered = null;
    throw error;
  }
}

/** Trade what the address held for the key. If it is spent or stale, the key from an earlier visit may still do. */
export async function signIn(given) {
  if (isTeam) return; // an address is kept in histories and passed on, so no token is taken from one
  const response = await post("key", {}, { bearer: given }).catch(() => null);
  key = response ? (await response.json()).key : recall("key");
  if (response) remember("key", key);
}

export async function signInWithToken(token, options) {
  await post("account", {}, { bearer: token });
  keepToken(token, options);
}

export async function* lines(name, signal) {
  if (isTeam) Object.assign(account, await call("account"));
  key = recall("key") ?? key; // another tab may have been given a newer one
  const reader = (await post(name, {}, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const pieces = part.value.split("\n");
    pieces[0] = unfinished + pieces[0];
    unfinished = pieces.pop();
    for (const piece of pieces) if (piece !== "null") yield JSON.parse(piece); // null keeps the line open
  }
}
