// Calls to `agentpm board`, with this run's key.

import { recall, remember } from "./storage.js";

let key = recall("key");

export class Failure extends Error {
  constructor({ code, message, details = {} }) {
    super(message);
    Object.assign(this, { code, details });
  }
}

const UNANSWERED = ["UNREACHABLE", "UNAVAILABLE", "DEADLINE_EXCEEDED"];
let unanswered = null; // the last write, if nobody knows whether it was made

async function post(name, body, { signal, bearer = key, headers } = {}) {
  const request = {
    method: "POST",
    headers: { Authorization: `Bearer ${bearer}`, ...headers },
    body: JSON.stringify(body),
    signal,
  };
  const response = await fetch(`api/${encodeURIComponent(name)}`, request).catch(() => {
    throw new Failure({ code: "UNREACHABLE", message: "agentpm board does not answer. Check that it is running." });
  });
  if (response.ok) return response;
  const unexpected = { error: { code: "INTERNAL", message: "agentpm board failed. Its terminal says why." } };
  throw new Failure((await response.json().catch(() => unexpected)).error);
}

export async function call(name, body = {}) {
  return (await post(name, body)).json();
}

/** Trying again after a lost reply repeats the request's id, so the write is made once. */
export async function write(name, body) {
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
  const response = await post("key", {}, { bearer: given }).catch(() => null);
  key = response ? (await response.json()).key : recall("key");
  if (response) remember("key", key);
}

export async function* lines(name, signal) {
  key = recall("key") ?? key; // another tab may have been given a newer one
  const reader = (await post(name, {}, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const pieces = part.value.split("\n");
    pieces[0] = unfinished + pieces[0];
    unfinished = pieces.pop();
    for (const piece of pieces) yield JSON.parse(piece);
  }
}
