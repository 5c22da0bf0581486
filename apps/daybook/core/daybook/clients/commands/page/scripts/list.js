// The list of notes. Layout is most of a key's cost, so it starts with few cards.
const CARDS_AT_FIRST = 15;
const CARDS_AT_ONCE = 50;
const POINTERS_SHOWN = 3;
const RELATIVES_SHOWN = 3;

function relatives(label, names) {
  if (names.length === 0) return null;
  const shown = names.slice(0, RELATIVES_SHOWN).map((name) => clipped(name, 80));
  if (names.length > shown.length) shown.push(`${names.length - shown.length} more`);
  return element("span", "", `${label} `, marked(shown.join(", ")));
}

function card(note) {
  // The key already shows the topic that its folders name.
  const otherTopics = topicsOf(note).filter((topic) => !note.key.startsWith(`${topic}/`));
  const about = [...otherTopics, ...parentsOf(note).map(titleOf)];
  const text = excerpt(note);
  return element(
    "article",
    `card ${note.state}`,
    element("h2", "", entryLink(note)),
    text && element("p", "excerpt", text),
    note.waiting_change && element("p", "excerpt", `A change waits: ${note.waiting_change.title}`),
    facts(
      ...tagsOf(note),
      element("code", "", marked(note.key)),
      relatives("about", about),
      relatives("subject of", childrenOf(note).map(titleOf)),
      element("span", "when", `${authorOf(note)} · `, timeOf(note)),
    ),
  );
}

function cardList(listed) {
  return pagedList("cards", listed, card, CARDS_AT_ONCE, {
    atFirst: history.state?.cards ?? CARDS_AT_FIRST,
    onMore: (cards) => writeHistory("replaceState", { ...history.state, cards }),
  });
}

// Points to the superseded notes that match, unless another revision of each is listed anyway.
function supersededPointer({ listed, superseded }) {
  if (superseded.length === 0) return null;
  const shown = new Set(listed.map(identityOf));
  const hidden = superseded.filter((note) => !shown.has(identityOf(note)));
  if (hidden.length === 0) return null;
  return element(
    "div",
    "callout pointer",
    `Found in ${counted(hidden.length, "superseded note")}. `,
    link({ history: "1" }, "", "Show superseded notes"),
    ...hidden.slice(0, POINTERS_SHOWN).map(mention),
  );
}

function emptyView(heading, advice) {
  return element("div", "empty", element("h2", "", heading), element("p", "", advice));
}

function noResults() {
  if (notes.length === 0) return emptyView("No notes yet", "Write one with daybook note.");
  return emptyView("No note matches", "Try fewer words, or clear the filters.");
}
