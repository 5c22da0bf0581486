// What both pictures are made of. A box is {x, y, width, height}, in pixels.
const NARROW_PICTURE = 600;
const INDENT = 26;

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function middleOf(box) {
  return box.y + box.height / 2;
}

function rightOf(box) {
  return box.x + box.width;
}

// Returns a line from the right side of one box to the left side of another.
function curve(from, to) {
  const half = (rightOf(from) + to.x) / 2;
  const [start, end] = [middleOf(from), middleOf(to)];
  return `M${rightOf(from)},${start} C${half},${start} ${half},${end} ${to.x},${end}`;
}

// Returns a line that goes down from one box, and turns right into an indented one.
function elbow(from, to) {
  const x = from.x + 10;
  return `M${x},${from.y + from.height} V${middleOf(to) - 8} q0,8 8,8 H${to.x}`;
}

// Returns a line between the right sides of two boxes, which swings out further for a far one.
function arc(from, to, room) {
  const [start, end] = [middleOf(from), middleOf(to)];
  const x = rightOf(from) + Math.min(room * 1.25, 24 + Math.abs(end - start) / 5);
  return `M${rightOf(from)},${start} C${x},${start} ${x},${end} ${rightOf(to)},${end}`;
}

class Picture {
  constructor(label, width) {
    this.lines = svgElement("g", { "aria-hidden": "true" });
    this.svg = svgElement("svg", { role: "group", "aria-label": label, width }, this.lines);
    this.bottom = 0;
  }

  // The content is HTML, so that the browser shortens its text and a link takes the focus.
  addNode(content, box) {
    const node = svgElement("foreignObject", box, content);
    this.svg.append(node);
    this.bottom = Math.max(this.bottom, box.y + box.height);
    this.svg.setAttribute("height", this.bottom);
    // A listener for the focus would make the SVG element a stop of its own for Tab.
    return { ...box, node: content };
  }

  // A line lights up while either of its ends is pointed at or has the focus.
  addLine(from, to, path, className = "") {
    const line = svgElement("path", { d: path, class: className });
    this.lines.append(line);
    for (const { node } of [from, to]) {
      for (const name of ["pointerenter", "focusin"]) {
        node.addEventListener(name, () => line.classList.add("lit"));
      }
      for (const name of ["pointerleave", "focusout"]) {
        node.addEventListener(name, () => line.classList.remove("lit"));
      }
    }
  }
}

function entryNode(entry, caption) {
  const title = element("span", "title", titleOf(entry));
  const node = link({ note: entry.id }, `node ${entry.state ?? ""}`, caption, title);
  node.dataset.kind = kindOf(entry);
  node.title = `${kindName(kindOf(entry))}: ${titleOf(entry)}`;
  return node;
}

function topicNode(changes, name, caption) {
  const node = link(changes, "node topic", caption, element("span", "title", name));
  node.title = name;
  return node;
}
