// Who is signed in to a team's board. `agentpm board` has no accounts, only the key in its address.

export const isTeam = location.pathname.includes("/board/");
export const account = { name: "", mayWrite: true };

// For each project, since a token may cover only one.
const TOKEN = `agentpm.token ${location.pathname}`;
const otherTabs = new BroadcastChannel(TOKEN);
let token = "";

// A browser may refuse to store anything, and the token then lasts until a reload.
try {
  token = sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN) ?? "";
} catch {}

export const currentToken = () => token;

export function keepToken(given, { forLater }) {
  forgetToken();
  token = given;
  try {
    (forLater ? localStorage : sessionStorage).setItem(TOKEN, given);
  } catch {}
}

function forgetToken() {
  token = "";
  try {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN);
  } catch {}
}

/** The reload leaves nothing of the plan in the page. */
function leave() {
  forgetToken();
  location.reload();
}

export function signOut() {
  otherTabs.postMessage("signed out");
  leave();
}

otherTabs.onmessage = leave;

export const readOnlyNotice = () =>
  `You can look but not change anything, since the token ${account.name} may only read. Ask for one that may write.`;
