// Lays a graph out with dagre, away from the page's own thread.

import { Graph, layout } from "../../vendor/dagre/dagre.esm.js";

const MOST_EDGES = 180;
const ARROW = 6;
const GAP = 14;

onmessage = ({ data: { subject, size, uids, edges, critical } }) => {
  const isCritical = ({ from, to }) => critical.includes(from) && critical[critical.indexOf(from) + 1] === to;
  const drawn = edges.length > 2 * uids.length ? thinned(edges, isCritical) : edges;
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: GAP, edgesep: 8, ranksep: 72 });
  const name = (uid) => `n${uids.indexOf(uid)}`; // a uid is the user's text, and dagre uses names as keys of objects
  const ends = new Set(drawn.flatMap(({ from, to }) => [from, to]));
  const [joined, loose] = [uids.filter((uid) => ends.has(uid)), uids.filter((uid) => !ends.has(uid))];
  for (const uid of joined) graph.setNode(name(uid), { ...size });
  for (const edge of drawn) graph.setEdge(name(edge.from), name(edge.to), { weight: isCritical(edge) ? 4 : 1 });
  if (joined.length) layout(graph);
  const centre = (uid) => graph.node(name(uid));
  const { width = 0, height = 0 } = graph.graph();
  const nodes = [
    ...joined.map((uid) => ({ uid, x: centre(uid).x - size.width / 2, y: centre(uid).y - size.height / 2 })),
    ...grid(loose, size, width, height && height + 3 * GAP),
  ];
  postMessage({
    subject,
    width: Math.max(width, ...nodes.map(({ x }) => x + size.width)),
    height: Math.max(height, ...nodes.map(({ y }) => y + size.height)),
    omittedEdges: edges.length - drawn.length,
    nodes,
    edges: drawn.map((edge) => {
      const { points } = graph.edge(name(edge.from), name(edge.to));
      return { ...edge, curve: curve(centre(edge.from), centre(edge.to), points, size.width / 2) };
    }),
  });
};

/** Tasks without edges go in rows below the rest. dagre would make one tall column of them. */
function grid(uids, size, width, top) {
  const [across, down] = [size.width + GAP, size.height + GAP];
  const columns = Math.min(Math.max(Math.floor(width / across), Math.ceil(Math.sqrt(uids.length / 2))), 6);
  return uids.map((uid, index) => ({
    uid,
    x: (index % columns) * across,
    y: top + Math.floor(index / columns) * down,
  }));
}

/** In a dense graph, leave out first the edges that a longer path implies, and then those past the limit. */
function thinned(edges, isCritical) {
  const leaving = Map.groupBy(edges, ({ from }) => from);
  const kept = new Set(edges);
  for (const edge of edges.filter((each) => !isCritical(each))) {
    kept.delete(edge);
    const reached = new Set([edge.from]);
    for (const uid of reached) {
      for (const next of leaving.get(uid) ?? []) if (kept.has(next)) reached.add(next.to);
      if (reached.has(edge.to)) break;
    }
    if (!reached.has(edge.to)) kept.add(edge);
  }
  return [...kept].sort((a, b) => isCritical(b) - isCritical(a)).slice(0, MOST_EDGES);
}

/** Run level through each rank that the edge crosses, and bend only in the gaps, so that it never touches a task. */
function curve(from, to, points, reach) {
  const way = Math.sign(to.x - from.x) || 1; // an edge of a cycle runs backwards
  const crossings = points.slice(1, -1).filter((_, index) => index % 2); // dagre also gives a point in each gap
  let [x, y] = [from.x + way * reach, from.y];
  let path = `M${x} ${y}`;
  for (const stop of [...crossings, to]) {
    const entry = stop.x - way * (reach + (stop === to ? ARROW : 0));
    path += `C${(x + entry) / 2} ${y} ${(x + entry) / 2} ${stop.y} ${entry} ${stop.y}`;
    [x, y] = [stop === to ? entry + way * (ARROW - 1) : stop.x + way * reach, stop.y];
    path += `H${x}`;
  }
  return `${path}m${-way * ARROW} -4L${x} ${y}l${-way * ARROW} 4`;
}
