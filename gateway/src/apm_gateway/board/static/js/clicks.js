// The first click of two may open a panel or move a list, so the second must not act on what is then under the pointer.

let first = null;

export function guardAgainstDoubleClicks() {
  const onRepeat = (event) => {
    if (event.detail < 2) first = event.target;
    else if (event.target.closest("button, select, a, [role=button]") && !event.target.closest(".zoom")) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  addEventListener("mousedown", onRepeat, true);
  addEventListener("click", onRepeat, true);
  addEventListener("dblclick", passToFirst, true);
}

function passToFirst(event) {
  if (!event.isTrusted || event.target === first) return;
  event.stopPropagation();
  first?.dispatchEvent(new MouseEvent("dblclick", { bubbles: true }));
}
