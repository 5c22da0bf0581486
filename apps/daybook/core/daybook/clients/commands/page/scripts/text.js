// Stored text as the reader sees it: matches are marked, and code has a fixed-width font.
const MOST_MARKS = 300;
const EXCERPT_LENGTH = 220;
const EXCERPT_LEAD = 40;

// Returns a pattern that finds the search's terms, or null if there are none.
function termPattern() {
  // A single letter is in most words, so its marks would only cost time.
  const terms = termsOf(place.query).filter((term) => !/^[a-z]$/.test(term));
  const longestFirst = terms.sort((a, b) => b.length - a.length);
  if (longestFirst.length === 0) return null;
  return new RegExp(longestFirst.map(literal).join("|").replaceAll(" ", "\\s+"), "giu");
}

function marked(text) {
  const pattern = termPattern();
  const result = new DocumentFragment();
  let end = 0;
  let count = 0;
  for (const match of pattern ? text.matchAll(pattern) : []) {
    if (++count > MOST_MARKS) break;
    result.append(text.slice(end, match.index), element("mark", "", match[0]));
    end = match.index + match[0].length;
  }
  result.append(text.slice(end));
  return result;
}

function codeBlock(text) {
  return element("pre", "", marked(text.trimEnd()));
}

// A node is a text, or a tag with its children. The tags come from the parser, never from a note.
function fromTree(node) {
  if (typeof node === "string") return marked(node);
  const [name, start] = node[0].split(" ");
  const made = element(name, "");
  if (start) made.start = start;
  for (const child of node.slice(1)) made.append(fromTree(child));
  return made;
}

function prose(entry, name) {
  const text = textOf(entry, name);
  const result = element("div", "prose");
  for (const node of entry.markdown?.[name] ?? [["p", text]]) result.append(fromTree(node));
  if (entry.markdown?.[name]) {
    result.append(element("details", "typed", element("summary", "", "As typed"), codeBlock(text)));
  }
  return result;
}

function clipped(text, length) {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

// Returns a note's first words, or those around the first match.
function excerpt(note) {
  const text = NOTE_TEXTS.map((name) => textOf(note, name)).filter(Boolean).join(" · ");
  const pattern = termPattern();
  const match = pattern ? text.search(pattern) : 0;
  let start = 0;
  if (match > EXCERPT_LEAD) {
    start = match - EXCERPT_LEAD;
    start += text.slice(start, match).indexOf(" ") + 1; // Start with a whole word.
  }
  const part = clipped(text.slice(start), EXCERPT_LENGTH).replace(/^`{3,}\w*$/gm, "");
  return part ? marked(`${start > 0 ? "… " : ""}${part}`) : null;
}
