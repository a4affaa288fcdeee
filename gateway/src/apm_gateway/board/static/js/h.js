import { createElement } from "../vendor/preact/preact.js";

/** Preact's `h` with a shorthand for classes: `h("button.primary", { class: [isOn && "on"], onclick }, "Save")`. */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const className = [...classes, ...[props?.class].flat()].filter(Boolean).join(" ");
  return createElement(tag, { ...props, class: className || null }, ...children);
}
