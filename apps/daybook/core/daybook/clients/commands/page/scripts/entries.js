// The page's entries, and the ways to look them up.
const NOTE_TEXTS = ["body", "symptom", "fix", "outcome", "work", "paths"];
const NOTE_LISTS = ["applies_to", "cues"];

const entries = new Map();
for (const entry of JSON.parse(document.getElementById("entries").textContent)) {
  entries.set(entry.id, entry);
}
// Every list of notes in the page has the newest first.
const notes = [...entries.values()].filter((entry) => entry.type === "note").reverse();
const notesByIdentity = groupBy(notes, (note) => [identityOf(note)]);
const notesByKey = groupBy(notes, (note) => [normalKey(note.key)]);
const notesByParent = groupBy(notes, (note) => parentsOf(note).map(identityOf));
const topicsByNote = new Map(notes.map((note) => [note, withAncestors(topicsOf(note))]));

function groupBy(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of new Set(keysOf(item))) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(item);
    }
  }
  return groups;
}

// All revisions of a note share the part of the id before the dot.
function identityOf(note) {
  return note.id.split(".")[0];
}

function revisionOf(note) {
  return note.id.split(".")[1];
}

// This follows the store, where Build/Zlib_Link is the same key as build/zlib-link.
function normalKey(key) {
  const parts = key.normalize("NFKC").toLowerCase().split("/");
  const trimmed = parts.map((part) => part.replace(/[\s_-]+/g, "-").replace(/^-|-$/g, ""));
  return trimmed.filter(Boolean).join("/");
}

function textOf(entry, name) {
  const value = entry[name] ?? "";
  return Array.isArray(value) ? value.join("\n") : value;
}

function linked(entry, name) {
  return (entry[name] ?? []).map((id) => entries.get(id)).filter(Boolean);
}

// The list "about" holds both the ids of notes and the keys of topics.
function topicsOf(entry) {
  return (entry.about ?? []).filter((parent) => !parent.startsWith("n_"));
}

// A note stays about another note when that one is revised.
function parentsOf(entry) {
  return [...new Set(linked(entry, "about").map(currentRevision))];
}

function childrenOf(note) {
  const children = notesByParent.get(identityOf(note)) ?? [];
  return children.filter((child) => child.state !== "superseded");
}

// A note about "a/b" is also listed under "a".
function withAncestors(topics) {
  const all = new Set();
  for (const topic of topics) {
    const parts = topic.split("/");
    for (let length = 1; length <= parts.length; length++) {
      all.add(parts.slice(0, length).join("/"));
    }
  }
  return all;
}

function currentOrNewest(revisions) {
  return revisions.find((note) => note.state === "current") ?? revisions[0];
}

function currentRevision(note) {
  return currentOrNewest(notesByIdentity.get(identityOf(note)));
}

// Returns what an id or a key names. Notes of several kinds may share one key.
function entriesNamed(name) {
  const id = name.trim().toLowerCase();
  if (entries.has(id)) return [entries.get(id)];
  const revisions = notesByIdentity.get(id) ?? notesByKey.get(normalKey(name)) ?? [];
  return [...new Set(revisions.map(currentRevision))];
}

function authorOf(entry) {
  return entry.source.author ?? "the user";
}

function isStale(note) {
  return note.stale?.length > 0;
}

// A goal or an open loop with an outcome is listed as a kind of its own.
function kindOf(entry) {
  if (!entry.closed) return entry.kind;
  return entry.kind === "goal" ? "closed_goal" : "closed_loop";
}

// Returns the notes that hold in place of a superseded one, however many came between.
function standingSuccessorsOf(note) {
  const later = new Set([note]);
  // A loop over a set also visits what is added to it meanwhile.
  for (const each of later) for (const next of linked(each, "superseded_by")) later.add(next);
  later.add(currentRevision(note));
  if (note.never_accepted) for (const kept of linked(note, "supersedes")) later.add(kept);
  return [...later].filter((each) => each.state === "current");
}
