// What the person is looking at. Every change goes through `update`, which draws the page again.

export const NO_FILTERS = { text: "", only: "", priority: "", agent: "", label: "", document: "", requirement: "" };

export const state = {
  connection: "connecting", // or "live", "lost", "locked"
  refusal: "", // why a team's board is locked
  problem: null, // why the plan can't be read
  view: "board",
  filters: NO_FILTERS,
  selected: null, // {uid, id} of the task in the panel
  graphFocus: null, // the uid of the task that the graph is drawn around
  hideFinished: false,
  draft: null, // the editor's
  texts: {}, // what is typed and not yet sent, by the name of its box
  activityText: "", // what Activity is searched for
  openAttempt: null, // {runId, index} of the attempt whose output is shown
  revealed: null, // the id of a task to scroll to, once it is there
  question: null,
  toast: null,
  helpShown: false,
};

let draw = () => {};
let frame = 0;

export function drawWith(drawer) {
  draw = drawer;
  update();
}

export function update(changes) {
  Object.assign(state, changes);
  frame ||= requestAnimationFrame(drawNow);
}

/** For a caller that goes on to focus what is drawn. */
export function drawNow() {
  cancelAnimationFrame(frame);
  frame = 0;
  draw();
}

export function filter(changes) {
  update({ filters: { ...state.filters, ...changes } });
}

/** Give a function that computes again only when its arguments differ from the last call's. */
export function remembering(compute) {
  let last = null;
  return (...inputs) => {
    if (!last?.inputs.every((input, index) => input === inputs[index])) last = { inputs, value: compute(...inputs) };
    return last.value;
  };
}
