// Which notes the search and the filters select.
const AGENTS = ["agent", "claude", "codex"];
const ANY_AGENT = "any agent";
const PART_WEIGHTS = [8, 5, 3, 1];

const searchTexts = new Map(notes.map((note) => [note, searchTextsOf(note)]));

function normalize(text) {
  return text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
}

// Returns the text that a reader can see, in parts, from the one that counts most to the least.
function searchTextsOf(note) {
  const own = [...NOTE_TEXTS, ...NOTE_LISTS, "stale"].map((name) => textOf(note, name));
  const related = [...parentsOf(note), ...childrenOf(note)].map((other) => other.title);
  const files = [note.shared ?? "", note.source.file ?? ""];
  const parts = [[note.title], [note.key], own, [...topicsOf(note), ...related, ...files]];
  return parts.map((part) => normalize(part.join(" | ")));
}

// Returns a whole number that is higher for a better match, or -1 if a term is missing.
function scoreOf(note, terms, wordStarts) {
  const parts = searchTexts.get(note);
  let score = 0;
  for (const [index, term] of terms.entries()) {
    const at = parts.findIndex((part) => part.includes(term));
    if (at < 0 && term !== note.id && term !== identityOf(note)) return -1;
    const weight = PART_WEIGHTS[at] ?? 0;
    score += at >= 0 && wordStarts[index].test(parts[at]) ? 3 * weight : weight;
  }
  return parts[0] === terms.join(" ") ? 2 * score : score;
}

// A term is a word or a quoted phrase. The closing quote may not have been typed yet.
function termsOf(query) {
  const found = normalize(query).replace(/[“”]/g, '"').match(/"[^"]*"?|[^ "]+/g) ?? [];
  return found.map((term) => term.replaceAll('"', "").trim()).filter(Boolean);
}

function isPrivate(note) {
  return Boolean(note.private) || linked(note, "cites").some((entry) => entry.private);
}

function passesFilters(note) {
  if (place.kind && kindOf(note) !== place.kind) return false;
  if (place.trust && note.trust !== place.trust) return false;
  if (place.private && !isPrivate(note)) return false;
  if (place.stale && !isStale(note)) return false;
  if (place.author === ANY_AGENT) return AGENTS.includes(authorOf(note));
  return !place.author || authorOf(note) === place.author;
}

function isInChosenTopic(note) {
  return !place.topic || topicsByNote.get(note).has(place.topic);
}

function literal(term) {
  return term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

// Returns the notes to list, the best first, those to count under the topics, and the
// superseded notes that match the search but are hidden.
function search() {
  const terms = termsOf(place.query);
  const wordStarts = terms.map((term) => new RegExp(`(?<![\\p{L}\\p{N}])${literal(term)}`, "u"));
  const byScore = [];
  const superseded = [];
  for (const note of notes) {
    const score = passesFilters(note) ? scoreOf(note, terms, wordStarts) : -1;
    if (score < 0) continue;
    if (note.state !== "superseded" || place.history || place.private) {
      (byScore[score] ??= []).push(note);
    } else if (terms.length > 0 && isInChosenTopic(note)) superseded.push(note);
  }
  const inAnyTopic = byScore.reverse().flat();
  return { listed: inAnyTopic.filter(isInChosenTopic), inAnyTopic, superseded };
}
