// What outlives a reload. A browser may refuse to store anything, and the board then does without.

export function recall(name) {
  try {
    return localStorage.getItem(`agentpm.${name}`);
  } catch {
    return null;
  }
}

export function remember(name, value) {
  try {
    localStorage.setItem(`agentpm.${name}`, value);
  } catch {}
}
