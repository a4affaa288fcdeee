// Views describe elements with `h`, and `render` changes the page to match. Strings only ever become text nodes.
// Elements are updated in place, so focus, scrolling and an open menu survive the agents' writes.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap();

/** `h("button.primary", {onclick}, "Save")`. `key` tells siblings apart; `mounted` is called with a new element. */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const className = [...classes, ...[props?.class].flat()].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: className || null }, children };
}

export function render(parent, children) {
  const created = [];
  patchChildren(parent, children, created);
  for (const element of created) described.get(element).props.mounted?.(element);
}

function patchChildren(parent, children, created) {
  const wanted = [children].flat(Infinity).filter((child) => child || child === 0);
  const spare = Map.groupBy(parent.childNodes, (node) => identity(described.get(node)));
  const nodes = wanted.map((child) => spare.get(identity(child))?.shift() ?? create(parent, child, created));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  nodes.forEach((node, index) => {
    // Moving an element takes its focus away, so the others move around the one that has it.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
    patch(node, wanted[index], created);
  });
}

function identity(child) {
  return child?.tag ? `${child.tag} ${child.props.key ?? child.props.class?.split(" ")[0]}` : "text";
}

function create(parent, child, created) {
  if (!child.tag) return document.createTextNode("");
  const isDrawing = child.tag === "svg" || parent.namespaceURI === SVG;
  created.push(isDrawing ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag));
  return created.at(-1);
}

function patch(node, child, created) {
  if (!child.tag) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  const before = described.get(node)?.props ?? {};
  described.set(node, child);
  for (const name in { ...before, ...child.props }) {
    if (before[name] !== child.props[name]) setProp(node, name, child.props[name]);
  }
  patchChildren(node, child.children, created);
  if ("value" in child.props && node.value !== child.props.value) node.value = child.props.value;
}

function setProp(element, name, value) {
  if (name === "key" || name === "mounted" || (name === "value" && element.tagName !== "OPTION")) return;
  if (name.startsWith("on")) element[name] = value;
  else if (name === "style") element.style.cssText = value ?? "";
  else if (value == null || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
  else element.setAttribute(name, value);
}
