// Light or dark: the system's choice, until the person makes one.

import { update } from "./state.js";
import { recall, remember } from "./storage.js";

const root = document.documentElement;
root.dataset.theme = recall("theme") ?? "";

export function isDark() {
  return root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
}

export function switchTheme() {
  root.dataset.theme = isDark() ? "light" : "dark";
  remember("theme", root.dataset.theme);
  update();
}
