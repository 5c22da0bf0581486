// The short names, tags and dates by which every view shows an entry.
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const DATE_AND_TIME = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "short",
});
const NUMBER = new Intl.NumberFormat("en");
const LABEL_LENGTH = 200;

function formatNumber(number) {
  return NUMBER.format(number);
}

function counted(number, noun) {
  return `${formatNumber(number)} ${noun}${number === 1 ? "" : "s"}`;
}

function kindName(kind) {
  return kind.replaceAll("_", " ");
}

function stateOf(note) {
  if (note.never_accepted && !note.absent) return note.retired ? "turned down" : "never accepted";
  if (note.retired) return "retired";
  return note.absent ? "not in this worktree" : note.state;
}

function titleOf(entry) {
  if (entry.title) return entry.title;
  // A commit's subject is stored after its whole id.
  if (entry.kind === "commit") return entry.subject.replace(/^([0-9a-f]{8})[0-9a-f]+/, "$1");
  const texts = ["command", "text", "subject", "paths"].map((name) => textOf(entry, name));
  return clipped(texts.find(Boolean) ?? entry.id, LABEL_LENGTH);
}

function entryLink(entry, className = "") {
  return link({ note: entry.id }, className, marked(titleOf(entry)));
}

// The store keeps times in UTC, and the page shows them in the reader's zone.
function timeOf(entry, format = DATE) {
  const time = element("time", "", format.format(new Date(entry.source.time)));
  time.dateTime = entry.source.time;
  return time;
}

function tag(text, tone = "") {
  return element("span", `tag ${tone}`, text);
}

function kindTag(entry) {
  const label = element("span", "kind", kindName(kindOf(entry)));
  label.dataset.kind = kindOf(entry);
  return label;
}

function stateTag(note) {
  const tones = { current: "good", proposed: "warning" };
  return tag(stateOf(note), tones[note.state]);
}

function tagsOf(entry) {
  const tags = [kindTag(entry)];
  if (entry.trust === "confirmed") tags.push(tag("confirmed", "good"));
  if (entry.trust === "candidate") tags.push(tag("unconfirmed"));
  if (entry.state && entry.state !== "current") tags.push(stateTag(entry));
  if (entry.proposal?.length) tags.push(tag("has a proposal", "warning"));
  if (isStale(entry)) tags.push(tag("stale", "warning"));
  if (entry.private) tags.push(tag("private", "bad"));
  if (entry.only_on_branch) tags.push(tag(`only on ${entry.only_on_branch}`));
  if (entry.shared) tags.push(tag("shared"));
  if (entry.source.scope === "user") tags.push(tag("every project"));
  if (entry.exit_code) tags.push(tag(`exit ${entry.exit_code}`, "bad"));
  else if (entry.failed) tags.push(tag("failed", "bad"));
  return tags;
}

// Returns one line of facts, each in an element of its own so that the style can space them.
function facts(...items) {
  const wrap = (item) => (typeof item === "string" ? element("span", "", item) : item);
  return element("div", "facts", ...items.filter(Boolean).map(wrap));
}

// Two revisions often have one title, so a mention of a note also gives its date and state.
function mention(entry) {
  const revision = entry.type === "note" ? [`revision ${revisionOf(entry)}`, stateOf(entry)] : [];
  return element("div", "mention", entryLink(entry), facts(...revision, timeOf(entry)));
}
