// The view of one entry: its text, its connections, its history and its evidence.
const EVIDENCE_AT_ONCE = 10;
const OUTPUT_LINES_OPEN = 8;
const PROSE_FIELDS = ["fix", "outcome", "work", "text", "reason"];
const FIELDS = ["symptom", ...PROSE_FIELDS, "subject", "command", "output", "paths"];

function callout(tone, heading, ...children) {
  return element("div", `callout ${tone}`, element("strong", "", heading), ...children);
}

// Returns what a reader must know before relying on a note.
function warningsOf(note) {
  const warnings = [];
  const holding = note.state === "superseded" ? standingSuccessorsOf(note).map(mention) : [];
  if (note.absent) {
    const reason = note.only_on_branch ? "It is of another branch." : "Its shared file is not here.";
    warnings.push(callout("", "Not in this worktree. ", reason, ...holding));
  } else if (note.never_accepted) {
    const heading = note.retired ? "Turned down. " : "Never accepted. ";
    warnings.push(callout("", heading, "This was proposed, and never held.", ...holding));
  } else if (note.retired && holding.length === 0) {
    warnings.push(callout("", "Retired. ", "This note was ended, and nothing replaces it."));
  } else if (note.state === "superseded") {
    const lead = holding.length > 0 ? "This holds now:" : "What replaced it has ended too.";
    warnings.push(callout("", "Superseded. ", lead, ...holding));
  } else if (note.state === "proposed") {
    warnings.push(callout("warning", "Proposed. ", "It takes effect when you confirm it."));
  }
  const proposals = linked(note, "proposal").map(mention);
  if (proposals.length > 0) {
    warnings.push(callout("warning", "Current until you confirm its proposal.", ...proposals));
  }
  if (isStale(note)) {
    const reasons = note.stale.map((reason) => element("div", "", marked(reason)));
    warnings.push(callout("warning", "This note may be stale.", ...reasons));
  }
  return warnings;
}

function fieldsOf(entry) {
  const fields = element("dl", "fields");
  for (const name of [...FIELDS, ...NOTE_LISTS]) {
    const text = textOf(entry, name);
    if (!text) continue;
    const value = PROSE_FIELDS.includes(name) ? prose(entry, name) : codeBlock(text);
    fields.append(element("dt", "", kindName(name)), element("dd", name, value));
  }
  return fields;
}

function sourceOf(entry) {
  const { git, file, line } = entry.source;
  const code = (label, text) => element("span", "", label, element("code", "", text));
  return facts(
    `by ${authorOf(entry)}`,
    timeOf(entry, DATE_AND_TIME),
    git?.head && code("on ", [git.branch, git.head.slice(0, 8)].filter(Boolean).join(" at ")),
    file && code("from ", line ? `${file}:${line}` : file),
    entry.shared && code("shared as ", entry.shared),
    code("", entry.id),
  );
}

function evidenceCard(entry) {
  const title = entryLink(entry, entry.kind === "prompt" || entry.title ? "" : "fixed");
  const result = element("div", "card", facts(...tagsOf(entry), timeOf(entry)), title);
  if (entry.output) {
    const lines = entry.output.trimEnd().split("\n").length;
    const summary = element("summary", "", `Output, ${counted(lines, "line")}`);
    const details = element("details", "", summary, codeBlock(entry.output));
    details.open = lines <= OUTPUT_LINES_OPEN && entry.output.length < 2000;
    result.append(details);
  }
  return result;
}

function evidenceSection(entry) {
  const cited = linked(entry, "cites");
  if (cited.length === 0) return null;
  return section("Evidence", pagedList("cards", cited, evidenceCard, EVIDENCE_AT_ONCE));
}

function entryView(entry, width) {
  return element(
    "article",
    "entry",
    facts(...tagsOf(entry), entry.key && element("code", "", marked(entry.key))),
    element("h2", "", marked(titleOf(entry))),
    sourceOf(entry),
    ...warningsOf(entry),
    entry.body && prose(entry, "body"),
    fieldsOf(entry),
    connectionsSection(entry, width),
    entry.type === "note" && historySection(entry),
    evidenceSection(entry),
  );
}

// Returns the view for the id or the key in the address.
function namedView(named, width) {
  const back = link({ note: "" }, "back", `← Back to the ${place.view === "map" ? "map" : "list"}`);
  if (named.length === 1) return [back, entryView(named[0], width)];
  if (named.length > 1) {
    return [back, element("p", "callout", "Several notes have this key."), cardList(named)];
  }
  const advice = "It may have been forgotten, left out as private, or written after the page was.";
  return [back, emptyView(`“${clipped(place.note, LABEL_LENGTH)}” is not in this page`, advice)];
}
