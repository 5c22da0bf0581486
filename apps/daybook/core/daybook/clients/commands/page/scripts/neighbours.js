// The picture of one entry: what it points to on the left, and what points to it on the right.
const NEIGHBOURS_A_SIDE = 6;
const LINKS_AT_ONCE = 50;
const NODE_HEIGHT = 52;
const NODE_ROW = 60;

// A neighbour is {relation, entry} or {relation, topic}.
function neighboursOf(entry) {
  const named = (relation, others) => others.map((other) => ({ relation, entry: other }));
  const outgoing = [
    ...topicsOf(entry).map((topic) => ({ relation: "topic", topic })),
    ...named("about", parentsOf(entry)),
    ...named("supersedes", linked(entry, "supersedes")),
    ...named("cites", linked(entry, "cites")),
  ];
  const incoming = [
    ...named("superseded by", linked(entry, "superseded_by")),
    ...named("proposal", linked(entry, "proposal")),
    ...named("subject of", childrenOf(entry)),
    ...named("cited by", linked(entry, "cited_by")),
  ];
  return { outgoing, incoming };
}

function topicPlace(topic) {
  return { ...START, view: place.view, topic };
}

function neighbourNode({ relation, entry, topic }, centre) {
  if (!entry) return topicNode(topicPlace(topic), topic, element("small", "", relation));
  let detail = kindName(kindOf(entry));
  if (identityOf(entry) === identityOf(centre)) detail = `revision ${revisionOf(entry)}`;
  return entryNode(entry, element("small", "", `${relation} · ${detail}`));
}

function centreNode(entry) {
  return element("div", "node centre", element("span", "title", titleOf(entry)));
}

function drawInColumns(picture, entry, left, right, fullWidth) {
  const gap = 44;
  const sides = [left, right].filter((side) => side.length > 0).length;
  const centreWidth = Math.min(200, fullWidth / 4);
  const width = Math.min(420, (fullWidth - centreWidth) / sides - gap);
  const rows = Math.max(left.length, right.length);
  const boxAt = (x, row, count) => {
    return { x, y: (row + (rows - count) / 2) * NODE_ROW, width, height: NODE_HEIGHT };
  };
  const centreBox = { ...boxAt(left.length > 0 ? width + gap : 0, 0, 1), width: centreWidth };
  const centre = picture.addNode(centreNode(entry), centreBox);
  left.forEach((node, row) => {
    const box = picture.addNode(node, boxAt(0, row, left.length));
    picture.addLine(box, centre, curve(box, centre));
  });
  right.forEach((node, row) => {
    const box = picture.addNode(node, boxAt(rightOf(centre) + gap, row, right.length));
    picture.addLine(centre, box, curve(centre, box));
  });
}

function drawIndented(picture, entry, nodes, width) {
  const height = NODE_HEIGHT;
  const centre = picture.addNode(centreNode(entry), { x: 0, y: 0, width, height });
  nodes.forEach((node, row) => {
    const y = (row + 1) * NODE_ROW;
    const box = picture.addNode(node, { x: INDENT, y, width: width - INDENT, height });
    picture.addLine(centre, box, elbow(centre, box));
  });
}

function neighbourRow({ relation, entry, topic }) {
  const target = entry ? mention(entry) : link(topicPlace(topic), "", topic);
  return element("div", "neighbour", element("small", "", relation), target);
}

function connectionsSection(entry, width) {
  const { outgoing, incoming } = neighboursOf(entry);
  const all = [...outgoing, ...incoming];
  if (all.length === 0) return null;
  const [left, right] = [outgoing, incoming].map((side) =>
    side.slice(0, NEIGHBOURS_A_SIDE).map((neighbour) => neighbourNode(neighbour, entry)),
  );
  const picture = new Picture("Connections", width);
  if (width < NARROW_PICTURE) drawIndented(picture, entry, [...left, ...right], width);
  else drawInColumns(picture, entry, left, right, width);
  const result = section("Connections", picture.svg);
  if (all.length > left.length + right.length) {
    const summary = element("summary", "", `All ${counted(all.length, "connection")}`);
    result.append(element("details", "", summary, pagedList("", all, neighbourRow, LINKS_AT_ONCE)));
  }
  result.className = "connections";
  return result;
}
